"""Choose and start what runs a study's bundles."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from bench.data.training_data import Progress
from bench.execution.connection import LocalSize, connection, uses_cluster
from bench.execution.placement import Placement, choose_placement, this_machine
from bench.execution.stopping import Stop
from bench.methods import Method
from bench.study.plan import Plan
from cosgnn.gpu.levels import Level
from cosgnn.gpu.verdict import gpu_level
from search_spaces.study import Study


@dataclass(frozen=True)
class Executor:
    placement: Placement
    run: Callable[..., None]
    """Takes the arguments of `run_serially`."""
    import_path: tuple[str, ...] = ()


def local_placement(plan: Plan, study: Study | None = None) -> Placement | None:
    """The placement on this machine; None if the study runs on a cluster that already exists."""
    study = study or plan.study
    if uses_cluster(study):
        return None
    placement = choose_placement(study, this_machine(study), _uses_gpu(plan))
    return replace(placement, most=1) if study.serial else placement


def checked_placement(plan: Plan, progress: Progress) -> Placement | None:
    """`local_placement`, but on all cores in place of a GPU that fails even the first check.

    The workers then find the verdict in the cache.
    """
    placement = local_placement(plan)
    if placement and placement.gpus:
        progress("Checking the GPU", 0, 0)
        if gpu_level(0) == Level.CPU:
            changes = {"device": "cpu", "gpus_per_bundle": None}
            return local_placement(plan, plan.study.model_copy(update=changes))
    return placement


def placement_of(method: Method, placement: Placement) -> Placement:
    """A method that needs no GPU runs on the cores beside it, unless only one bundle may run."""
    return placement if method.uses_gpu or placement.most == 1 else placement.on_cpus


@contextmanager
def start_executor(
    plan: Plan, local: Placement | None, width: int, stop: Stop
) -> Iterator[Executor]:
    """`width` is the most fits that could run side by side."""
    if plan.study.serial and local:
        from bench.execution.serial import run_serially

        yield Executor(local, run_serially)
        return

    with ExitStack() as stack:
        size = _local_size(plan, local, width) if local else None
        # While Ray starts it has SIGTERM, by which the time limit would make itself known.
        with stop.held():
            import_path = stack.enter_context(connection(plan, size))
        stop.listen()
        stop.check()
        import ray

        from bench.execution.bundles.tuning import run_on_ray

        placement = local or choose_placement(plan.study, ray.nodes(), _uses_gpu(plan), joined=True)
        yield Executor(placement, run_on_ray, import_path)


def _uses_gpu(plan: Plan) -> bool:
    return any(method.uses_gpu for method in plan.methods.values())


def _local_size(plan: Plan, local: Placement, width: int) -> LocalSize:
    nodes = this_machine(plan.study)
    placements = {local, *(placement_of(method, local) for method in plan.methods.values())}
    slots = {placement: min(placement.slots(nodes), width) for placement in placements}
    gpus = math.ceil(slots[local] / math.floor(1 / local.gpus + 1e-9)) if local.gpus else 0
    cpus = math.ceil(max(slots.values()) * local.cpus)
    return LocalSize(cpus, gpus, max(1, math.floor(local.cpus)))
