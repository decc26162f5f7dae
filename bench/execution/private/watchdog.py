"""Stop a sweep whose private Ray cannot start workers, for which Ray would wait for ever."""

import _thread
import ctypes
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from bench.errors import SweepError

if TYPE_CHECKING:
    from bench.execution.private.ray_internals import Logs

CRASHING_SECONDS = 45
"""The raylet tries a worker again each minute, so one crash is forgiven and a second is not."""
HANGING_SECONDS = 600
"""On a cold network file system, a healthy worker may need minutes for its imports."""


class Health:
    def __init__(self, servers: Mapping[str, subprocess.Popen[bytes]], logs: "Logs") -> None:
        self._servers, self._logs = servers, logs
        self._connected = self._overdue = 0
        self._failing_since: float | None = None

    def fault(self, now: float) -> str | None:
        """Why no worker will come any more, if that is so."""
        for name, server in self._servers.items():
            if (code := server.poll()) is not None:
                return _explain(f"Ray's {name} ended with code {code}.", self._logs.errors(name))
        if self._never_started() or self._keeps_failing(now):
            return _explain("Ray's workers fail to start.", self._logs.start_errors())
        return None

    def _never_started(self) -> bool:
        """Whether the very first workers have all ended with a complaint, before connecting."""
        if self._connected:
            return False
        ended = self._logs.first_workers_ended()
        self._connected = self._logs.connected_workers()
        return ended and not self._connected and bool(self._logs.start_errors())

    def _keeps_failing(self, now: float) -> bool:
        ended = self._logs.overdue_workers()[self._overdue :]
        if not ended:
            return False
        self._overdue += len(ended)
        connected = self._logs.connected_workers()
        if self._failing_since is None or connected > self._connected:
            self._connected, self._failing_since = connected, now
        return now - self._failing_since >= (CRASHING_SECONDS if all(ended) else HANGING_SECONDS)


@contextmanager
def watchdog(servers: Mapping[str, subprocess.Popen[bytes]], logs: "Logs") -> Iterator[None]:
    """On a fault, interrupt the block as Ctrl-C would, and then raise SweepError with the cause."""
    health, over, caller = Health(servers, logs), threading.Event(), threading.current_thread()
    fault = None

    def watch() -> None:
        nonlocal fault
        while not fault and not over.wait(1):
            with suppress(OSError):
                fault = health.fault(time.monotonic())
        if not over.is_set():
            _interrupt(caller)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        try:
            yield
        finally:
            over.set()
            thread.join()
    except (Exception, KeyboardInterrupt):
        if fault:
            raise SweepError(fault) from None
        raise


def last_lines(text: str) -> str:
    """The end of a log, without the frames of a native stack trace."""
    lines = [line for line in text.splitlines() if line.strip() and " [0x" not in line]
    return "\n".join(f"  {line[:400]}" for line in lines[-12:])


def _explain(fault: str, log: str) -> str:
    advice = "Finished fits are kept. Run the same command again, or pass --serial."
    return "\n".join(filter(None, [fault, last_lines(log), advice]))


def _interrupt(thread: threading.Thread) -> None:
    # A shell's background job ignores SIGINT, and then `interrupt_main` would do nothing.
    if thread is threading.main_thread() and callable(signal.getsignal(signal.SIGINT)):
        _thread.interrupt_main()
    else:
        error = ctypes.py_object(KeyboardInterrupt)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), error)
