"""Finds a fit that has stopped making progress."""

import faulthandler
import os
import signal
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FrameType

from cosgnn.progress import idle_seconds, note_progress

GRACE_SECONDS = 30
"""Beyond the limit for a fit, after which a process that cannot even report a stall is ended."""
# A process's first fit imports and compiles, which may take longer than a short limit.
_STARTING = ("importlib", "numba", "llvmlite", "triton")
_OURS = ("cosgnn", "bench")


class Stalled(BaseException):
    """It passes through code that catches a fit's own errors."""


def stall_reason(limit: float, place: str = "") -> str:
    return f"It made no progress for {limit:g} s{place}. --fit-timeout sets that limit."


def find_stall(limit: float, frame: FrameType | None) -> Stalled | None:
    """Given the frame that the training thread is in."""
    if frame is None or idle_seconds() < limit:
        return None
    stack = [
        (str(outer.f_globals.get("__name__")).partition(".")[0], outer.f_code, line)
        for outer, line in traceback.walk_stack(frame)
    ]
    if any(package in _STARTING for package, *_ in stack):
        note_progress()
        return None
    installed = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    own = (e for e in stack if e[0] not in _OURS and not e[1].co_filename.startswith(installed))
    _, code, line = next(own, stack[0])
    place = f", in {code.co_name} ({Path(code.co_filename).name}, line {line})"
    return Stalled(stall_reason(limit, place))


def exit_after(limit: float | None) -> None:
    """End this process unless it calls this again in time; None calls that off.

    The timer needs no interpreter, which native code that hangs may hold.
    """
    if limit is None:
        faulthandler.cancel_dump_traceback_later()
    else:
        faulthandler.dump_traceback_later(limit + GRACE_SECONDS, file=_nowhere(), exit=True)


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)


def can_watch() -> bool:
    """It takes a signal, and so the main thread."""
    return threading.current_thread() is threading.main_thread() and hasattr(signal, "SIGALRM")


@contextmanager
def watched(limit: float) -> Iterator[None]:
    """Raises `Stalled` within the block, where that can be done."""
    if not can_watch():
        yield
        return

    def check(_: int, frame: FrameType | None) -> None:
        stall = find_stall(limit, frame)
        # It is raised again and again, in case the model's own code catches it.
        signal.setitimer(signal.ITIMER_REAL, max(limit - idle_seconds(), 1))
        if stall:
            raise stall

    note_progress()
    handler = signal.signal(signal.SIGALRM, check)
    earlier = signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *earlier)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
