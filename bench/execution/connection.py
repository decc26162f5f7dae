"""Which Ray a sweep uses: the caller's, one of its own, or a cluster that it joins."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import NamedTuple

from bench.plan import Plan
from bench.user_code import travelling_code
from search_spaces.study import Study


class LocalSize(NamedTuple):
    """What a Ray of our own needs of this machine."""

    cpus: int
    gpus: int
    threads: int
    """For each worker."""


def uses_cluster(study: Study) -> bool:
    """Whether the study runs on a Ray that already exists."""
    connected = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return bool(study.address or (connected and not study.serial))


@contextmanager
def connection(plan: Plan, local: LocalSize | None) -> Iterator[tuple[str, ...]]:
    """Yields the folders that workers must add to their import path."""
    import ray

    from bench.execution.cluster import joined_ray, private_ray

    modules = sorted({module for method in plan.methods.values() for module in method.modules})
    code = travelling_code(modules)
    folders = tuple({str(path.parent) for path in code})
    try:
        if ray.is_initialized():
            yield folders
        elif local:
            preload = _preloaded(plan, modules)
            with private_ray(
                local.cpus, local.gpus, preload, threads=local.threads, runtime_envs=False
            ):
                yield folders
        else:
            with joined_ray(str(plan.study.address), code):
                yield ()
    except SystemExit:  # Ray's own SIGTERM handler, which is in place while it starts.
        raise KeyboardInterrupt from None


def _preloaded(plan: Plan, modules: list[str]) -> list[str]:
    """What all workers will import. A trainer names its late imports in `preload`.

    The user's own code is left to each worker, since it may start threads or use a GPU on import.
    """
    trainers = [resolve_name(method.trainer) for method in plan.methods.values()]
    late = [module for trainer in trainers for module in getattr(trainer, "preload", ())]
    ours = [module for module in (*modules, *late) if module.startswith(("bench.", "cosgnn."))]
    return ["bench.execution.trainable", *dict.fromkeys(ours)]
