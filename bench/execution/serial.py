"""Run the bundles one after another in this process, without Ray."""

from collections.abc import Callable, Mapping
from typing import Any

from bench.datasets import TrainingData
from bench.environment import describe
from bench.errors import SweepError
from bench.execution.stopping import Stop
from bench.execution.worker import Setup, Worker, WorkerBroken
from bench.search.scheduler import Scheduler


def run_serially(
    scheduler: Scheduler,
    setup: Setup,
    data: Mapping[str, TrainingData],
    stop: Stop,
    note_environment: Callable[[dict[str, Any]], None],
) -> None:
    worker = Worker(setup, data.__getitem__)
    note_environment(describe(gpus=setup.device == "cuda"))
    try:
        while bundle := scheduler.next_bundle(1, setup.device):
            for report in worker.run(list(bundle.pending.values())):
                with stop.held():
                    scheduler.report(bundle, [report])
                stop.check()
    except WorkerBroken as error:
        raise SweepError(
            f"A fit broke this process's GPU context: {error}. Run again without --serial, "
            "so that the fit is found, recorded and passed over."
        ) from error
