"""Lowers the level at which fits use a GPU, when faults show that its self-check missed something.

A fit that fails alone is tried at each lower level, down to the CPU. So a fit is only recorded as
failed once it has failed without a GPU.
"""

from collections import defaultdict
from collections.abc import Callable

from bench.fits import Fit
from cosgnn.gpu.levels import Level

EVIDENCE = 2
"""How many faults it takes to slow other fits down too. One may have been bad luck."""
DEVICE_FAULT = "WorkerBroken"
"""Is part of the reason why a worker was lost, if its GPU became unusable."""
ALL_METHODS = "every method"


class GpuFallback:
    """`note` is told a method, a lower level that it has run at, and the fault behind that."""

    def __init__(self, note: Callable[[str, Level, str], None] = lambda *_: None) -> None:
        self._note = note
        self._limits: dict[str, Level] = defaultdict(lambda: Level.STREAMS)
        self._retries: dict[str, tuple[Level, str]] = {}
        self._rescues: dict[str, list[Level]] = defaultdict(list)
        self._unexplained = 0

    def level(self, fit: Fit) -> Level:
        own = self._retries[fit.key][0] if fit.key in self._retries else Level.STREAMS
        return min(own, self._limits[fit.search.method], self._limits[ALL_METHODS])

    def step_down(self, fit: Fit, reason: str) -> bool:
        """The fit has failed alone. Returns whether there is a lower level to try."""
        self._unexplained = 0
        if fit.gpu_level == Level.CPU:
            return False
        # It had the GPU to itself, so it has in effect been tried one fit at a time.
        self._retries[fit.key] = Level(min(fit.gpu_level, Level.GRAPHS) - 1), reason
        return True

    def passed(self, fit: Fit) -> None:
        if fit.key in self._retries:
            (level, reason), method = self._retries.pop(fit.key), fit.search.method
            self._note(method, level, reason)
            rescues = self._rescues[method]
            rescues.append(level)
            if len(rescues) >= EVIDENCE:
                self._limits[method] = sorted(rescues)[EVIDENCE - 1]

    def failed_together(self, reason: str) -> None:
        """If that keeps happening and no fit fails alone, running them at once is the cause."""
        if DEVICE_FAULT in reason and self._limits[ALL_METHODS] == Level.STREAMS:
            self._unexplained += 1
            if self._unexplained == EVIDENCE:
                self._limits[ALL_METHODS] = Level.GRAPHS
                self._note(ALL_METHODS, Level.GRAPHS, reason)
