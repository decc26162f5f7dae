"""Run the bundles one after another in this process, without Ray."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from typing import Any

from bench.datasets import TrainingData
from bench.environment import describe_worker
from bench.execution.stopping import Stop
from bench.execution.worker import Setup, Worker, WorkerBroken
from bench.fits import Fit, Report
from bench.search.scheduler import Scheduler
from cosgnn.errors import summary


def run_serially(
    scheduler: Scheduler,
    setup: Setup,
    data: Mapping[str, TrainingData],
    stop: Stop,
    note_environment: Callable[[dict[str, Any]], None],
) -> None:
    run: Callable[[Sequence[Fit]], Iterator[Report]] = Worker(setup, data.__getitem__).run
    note_environment(describe_worker(setup.device))
    with ExitStack() as child:
        while bundle := scheduler.next_bundle(1, setup.device):
            try:
                for report in run(list(bundle.pending.values())):
                    with stop.held():
                        scheduler.report(bundle, [report])
                    stop.check()
            except (WorkerBroken, BrokenExecutor) as error:
                # A CUDA fault lasts as long as its process, so a new one takes over.
                with stop.held():
                    scheduler.lose(bundle, setup.device, summary(error))
                child.close()
                run = _start_child(setup, data, child)
            if setup.device == "cuda":  # A kernel that failed may have lowered the level.
                note_environment(describe_worker(setup.device))


def _start_child(
    setup: Setup, data: Mapping[str, TrainingData], stack: ExitStack
) -> Callable[[Sequence[Fit]], Iterator[Report]]:
    # Unlike the standard library's, this pool does not run the user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(1, initializer=_open_worker, initargs=(setup, dict(data)))
    stack.callback(pool.shutdown, kill_workers=True)

    def run(fits: Sequence[Fit]) -> Iterator[Report]:
        pool.submit(_begin, fits).result()
        while report := pool.submit(_next_report).result():
            yield report

    return run


_in_child: dict[str, Any] = {}


def _open_worker(setup: Setup, data: Mapping[str, TrainingData]) -> None:
    _in_child["worker"] = Worker(setup, data.__getitem__)


def _begin(fits: Sequence[Fit]) -> None:
    _in_child["reports"] = _in_child["worker"].run(fits)


def _next_report() -> Report | None:
    return next(_in_child["reports"], None)
