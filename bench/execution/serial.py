"""Run the bundles one after another, without Ray."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from typing import Any

from bench.data.training_data import TrainingData
from bench.errors import SweepError
from bench.execution.child import ChildWorker
from bench.execution.pools import Pool
from bench.execution.stalls import Stalled, can_watch
from bench.execution.stopping import Stop
from bench.execution.worker import Worker
from bench.methods.trainer import Setup, WorkerBroken
from cosgnn.errors import summary
from search_spaces.study import FIT_TIMEOUT


def run_serially(
    pools: Sequence[Pool],
    setup: Setup,
    data: Mapping[str, TrainingData],
    stop: Stop,
    note_environment: Callable[[dict[str, Any]], None],
) -> None:
    (scheduler,) = (pool.scheduler for pool in pools)

    if setup.fit_timeout != FIT_TIMEOUT and setup.device == "cpu" and not can_watch():
        warnings.warn("Here a serial sweep cannot stop a fit that hangs. Use Ray.", stacklevel=1)

    def work(worker: Worker | ChildWorker) -> None:
        """Until no bundle is left, or the worker is lost."""
        try:
            note_environment(worker.describe())
        except BrokenExecutor as error:
            raise SweepError(f"The GPU's worker fails to start: {summary(error)}") from error
        while bundle := scheduler.next_bundle(1, setup.device):
            try:
                for report in worker.run_watched(list(bundle.pending.values())):
                    with stop.held():
                        scheduler.report(bundle, [report])
                    stop.check()
                if setup.device == "cuda":  # A kernel that failed may have lowered the level.
                    note_environment(worker.describe())
            except Stalled as stall:
                with stop.held():
                    scheduler.lose(bundle, str(stall), "timed_out")
                return
            except (WorkerBroken, BrokenExecutor) as error:
                with stop.held():
                    scheduler.lose(bundle, summary(error))
                return

    while not scheduler.finished:
        if setup.device == "cuda":
            # A CUDA fault lasts as long as its process, and torch may abort that when it cleans up.
            with closing(ChildWorker(setup, data)) as child:
                work(child)
        else:
            work(Worker(setup, data.__getitem__))
