"""Run the bundles one after another in this process, without Ray."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from functools import partial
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
    worker: _Here | _InChild = _Here(setup, data)
    note_environment(worker.describe())
    with ExitStack() as child:
        while bundle := scheduler.next_bundle(1, setup.device):
            try:
                for report in worker.run(list(bundle.pending.values())):
                    with stop.held():
                        scheduler.report(bundle, [report])
                    stop.check()
                if setup.device == "cuda":  # A kernel that failed may have lowered the level.
                    note_environment(worker.describe())
            except (WorkerBroken, BrokenExecutor) as error:
                # A CUDA fault lasts as long as its process, so a new one takes over.
                with stop.held():
                    scheduler.lose(bundle, setup.device, summary(error))
                child.close()
                worker = child.enter_context(closing(_InChild(setup, data)))


class _Here:
    def __init__(self, setup: Setup, data: Mapping[str, TrainingData]) -> None:
        self.run = Worker(setup, data.__getitem__).run
        self.describe = partial(describe_worker, setup.device)


class _InChild:
    """The same, in a process of its own."""

    def __init__(self, setup: Setup, data: Mapping[str, TrainingData]) -> None:
        # Unlike the standard library's, this pool does not run the user's script again.
        from joblib.externals.loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(1, initializer=_open, initargs=(setup, dict(data)))
        self._device = setup.device

    def run(self, fits: Sequence[Fit]) -> Iterator[Report]:
        self._pool.submit(_begin, fits).result()
        while report := self._pool.submit(_next_report).result():
            yield report

    def describe(self) -> dict[str, Any]:
        return self._pool.submit(describe_worker, self._device).result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


_in_child: dict[str, Any] = {}


def _open(setup: Setup, data: Mapping[str, TrainingData]) -> None:
    _in_child["worker"] = _Here(setup, data)


def _begin(fits: Sequence[Fit]) -> None:
    _in_child["reports"] = _in_child["worker"].run(fits)


def _next_report() -> Report | None:
    return next(_in_child["reports"], None)
