"""Choose and start what runs a study's bundles."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from bench.data.reading import Progress
from bench.execution.connection import LocalSize, connection, uses_cluster
from bench.execution.placement import Placement, choose_placement, this_machine
from bench.execution.stopping import Stop
from bench.methods import Method
from cosgnn.gpu.levels import Level
from cosgnn.gpu.verdict import gpu_level
from search_spaces.study import Study

Methods = Collection[Method]


@dataclass(frozen=True)
class Executor:
    placement: Placement
    run: Callable[..., None]
    """Takes the arguments of `run_serially`."""
    import_path: tuple[str, ...] = ()


def local_placement(study: Study, methods: Methods) -> Placement | None:
    """The placement on this machine; None if the study runs on a cluster that already exists."""
    if uses_cluster(study):
        return None
    placement = choose_placement(study, this_machine(study), _uses_gpu(methods))
    return replace(placement, most=1) if study.serial else placement


def checked_placement(study: Study, methods: Methods, progress: Progress) -> Placement | None:
    """`local_placement`, but on all cores in place of a GPU that fails even the first check.

    The workers then find the verdict in the cache.
    """
    placement = local_placement(study, methods)
    if placement and placement.gpus:
        progress("Checking the GPU", 0, 0)
        if gpu_level(0) == Level.CPU:
            changes = {"device": "cpu", "gpus_per_bundle": None}
            return local_placement(study.model_copy(update=changes), methods)
    return placement


def placement_of(method: Method, placement: Placement) -> Placement:
    """A method that needs no GPU runs on the cores beside it, unless only one bundle may run."""
    return placement if method.uses_gpu or placement.most == 1 else placement.on_cpus


@contextmanager
def start_executor(
    study: Study, methods: Methods, local: Placement | None, width: int, stop: Stop
) -> Iterator[Executor]:
    """`width` is the most fits that could run side by side."""
    if study.serial and local:
        from bench.execution.serial import run_serially

        yield Executor(local, run_serially)
        return

    with ExitStack() as stack:
        size = _local_size(study, methods, local, width) if local else None
        # While Ray starts it has SIGTERM, by which the time limit would make itself known.
        with stop.held():
            import_path = stack.enter_context(connection(study, methods, size))
        stop.listen()
        stop.check()
        import ray

        from bench.execution.bundles.tuning import run_on_ray

        placement = local or choose_placement(study, ray.nodes(), _uses_gpu(methods), joined=True)
        yield Executor(placement, run_on_ray, import_path)


def _uses_gpu(methods: Methods) -> bool:
    return any(method.uses_gpu for method in methods)


def _local_size(study: Study, methods: Methods, local: Placement, width: int) -> LocalSize:
    nodes = this_machine(study)
    placements = {local, *(placement_of(method, local) for method in methods)}
    slots = {placement: min(placement.slots(nodes), width) for placement in placements}
    gpus = math.ceil(slots[local] / math.floor(1 / local.gpus + 1e-9)) if local.gpus else 0
    cpus = math.ceil(max(slots.values()) * local.cpus)
    return LocalSize(cpus, gpus, max(1, math.floor(local.cpus)))
