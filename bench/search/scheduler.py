"""Deal the searches' fits out in bundles, and take their reports back.

The scheduler decides when and where a fit runs, and never what it is.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bench.errors import SweepError
from bench.fits import FAULTS, FinishedFit, Fit, SearchKey, report_failure
from bench.search.fallback import DEVICE_FAULT, GpuFallback
from bench.search.protocol import ROUND
from bench.search.queue import FitQueue
from bench.search.search import Search
from cosgnn.gpu.levels import MAX_FITS_AT_ONCE
from cosgnn.training.spec import Status

MAX_BUNDLE = 256
BUNDLE_SECONDS = 5.0
"""Work in a CPU bundle: enough to hide the cost of a Tune trial."""
MAX_LOSSES = 3
"""How often a fit may lose its worker while running alone before it counts as failed."""
MAX_STALLS = 2
"""The same for a fit that hangs. Once may be the machine's doing."""
MAX_NODE_LOSSES = 10


@dataclass(eq=False)
class Bundle:
    pending: dict[str, Fit]
    """Fits not yet reported, by key, in the order in which they start."""
    alone: bool
    on_gpu: bool


class BundleScheduler:
    """Serves the workers of one kind of device, in the order of a `FitQueue`.

    Args:
        costs: Rough cost of a fit, by method and data set.
        record: Stores the reports that count.
        fallback: Decides how much each fit may ask of a GPU.
    """

    def __init__(
        self,
        searches: Iterable[Search],
        costs: Mapping[tuple[str, str], float],
        record: Callable[[Sequence[FinishedFit]], None],
        fallback: GpuFallback | None = None,
    ) -> None:
        everything = list(searches)
        self._searches = {search.key: search for search in everything if not search.finished}
        self._costs, self._record = costs, record
        self._fallback = fallback or GpuFallback()
        self._waiting = FitQueue(self._searches, self._cost)
        self._suspects: deque[Fit] = deque()
        self._losses: Counter[tuple[str, str]] = Counter()
        self._seconds: dict[tuple[str, str], float] = {}

        self.planned = sum(search.planned for search in everything)
        self.remaining = sum(search.remaining for search in everything)
        self._remaining_cost = sum(s.remaining * self._cost(s.key) for s in everything)
        self._first_result: tuple[float, float] | None = None
        self.ready = 0
        """Fits that could start now."""
        self.running = 0
        self.failed = 0
        """Fits recorded as failed or diverged since this scheduler was made."""
        for search in self._searches.values():
            self._queue(search)

    @property
    def finished(self) -> bool:
        return not self._searches

    @property
    def width(self) -> int:
        """Roughly the most fits that can still run side by side."""
        return min(self.remaining, ROUND * len(self._searches))

    @property
    def more_to_come(self) -> bool:
        return self.remaining > self.running

    def seconds_left(self) -> float | None:
        """By the pace since the first result, which leaves out starting and compiling."""
        if not self._first_result or self._first_result[1] == self._remaining_cost:
            return None
        start, cost = self._first_result
        pace = (time.monotonic() - start) / (cost - self._remaining_cost)
        return max(0.0, pace * self._remaining_cost)

    def next_bundle(self, slots: int, device: str) -> Bundle | None:
        """Fits of one data set, few enough to leave work for the other slots."""
        if not self.ready:
            return None
        fits = [self._suspects.popleft()] if self._suspects else self._gather(slots, device)
        self.ready -= len(fits)
        self.running += len(fits)
        pending = {fit.key: replace(fit, gpu_level=self._fallback.level(fit)) for fit in fits}
        return Bundle(pending, len(fits) == 1, device == "cuda")

    def report(self, bundle: Bundle, reports: Sequence[FinishedFit]) -> None:
        """Take finished fits.

        A fit that failed while sharing a worker is retried alone, since another fit may have caused
        it. One that failed alone on a GPU is retried at a lower level.
        """
        final = []
        for report in reports:
            fit = bundle.pending.pop(report.key)
            self.running -= 1
            status, reason = report.outcome.status, report.outcome.reason
            crowded = status in FAULTS and not bundle.alone
            if crowded or (status == "failed" and self._step_down(bundle, fit, reason)):
                self._retry(bundle, fit)
            else:
                if status not in FAULTS:
                    self._fallback.passed(fit)
                final.append(report)
        self._record(final)
        for report in final:
            self._tell(report)

    def lose(self, bundle: Bundle, reason: str, status: Status = "failed") -> None:
        """The bundle's worker died or hung. The fits that it was training run again, each alone."""
        fits = list(bundle.pending.values())
        if fits and not bundle.alone and bundle.on_gpu:
            self._fallback.failed_together(reason)
        # A CPU trains one fit at a time, so it is known which one hung.
        if fits and (bundle.alone or (status == "timed_out" and not bundle.on_gpu)):
            self._losses[fits[0].key, status] += 1
            losses = self._losses[fits[0].key, status]
            is_final = losses >= (MAX_STALLS if status == "timed_out" else MAX_LOSSES)
            # A worker may be lost for reasons of its own, which a lower level would not mend.
            blames_gpu = status == "failed" and (DEVICE_FAULT in reason or is_final)
            if not (blames_gpu and self._step_down(bundle, fits[0], reason)) and is_final:
                died = "" if status == "timed_out" else f"Its worker died {losses} times: "
                self.report(bundle, [report_failure(fits[0], died + reason, status)])
                self.give_back(bundle)
                return
        for fit in fits[: MAX_FITS_AT_ONCE if bundle.on_gpu else 1]:
            self._retry(bundle, bundle.pending.pop(fit.key))
            self.running -= 1
        self.give_back(bundle)

    def lose_node(self, bundle: Bundle) -> None:
        """That counts against no fit. But one that brings down node after node stops the sweep."""
        for fit in list(bundle.pending.values())[:1]:
            self._losses[fit.key, "node"] += 1
            if self._losses[fit.key, "node"] >= MAX_NODE_LOSSES:
                raise SweepError(
                    f"{MAX_NODE_LOSSES} nodes were lost while they trained {fit.search.label} on "
                    f"{fit.search.dataset}. They may be short of memory: raise --cpus-per-bundle. "
                    "Finished fits are kept."
                )
        self.give_back(bundle)

    def _retry(self, bundle: Bundle, fit: Fit) -> None:
        """One that was alone goes first, as what mends it may spare the other suspects a fault."""
        self._suspects.insert(0 if bundle.alone else len(self._suspects), fit)
        self.ready += 1

    def _step_down(self, bundle: Bundle, fit: Fit, reason: str) -> bool:
        return bundle.on_gpu and self._fallback.step_down(fit, reason)

    def give_back(self, bundle: Bundle) -> None:
        """Requeue the fits of a bundle that never started them."""
        for fit in bundle.pending.values():
            (self._suspects.appendleft if bundle.alone else self._waiting.add_fit)(fit)
        self.running -= len(bundle.pending)
        self.ready += len(bundle.pending)
        bundle.pending.clear()

    def _gather(self, slots: int, device: str) -> list[Fit]:
        # A GPU is fast only when it has many fits; a CPU gains nothing from a long queue.
        shares, room = (slots, math.inf) if device == "cuda" else (2 * slots, BUNDLE_SECONDS)
        size = min(MAX_BUNDLE, math.ceil((self.ready + self.running) / shares))
        fits: list[Fit] = []
        for fit in self._waiting.take():
            fits.append(fit)
            room -= self._seconds.get((fit.search.method, fit.search.dataset), BUNDLE_SECONDS)
            if len(fits) == size or room <= 0:
                break
        return fits

    def _tell(self, report: FinishedFit) -> None:
        outcome = report.outcome
        search = self._searches[outcome.search]
        cell = (search.key.method, search.key.dataset)
        seconds = self._seconds.get(cell, outcome.train_seconds)
        self._seconds[cell] = 0.8 * seconds + 0.2 * outcome.train_seconds
        self.failed += outcome.status not in ("done", "pruned")
        before = search.remaining
        if search.tell(outcome):
            self._queue(search)
        self.remaining -= before - search.remaining
        self._remaining_cost -= (before - search.remaining) * self._cost(search.key)
        self._first_result = self._first_result or (time.monotonic(), self._remaining_cost)

    def _queue(self, search: Search) -> None:
        if search.finished:
            del self._searches[search.key]
            return
        self._waiting.add_stage(search)
        self.ready += len(search.open)

    def _cost(self, key: SearchKey) -> float:
        return self._costs[key.method, key.dataset]
