"""The order in which fits start.

All searches advance together, so that a sweep that stops early has a budget that all have reached.
Among fits of one stage, large data sets and slow methods go first, which keeps the tail short.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from bench.fits import Fit, SearchKey
from bench.search.protocol import ROUND
from bench.search.search import Search


@dataclass(order=True)
class _Entry:
    stage: tuple[int, int]
    cheapness: float
    search: SearchKey
    number: int
    work: Fit | Search = field(compare=False)


class FitQueue:
    """`cost` is that of one of a search's fits."""

    def __init__(self, searches: Iterable[SearchKey], cost: Callable[[SearchKey], float]) -> None:
        self._cost = cost
        by_cost = sorted(searches, key=cost, reverse=True)
        self._heaps: dict[str, list[_Entry]] = {key.dataset: [] for key in by_cost}

    def add_stage(self, search: Search) -> None:
        """Asking waits until a bundle needs the fits, so that a large run resumes at once."""
        self._add(search.key, *min(search.open, key=lambda place: _stage(*place)), search)

    def add_fit(self, fit: Fit) -> None:
        self._add(fit.search, fit.number, fit.repeat, fit)

    def take(self) -> Iterator[Fit]:
        """Fits of one data set, for as long as no other data set has an earlier stage waiting."""
        heap, *others = sorted(filter(None, self._heaps.values()), key=lambda heap: heap[0].stage)
        while heap and not (others and others[0][0].stage < heap[0].stage):
            work = heapq.heappop(heap).work
            if isinstance(work, Fit):
                yield work
            else:
                for fit in work.ask():
                    self.add_fit(fit)

    def _add(self, key: SearchKey, number: int, repeat: int, work: Fit | Search) -> None:
        entry = _Entry(_stage(number, repeat), -self._cost(key), key, number, work)
        heapq.heappush(self._heaps[key.dataset], entry)


def _stage(number: int, repeat: int) -> tuple[int, int]:
    """The first configuration alone, as it already makes a leaderboard; the rounds; the seeds."""
    return (repeat, 0) if repeat else (0, number // ROUND if number else -1)
