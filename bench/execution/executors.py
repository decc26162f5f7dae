"""Choose and start what runs a study's bundles."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from bench.datasets import Progress
from bench.execution.connection import LocalSize, connection, uses_cluster
from bench.execution.placement import Placement, choose_placement, this_machine
from bench.execution.stopping import Stop
from bench.plan import Plan
from cosgnn.gpu.levels import Level
from cosgnn.gpu.verdict import gpu_level
from search_spaces.study import Study


@dataclass(frozen=True)
class Executor:
    placement: Placement
    run: Callable[..., None]
    """Takes the arguments of `run_serially`."""
    import_path: tuple[str, ...] = ()


def local_placement(study: Study) -> Placement | None:
    """The placement on this machine; None if the study runs on a cluster that already exists."""
    if uses_cluster(study):
        return None
    nodes = this_machine(study)
    placement = choose_placement(study, nodes)
    return replace(placement, most=1 if study.serial else placement.slots(nodes))


def checked_placement(study: Study, progress: Progress) -> Placement | None:
    """`local_placement`, but on all cores in place of a GPU that fails even the first check.

    The workers then find the verdict in the cache.
    """
    placement = local_placement(study)
    if placement and placement.gpus:
        progress("Checking the GPU", 0, 0)
        if gpu_level(0) == Level.CPU:
            changes = {"device": "cpu", "gpus_per_bundle": None}
            return local_placement(study.model_copy(update=changes))
    return placement


@contextmanager
def start_executor(
    plan: Plan, local: Placement | None, width: int, stop: Stop
) -> Iterator[Executor]:
    """`width` is the most fits that could run side by side."""
    if plan.study.serial and local:
        from bench.execution.serial import run_serially

        yield Executor(local, run_serially)
        return

    size = None
    if local:
        slots = min(local.most or 1, width)
        gpus = math.ceil(slots / math.floor(1 / local.gpus + 1e-9)) if local.gpus else 0
        size = LocalSize(math.ceil(slots * local.cpus), gpus, max(1, math.floor(local.cpus)))
    with connection(plan, size) as import_path:
        stop.listen()
        import ray

        from bench.execution.tuning import run_on_ray

        placement = local or choose_placement(plan.study, ray.nodes())
        yield Executor(placement, partial(run_on_ray, placement=placement), import_path)
