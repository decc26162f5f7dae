"""A worker in a process of its own, without Ray."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bench.data.training_data import TrainingData
from bench.execution.worker import Worker
from bench.fits import FinishedFit, Fit
from bench.methods.trainer import Setup


def child_process() -> Any:
    """A pool of one process, which ends with this one. End it by `shutdown(kill_workers=True)`."""
    # Unlike the standard library's, this pool does not run the user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, initializer=_attach, initargs=(os.getpid(),))


class ChildWorker:
    """Offers what `Worker` does. If its process dies, a call raises `BrokenExecutor`."""

    def __init__(self, setup: Setup, data: Mapping[str, TrainingData]) -> None:
        self._pool = child_process()
        self._opened = self._pool.submit(_open, setup, dict(data))

    def run_watched(self, fits: Sequence[Fit]) -> Iterator[FinishedFit]:
        self._pool.submit(_begin, fits).result()
        while report := self._pool.submit(_next_report).result():
            yield report

    def describe(self) -> dict[str, Any]:
        self._opened.result()
        return self._pool.submit(_describe).result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


_in_child: dict[str, Any] = {}


def _attach(driver: int) -> None:
    from joblib.externals.loky import process_executor

    # The pool would take a process that has grown for one that leaks, and replace it in mid-bundle.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver to handle.
    threading.Thread(target=_end_with, args=(driver,), daemon=True).start()


def _open(setup: Setup, data: Mapping[str, TrainingData]) -> None:
    _in_child["worker"] = Worker(setup, data.__getitem__)


def _end_with(driver: int) -> None:
    """A driver that was killed must not leave a process on the GPU."""
    while os.getppid() == driver:
        time.sleep(0.5)
    os._exit(1)


def _describe() -> dict[str, Any]:
    return _in_child["worker"].describe()


def _begin(fits: Sequence[Fit]) -> None:
    _in_child["reports"] = _in_child["worker"].run_watched(fits)


def _next_report() -> FinishedFit | None:
    return next(_in_child["reports"], None)
