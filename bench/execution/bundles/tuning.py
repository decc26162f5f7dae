"""Run the bundles as trials of a Ray Tuner with reused actors."""

import logging
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from bench.data.training_data import TrainingData
from bench.execution.bundles.dispatch import Dispatcher
from bench.execution.bundles.trainable import BundleTrainable, Parcel
from bench.execution.clusters.shipping import with_code
from bench.execution.pools import Pool, Totals, requests
from bench.execution.stopping import Stop
from bench.methods.trainer import Setup

_TUNE_SETTINGS = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",
    "TUNE_RESULT_BUFFER_LENGTH": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}


def run_on_ray(
    pools: Sequence[Pool],
    setup: Setup,
    data: Mapping[str, TrainingData],
    stop: Stop,
    note_environment: Callable[[dict[str, Any]], None],
) -> None:
    references = {name: ray.put(item) for name, item in data.items()}
    needs = {device: tune.PlacementGroupFactory([r]) for device, r in requests(pools).items()}
    trainable = tune.with_resources(
        tune.with_parameters(with_code(BundleTrainable), sweep=setup, data=references),
        lambda config: needs[config.get("device", next(iter(needs)))],
    )

    def wanted() -> set[Any]:
        return {needs[pool.device] for pool in pools if pools[1:] and not pool.scheduler.finished}

    totals = Totals(pools)
    while remaining := totals.remaining:
        dispatcher = Dispatcher(pools, ray.nodes, stop, note_environment, setup.fit_timeout)
        try:
            with stop.held():
                _fit(trainable, dispatcher, _FreedActorFirst(wanted))
        except Exception:
            # A Tuner that was getting work done, and then tripped over a lost node, is replaced.
            if totals.remaining == remaining and not dispatcher.halted:
                raise
            dispatcher.abandon()
        if dispatcher.error:
            raise dispatcher.error
        stop.check()


def _fit(trainable: Any, dispatcher: Dispatcher, scheduler: FIFOScheduler) -> None:
    logger = logging.getLogger("ray.tune")
    with (
        tempfile.TemporaryDirectory(prefix="cosgnn-tune-") as storage,
        patch.dict(os.environ, _TUNE_SETTINGS),
        patch.multiple(logger, propagate=False, handlers=[logging.NullHandler()]),
    ):
        tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                search_alg=_BundleSearcher(dispatcher),
                scheduler=scheduler,
                num_samples=-1,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                name=Path(storage).name,
                storage_path=storage,
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                stop=_BundleStopper(dispatcher),
                callbacks=[_BundleCallback(dispatcher)],
            ),
        ).fit()


class _BundleSearcher(Searcher):
    """Serves all of the study's Optuna searches through one Tuner."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> Any:
        if self._dispatcher.exhausted:
            return Searcher.FINISHED
        order = None
        with self._dispatcher.guarded():
            order = self._dispatcher.next_order(trial_id)
        return {"order": Parcel(order), "device": order.device} if order else None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The callback hears of it, with the trial itself."""

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _FreedActorFirst(FIFOScheduler):
    """Gives a freed actor to the trial that was made for it: the first added since the last step.

    Tune would give it to the oldest waiting trial and end the actor that is starting for that one,
    so that with short bundles a new node would never get going.
    """

    def __init__(self, wanted: Callable[[], set[Any]]) -> None:
        """`wanted` gives the resources of each pool that has work left, if there are several."""
        super().__init__()
        self._next: Any = None
        self._wanted, self._kept = wanted, set[Any]()

    def __reduce__(self) -> tuple[Any, ...]:
        return (object, ())

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self._next = self._next or trial

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        # Tune ends a freed actor while a trial of another pool waits, and has no option against
        # that. On a release without this cache, such actors are only started more often.
        wanted = self._wanted()
        with suppress(AttributeError):
            for resources in wanted ^ self._kept:
                tune_controller._actor_cache.increase_max(
                    resources, 1 if resources in wanted else -1
                )
        self._kept = wanted
        trial, self._next = self._next, None
        return trial


class _BundleStopper(tune.Stopper):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self._dispatcher.should_end(trial_id)

    def stop_all(self) -> bool:
        return self._dispatcher.over


class _BundleCallback(tune.Callback):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_trial_start(self, trial: Any, **_: Any) -> None:
        self._dispatcher.started(trial.trial_id)

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        self._dispatcher.delivered(trial.trial_id, result["delivery"].take())

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        trial.config["order"].take()
        self._dispatcher.completed(trial.trial_id)

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        trial.config["order"].take()
        with self._dispatcher.guarded():
            error = Path(trial.error_file).read_text(errors="replace")
            self._dispatcher.crashed(trial.trial_id, error)
