"""Runs many fits in turn on one thread, as many at once as memory allows."""

import gc
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable

from cosgnn.errors import machine_fault
from cosgnn.training.device.memory import Memory, is_out_of_memory
from cosgnn.training.loop import Clock, Turns
from cosgnn.training.model.trainer_cache import TrainerCache
from cosgnn.training.spec import FitResult, FitSpec


class FitScheduler:
    """Hands out turns. A fit that runs out of memory beside others starts again, with fewer.

    Args:
        start: Begins a fit, given a clock that shares wall time out among the running fits.
        specs: Read only as places come free.
        memory: The device's.
        cache: Idle trainers, which give way to running ones.
    """

    def __init__(
        self,
        start: Callable[[FitSpec, Clock], Turns[FitResult]],
        specs: Iterable[FitSpec],
        memory: Memory,
        cache: TrainerCache,
    ) -> None:
        self._start, self._specs, self._memory, self._cache = start, iter(specs), memory, cache
        self._waiting: deque[FitSpec] = deque()
        self._running: deque[tuple[FitSpec, Turns[FitResult]]] = deque()
        self._limit = memory.max_fits
        self._shared_seconds = self._last_tick = 0.0

    def next_result(self) -> FitResult | None:
        """Work until a fit ends; None when there are no more."""
        self._last_tick = time.perf_counter()
        admitting = True
        while True:
            # One fit starts in each round, so that its memory is counted before the next does.
            admitting = (admitting or not self._running) and self._admit()
            if not self._running:
                return None
            for _ in range(len(self._running)):
                if result := self._turn():
                    return result

    def close(self) -> None:
        while self._running:
            self._running.pop()[1].close()

    def _clock(self) -> float:
        now = time.perf_counter()
        self._shared_seconds += (now - self._last_tick) / max(len(self._running), 1)
        self._last_tick = now
        return self._shared_seconds

    def _admit(self) -> bool:
        if len(self._running) >= self._limit:
            return False
        spec = self._waiting.popleft() if self._waiting else next(self._specs, None)
        if spec is None:
            return False
        if self._running and not self._find_room():
            self._waiting.appendleft(spec)
            return False
        self._clock()
        self._running.appendleft((spec, self._start(spec, self._clock)))
        return True

    def _find_room(self) -> bool:
        # The new fit reuses an idle trainer if one has its shape, and otherwise evicts some.
        if self._cache or self._memory.has_room(len(self._running)):
            return True
        self._memory.release()
        return self._memory.has_room(len(self._running))

    def _turn(self) -> FitResult | None:
        spec, work = self._running[0]
        try:
            next(work)
        except StopIteration as stop:
            result = stop.value
        except (Exception, SystemExit) as error:
            if machine_fault(error):
                raise
            result = FitResult(
                key=spec.key,
                status="out_of_memory" if is_out_of_memory(error) else "failed",
                reason="".join(traceback.format_exception_only(error)).strip(),
            )
        else:
            self._running.rotate(-1)
            return None
        self._clock()
        self._running.popleft()
        if result.status == "failed":
            self._memory.check_device()
        return self._retry(spec, result) if result.status == "out_of_memory" else result

    def _retry(self, spec: FitSpec, result: FitResult) -> FitResult | None:
        was_alone = not self._running and not self._cache
        self._cache.clear()
        gc.collect()
        self._memory.release()
        if was_alone:
            self._limit = self._memory.max_fits
            return result
        if self._running:
            self._limit = max(1, min(self._limit, 2 * (len(self._running) + 1) // 3))
        self._waiting.appendleft(spec)
        return None
