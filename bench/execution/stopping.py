"""Ctrl-C, SIGTERM and the time limit, as one request to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self


class TimeUp(KeyboardInterrupt):
    """Like Ctrl-C, it passes through code that catches a fit's own errors."""


class Stop:
    """Raises KeyboardInterrupt or TimeUp in the main thread, or holds it back for `check`."""

    def __init__(self, seconds: float | None) -> None:
        self.request: KeyboardInterrupt | None = None
        self._held = False
        self._main = threading.current_thread() is threading.main_thread()
        self._handlers: dict[int, Any] = {}
        self._timer = None if seconds is None else threading.Timer(seconds, self._expire)

    def __enter__(self) -> Self:
        self.listen()
        if self._timer:
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()
        for number, handler in self._handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def listen(self) -> None:
        """Take over the signals; again after starting Ray, which takes SIGTERM for itself."""
        for number in (signal.SIGINT, signal.SIGTERM) if self._main else ():
            self._handlers.setdefault(number, signal.signal(number, self._handle))

    def finish(self) -> None:
        """The work is over, so let the winding up run to its end."""
        self._held = True
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def check(self) -> None:
        if self.request:
            raise self.request

    @contextmanager
    def held(self) -> Iterator[None]:
        """Let the block finish, or wind down by watching `request`. A second Ctrl-C breaks in."""
        self._held = True
        try:
            yield
        finally:
            self._held = False

    def _expire(self) -> None:
        self.request = self.request or TimeUp()
        if self._main and not self._held:
            if hasattr(signal, "pthread_kill"):  # Unlike the other, it also ends a wait.
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
            else:
                signal.raise_signal(signal.SIGTERM)

    def _handle(self, number: int, _: object) -> None:
        insistent = self.request is not None and number == signal.SIGINT
        if insistent or not self.request:
            self.request = KeyboardInterrupt()
        if insistent or not self._held:
            raise self.request


def working_seconds(limit: float | None) -> float | None:
    """The part of a time limit that is spent on training; the rest is for tables and the report."""
    if limit is None:
        return None
    return limit - min(max(0.05 * limit, 10), 120, limit / 4)
