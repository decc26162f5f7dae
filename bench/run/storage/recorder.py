"""Write reports to the ledger in the background, so that no worker waits for a slow disk."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from bench.fits import FinishedFit
from bench.run.storage.ledger import Ledger

MAX_BACKLOG = 2048
MAX_BACKLOG_BYTES = 2**27


class Recorder:
    """Commits in arrival order, so whenever the driver dies, the ledger holds a valid past."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._backlog: deque[FinishedFit] = deque()
        self._writer = ThreadPoolExecutor(1)
        self._latest: Future[None] | None = None
        self._error: Exception | None = None
        self._rested = 0.0
        self._added_bytes = self._written_bytes = 0

    def add(self, reports: Sequence[FinishedFit]) -> None:
        self._backlog.extend(reports)
        self._added_bytes += sum(len(report.arrays) for report in reports)
        self._latest = self._writer.submit(self._commit)
        heavy = self._added_bytes - self._written_bytes > MAX_BACKLOG_BYTES
        if self._error or heavy or len(self._backlog) > MAX_BACKLOG:
            self.wait()

    def wait(self) -> None:
        """Return once all is on disk and the ledger is free for the caller, or raise why not."""
        if self._latest:
            self._latest.result()
        if self._error:
            raise self._error

    def close(self) -> None:
        self._writer.shutdown()

    def _commit(self) -> None:
        if self._error or not self._backlog:
            return
        # Resting as long as the last commit took lets readers in, such as `cosgnn status`.
        time.sleep(max(0, self._rested - time.monotonic()))
        start = time.monotonic()
        reports = [self._backlog.popleft() for _ in range(len(self._backlog))]
        try:
            self._ledger.add(reports)
            self._written_bytes += sum(len(report.arrays) for report in reports)
        except Exception as error:
            self._error = error
        self._rested = time.monotonic() + min(time.monotonic() - start, 0.5)
