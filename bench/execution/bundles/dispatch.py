"""The driver's side of Tune: which trial comes next, and what each trial's news means."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bench.errors import SweepError
from bench.execution.bundles.trainable import Delivery, Order
from bench.execution.placement import Nodes
from bench.execution.pools import Pool, count_slots
from bench.execution.stalls import GRACE_SECONDS, stall_reason
from bench.execution.stopping import Stop
from bench.methods.trainer import WorkerBroken
from bench.search.scheduler import Bundle

TRIALS_PER_TUNER = 1000
"""Tune scans and keeps all of its trials, so a long sweep starts a fresh Tuner now and then."""
TRIALS_PER_SLOT = 50
"""A large cluster gets longer Tuners, as waiting for the last trials idles every slot."""
RECOUNT_SECONDS = 2.0
NODE_PATIENCE = 3600
"""Seconds for which a sweep waits while no node can run its work."""

_LOST_NODE = ("node has died", "node was terminated", "NodeDiedError")


@dataclass
class _Trial:
    pool: Pool
    bundle: Bundle | None
    """None while it stands by."""
    started: bool = False
    heard: float = field(default_factory=time.monotonic)
    stall: str = ""


class Dispatcher:
    """Keeps one trial in each slot, for the life of one Tuner.

    A bundle goes only to an actor that has just come free. A new actor, and one that would idle,
    gets a trial that stands by, so that no fit waits for a slow start and no warm actor is lost.
    """

    def __init__(
        self,
        pools: Sequence[Pool],
        nodes: Callable[[], Nodes],
        stop: Stop,
        note_environment: Callable[[dict[str, Any]], None],
        fit_timeout: float,
    ) -> None:
        self._pools, self._nodes, self._stop = pools, nodes, stop
        self._note_environment, self._fit_timeout = note_environment, fit_timeout
        self._counted, self._had_room = -RECOUNT_SECONDS, time.monotonic()
        self._live: dict[str, _Trial] = {}
        self._freed: Pool | None = None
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
        return all(pool.scheduler.finished for pool in self._pools) or self._trials >= most

    @property
    def over(self) -> bool:
        return self.halted or (self.exhausted and not any(t.bundle for t in self._live.values()))

    def next_order(self, trial: str) -> Order | None:
        self._recount()
        freed, self._freed = self._freed, None
        # The trial that is made first gets the actor that has come free.
        for pool in sorted(self._pools, key=lambda pool: pool is not freed):
            scheduler, slots = pool.scheduler, max(pool.slots, 1)
            live = sum(other.pool is pool for other in self._live.values())
            if self.halted or live >= pool.trials:
                continue
            if bundle := scheduler.next_bundle(slots, pool.device) if pool is freed else None:
                fits, seconds = list(bundle.pending.values()), max(0.5, self._slots / 100)
            elif scheduler.more_to_come and live < scheduler.width:
                fits, seconds = [], max(0.05, self._slots / 200)
            else:
                continue
            self._live[trial] = _Trial(pool, bundle)
            self._trials += 1
            return Order(fits, seconds, pool.device)
        return None

    def should_end(self, trial: str) -> bool:
        """A trial that stands by gives up its actor when there is work for it, or will be none."""
        if self._live[trial].bundle:
            return False
        scheduler = self._live[trial].pool.scheduler
        return bool(scheduler.ready or self.exhausted or not scheduler.more_to_come)

    def started(self, trial: str) -> None:
        self._live[trial].started, self._live[trial].heard = True, time.monotonic()
        self._false_starts = 0

    def delivered(self, trial: str, delivery: Delivery) -> None:
        live = self._live[trial]
        live.heard, live.stall = time.monotonic(), delivery.stall
        with self.guarded():
            if delivery.environment:
                self._note_environment(delivery.environment)
            if live.bundle and not self.error:
                live.pool.scheduler.report(live.bundle, delivery.reports)
        self.error = self.error or delivery.fatal

    def completed(self, trial: str) -> None:
        self._freed = self._live.pop(trial).pool

    def crashed(self, trial: str, error: str) -> None:
        """`error` is Ray's account, with a traceback."""
        live = self._live.pop(trial)
        scheduler, bundle = live.pool.scheduler, live.bundle
        last_line = error.strip().rpartition("\n")[2].strip()[:300]
        lost_node = any(sign in error for sign in _LOST_NODE)
        if self.halted:
            return
        if not live.started:
            self._false_starts += not lost_node
            if self._false_starts > 2 + 2 * self._slots:
                self.error = SweepError(
                    f"Workers fail to start: {last_line} "
                    "Check that every node has the same Python and packages as the driver."
                )
            if bundle:
                scheduler.give_back(bundle)
        elif not bundle:
            return
        elif lost_node:
            scheduler.lose_node(bundle)
        elif live.stall or time.monotonic() - live.heard > self._fit_timeout + GRACE_SECONDS / 2:
            scheduler.lose(bundle, live.stall or stall_reason(self._fit_timeout), "timed_out")
        elif "running low on memory" in error:
            scheduler.lose(bundle, "The node ran low on memory.", "out_of_memory")
        elif WorkerBroken.__name__ in error or "SYSTEM_ERROR" not in error:
            scheduler.lose(bundle, last_line)
        else:  # Ray lists its guesses, with memory first.
            scheduler.lose(bundle, "It crashed, as in a segmentation fault, or it was killed.")

    def abandon(self) -> None:
        """The Tuner itself broke down, which is no fit's fault."""
        for trial in self._live.values():
            if trial.bundle:
                trial.pool.scheduler.give_back(trial.bundle)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Keep an error of ours for when the Tuner has stopped; Tune would wrap or swallow it."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    @property
    def _slots(self) -> int:
        return max(1, sum(pool.slots for pool in self._pools))

    def _recount(self) -> None:
        if (now := time.monotonic()) - self._counted < RECOUNT_SECONDS:
            return
        count_slots(self._pools, self._nodes())
        self._counted = now
        if any(pool.slots for pool in self._pools if not pool.scheduler.finished):
            self._had_room = now
        elif now - self._had_room > NODE_PATIENCE:
            raise SweepError(
                f"For {NODE_PATIENCE // 60} minutes, no node of the cluster has had room for a "
                "bundle. Finished fits are kept. Add a node, and run the same command again."
            )
