"""The Tune trainable: a trial is one bundle, and each step hands in the fits that have ended."""

import queue
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import ray
from ray import tune

from bench.errors import SweepError
from bench.execution.garbage import spare_imports
from bench.execution.stalls import exit_after, find_stall
from bench.execution.worker import Worker
from bench.fits import FinishedFit, Fit
from bench.methods.trainer import Setup
from cosgnn.errors import InputError
from cosgnn.progress import note_progress


class Parcel:
    """Carries data past Tune, which would copy, print and keep every config and result."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def take(self) -> Any:
        content, self._content = self._content, None
        return content

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return "parcel"


@dataclass(frozen=True)
class Order:
    fits: Sequence[Fit]
    """With none, the trial stands by: Tune would end an actor that has no trial."""
    step_seconds: float
    """The longest that a step waits, and so the longest that stopping takes."""
    device: str


@dataclass(frozen=True)
class Delivery:
    reports: list[FinishedFit]
    environment: dict[str, Any] | None
    """The worker's versions and hardware, in its first delivery and when they may have changed."""
    fatal: Exception | None
    """An error that must end the sweep."""
    stall: str
    """Why the worker is about to end itself, if its fit hangs."""


class BundleTrainable(tune.Trainable):
    """Trains in a thread of its own, so that the device never waits for the driver."""

    def setup(self, config: dict[str, Any], sweep: Setup, data: Mapping[str, Any]) -> None:
        spare_imports()
        self._setup = sweep = replace(sweep, device=config["device"])
        self._worker = Worker(sweep, lambda name: ray.get(data[name]))
        self._environment: dict[str, Any] | None = self._worker.describe()
        self._orders: queue.SimpleQueue[Sequence[Fit]] = queue.SimpleQueue()
        self._events: queue.SimpleQueue[FinishedFit | BaseException | None] = queue.SimpleQueue()
        self._broken: BaseException | None = None
        self._thread = threading.Thread(target=self._train, daemon=True)
        self._thread.start()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._order: Order = new_config["order"].take()
        self._started = False
        return True

    def step(self) -> dict[str, Any]:
        if self._broken:
            raise RuntimeError(f"{type(self._broken).__name__}: {self._broken}")
        # Not started earlier: the driver blames a crash only on a trial that it saw start.
        if self._order.fits and not self._started:
            note_progress()
            self._watch(True)  # The fit may take the interpreter at once.
            self._orders.put(self._order.fits)
            self._started = True
        events = []
        with suppress(queue.Empty):
            # A new actor says at once that it is ready.
            wait = 0 if self._environment else self._order.step_seconds
            events.append(self._events.get(timeout=wait))
            while True:
                events.append(self._events.get_nowait())
        error = next((event for event in events if isinstance(event, BaseException)), None)
        fatal = error if isinstance(error, InputError | SweepError) else None
        self._broken = None if fatal else error
        reports = [event for event in events if isinstance(event, FinishedFit)]
        done = bool(events) and events[-1] is None
        if (
            done and self._setup.device == "cuda"
        ):  # A kernel that failed may have lowered the level.
            self._environment = self._worker.describe()
        stall = self._watch(self._started and not done and not error)
        delivery = Delivery(reports, self._environment, fatal, stall)
        self._environment = None
        return {"delivery": Parcel(delivery), "done": done}

    def _watch(self, is_training: bool) -> str:
        """A thread cannot be stopped, so the next step ends a worker whose fit hangs."""
        if not is_training:
            exit_after(None)
            return ""
        limit = self._setup.fit_timeout
        exit_after(limit)
        self._broken = find_stall(limit, sys._current_frames().get(self._thread.ident or 0))
        return str(self._broken or "")

    def _train(self) -> None:
        try:
            while True:
                for report in self._worker.run(self._orders.get()):
                    self._events.put(report)
                self._events.put(None)
        except BaseException as error:
            self._events.put(error)
