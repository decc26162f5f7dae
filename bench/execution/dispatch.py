"""The driver's side of Tune: which trial comes next, and what each trial's news means."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bench.errors import SweepError
from bench.execution.stopping import Stop
from bench.execution.trainable import Delivery, Order
from bench.search.scheduler import Bundle, Scheduler
from cosgnn.training.spec import Status

TRIALS_PER_TUNER = 1000
"""Tune scans and keeps all of its trials, so a long sweep starts a fresh Tuner now and then."""
TRIALS_PER_SLOT = 50
"""A large cluster gets longer Tuners, as waiting for the last trials idles every slot."""
RECOUNT_SECONDS = 2.0


class Dispatcher:
    """Keeps one trial in each slot, for the life of one Tuner.

    A bundle goes only to an actor that has just come free. A new actor, and one that would idle,
    gets a trial that stands by, so that no fit waits for a slow start and no warm actor is lost.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        device: str,
        count_slots: Callable[[], int],
        stop: Stop,
        note_environment: Callable[[dict[str, Any]], None],
    ) -> None:
        self._scheduler, self._device, self._stop = scheduler, device, stop
        self._count_slots, self._note_environment = count_slots, note_environment
        self._slots, self._counted = 1, -RECOUNT_SECONDS
        self._live: dict[str, Bundle | None] = {}
        self._unstarted: set[str] = set()
        self._actor_free = False
        self._trials = 0
        self._false_starts = 0
        self.error: Exception | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its searcher and callbacks, but resuming is the ledger's job."""
        return (object, ())

    @property
    def halted(self) -> bool:
        return bool(self.error or self._stop.request)

    @property
    def exhausted(self) -> bool:
        """Whether this Tuner gets no more trials."""
        most = max(TRIALS_PER_TUNER, TRIALS_PER_SLOT * self._slots)
        return self._scheduler.finished or self._trials >= most

    @property
    def over(self) -> bool:
        return self.halted or (self.exhausted and not any(self._live.values()))

    def next_order(self, trial: str) -> Order | None:
        if time.monotonic() - self._counted >= RECOUNT_SECONDS:
            # With no node left, one trial waits for the next to join.
            self._slots, self._counted = max(1, self._count_slots()), time.monotonic()
        actor_free, self._actor_free = self._actor_free, False
        if self.halted or len(self._live) >= self._slots:
            return None
        bundle = self._scheduler.next_bundle(self._slots, self._device) if actor_free else None
        if bundle:
            order = Order(list(bundle.pending.values()), max(0.5, self._slots / 100))
        elif self._more_to_come and len(self._live) < self._scheduler.width:
            order = Order([], max(0.05, self._slots / 200))
        else:
            return None
        self._live[trial] = bundle
        self._unstarted.add(trial)
        self._trials += 1
        return order

    def should_end(self, trial: str) -> bool:
        """A trial that stands by gives up its actor when there is work for it, or will be none."""
        if self._live[trial]:
            return False
        return bool(self._scheduler.ready or self.exhausted or not self._more_to_come)

    def started(self, trial: str) -> None:
        self._unstarted.discard(trial)
        self._false_starts = 0

    def delivered(self, trial: str, delivery: Delivery) -> None:
        with self.guarded():
            if delivery.environment:
                self._note_environment(delivery.environment)
            if (bundle := self._live[trial]) and not self.error:
                self._scheduler.report(bundle, delivery.reports)
        self.error = self.error or delivery.fatal

    def completed(self, trial: str) -> None:
        del self._live[trial]
        self._actor_free = True

    def crashed(self, trial: str, reason: str, out_of_memory: bool) -> None:
        bundle = self._live.pop(trial)
        if self.halted:
            return
        if trial in self._unstarted:
            self._unstarted.remove(trial)
            self._false_starts += 1
            if self._false_starts > 2 + 2 * self._slots:
                self.error = SweepError(
                    f"Workers fail to start: {reason} "
                    "Check that every node has the same Python and packages as the driver."
                )
            if bundle:
                self._scheduler.give_back(bundle)
        elif bundle:
            status: Status = "out_of_memory" if out_of_memory else "failed"
            self._scheduler.lose(bundle, reason, status)

    def abandon(self) -> None:
        """The Tuner itself broke down, which is no fit's fault."""
        for bundle in filter(None, self._live.values()):
            self._scheduler.give_back(bundle)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Keep an error of ours for when the Tuner has stopped; Tune would wrap or swallow it."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    @property
    def _more_to_come(self) -> bool:
        return self._scheduler.remaining > self._scheduler.running
