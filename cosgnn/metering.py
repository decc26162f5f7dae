"""Times preprocessing so that every fit is charged all of it, whichever fit did the work."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

OWN = ""
"""The name of the work that is done anew each time, and so is shared with nothing."""

_meter: ContextVar[dict[str, float] | None] = ContextVar("meter", default=None)
_skipped = [0.0]


def clock() -> float:
    """Wall time in seconds, which stands still during `off_the_clock`."""
    return time.perf_counter() - _skipped[0]


@contextmanager
def off_the_clock() -> Iterator[None]:
    """For what a process does only once, such as compiling. It is no cost of any method."""
    started = clock()
    try:
        yield
    finally:
        _skipped[0] += max(0.0, clock() - started)


@contextmanager
def metering(name: str = OWN) -> Iterator[dict[str, float]]:
    """Give the seconds of each piece of work charged within, and under `name` those of the rest.

    An enclosing meter counts none of this, unless it is passed to `charge`.
    """
    outer, seconds = _meter.get(), {OWN: 0.0}
    token, started = _meter.set(seconds), clock()
    try:
        yield seconds
    finally:
        _meter.reset(token)
        elapsed = clock() - started
        seconds[name] = max(0.0, seconds.pop(OWN) + elapsed)
        if outer is not None:
            outer[OWN] -= elapsed


def charge(seconds: Mapping[str, float]) -> None:
    """Add named pieces of work to the current meter. A piece counts once, however often used."""
    if (meter := _meter.get()) is not None:
        meter.update(seconds)


class Shared[T]:
    """Something that is built once, and whose cost is charged at each use."""

    def __init__(self, name: str, build: Callable[[], T]) -> None:
        with metering(name) as self._seconds:
            self.value = build()

    def use(self) -> T:
        charge(self._seconds)
        return self.value
