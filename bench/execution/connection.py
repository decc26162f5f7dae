"""Which Ray a sweep uses: the caller's, one of its own, or a cluster that it joins."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from bench.custom.loading import travelling_code
from bench.execution.clusters.joining import NO_RAY_CLIENT, address_from_environment, joined_ray
from bench.methods import Method
from cosgnn.errors import InputError
from search_spaces.study import Study


class LocalSize(NamedTuple):
    """What a Ray of our own needs of this machine."""

    cpus: int
    gpus: int
    threads: int
    """For each worker."""


def uses_cluster(study: Study) -> bool:
    """Whether the study runs on a Ray that already exists."""
    if study.serial and not study.address:
        return False
    return _connected() or _address(study) != "local"


@contextmanager
def connection(
    study: Study, methods: Collection[Method], local: LocalSize | None
) -> Iterator[tuple[str, ...]]:
    """Yields the folders that workers must add to their import path.

    On a cluster there are none, and a trainable brings the code along through `with_code`.
    """
    modules = sorted({module for method in methods for module in method.modules})
    code = travelling_code(modules)
    try:
        if local and not _connected():
            from bench.execution.private.start import private_ray

            preload = _preloaded(methods, modules)
            with private_ray(
                local.cpus, local.gpus, preload, threads=local.threads, runtime_envs=False
            ):
                yield tuple({str(path.parent) for path in code})
        else:
            with nullcontext() if _connected() else joined_ray(_address(study)):
                from bench.execution.clusters.shipping import shipping

                with shipping(code):
                    yield ()
    except SystemExit:  # Ray's own SIGTERM handler, which is in place while it starts.
        raise KeyboardInterrupt from None


def _address(study: Study) -> str:
    return study.address or address_from_environment() or "local"


def _connected() -> bool:
    if "ray" not in sys.modules:
        return False
    from ray import is_initialized
    from ray.util.client import num_connected_contexts

    if num_connected_contexts():
        raise InputError(NO_RAY_CLIENT)
    return bool(is_initialized())


def _preloaded(methods: Collection[Method], modules: list[str]) -> list[str]:
    """What all workers will import. A trainer names its late imports in `preload`.

    The user's own code is left to each worker, since it may start threads or use a GPU on import.
    """
    late = [module for method in methods for module in method.trainer_type.preload]
    ours = [module for module in (*modules, *late) if module.startswith(("bench.", "cosgnn."))]
    return ["bench.execution.bundles.trainable", *dict.fromkeys(ours)]
