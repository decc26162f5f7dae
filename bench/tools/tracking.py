"""`--track`: each tracker follows the ledger from a process of its own.

So a tracker that is slow, down or broken holds up no fit, and the driver never imports one.
"""

import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.display import Observer
from bench.errors import SweepError
from bench.execution.child import child_process
from bench.tools.follower import step_in_child
from bench.tools.tracker import check_installed
from cosgnn.errors import InputError
from search_spaces.study import Study

LOOK_SECONDS, RETRY_SECONDS = 1.0, 15.0
LAST_SECONDS = 3.0
"""What the trackers get to catch up after Ctrl-C."""


class _Process(threading.Thread):
    """Has one follower take steps until it has caught up with a sweep that has ended."""

    def __init__(self, tool: str, folder: Path) -> None:
        super().__init__(daemon=True)
        self.tool, self._folder = tool, folder.absolute()
        self.ending = threading.Event()
        self.left = 0
        self.fault: BaseException | None = None
        self._pool = child_process()
        self.opened = self._pool.submit(step_in_child, tool, self._folder, None)

    def run(self) -> None:
        was_ending = False
        while True:
            ending = self.ending.is_set()
            try:
                # Without file locks, a look during the sweep may have passed over some fits.
                anew = ending and not was_ending
                self.left = self._pool.submit(step_in_child, self.tool, self._folder, anew).result()
                self.fault = None
            except (SweepError, RuntimeError, CancelledError) as error:
                self.fault = error
            if self.fault or not self.left:
                if ending:
                    return
                self.ending.wait(RETRY_SECONDS if self.fault else LOOK_SECONDS)
            was_ending = ending

    def close(self) -> None:
        self.ending.set()
        self._pool.shutdown(kill_workers=True)


class Tracking:
    def __init__(self, processes: list[_Process], observer: Observer, deadline: float) -> None:
        self._processes, self._observer, self._deadline = processes, observer, deadline

    def in_time_left(self, study: Study) -> Study:
        """The study, with what reaching the trackers has left of its time limit."""
        if not (study.time_limit and self._processes):
            return study
        return study.model_copy(update={"time_limit": max(self._deadline - time.monotonic(), 0.1)})

    def start(self) -> None:
        """Only once the driver has stored its study, as that may rename and drop fits."""
        for process in self._processes:
            if process.ident is None:
                process.start()

    def finish(self, seconds: float = math.inf) -> list[str]:
        """Wait for the trackers to catch up, and return a note for each that has not."""
        deadline, notes = min(self._deadline - 1, time.monotonic() + seconds), []
        for process in self._processes:
            process.ending.set()
        self.start()
        for process in self._processes:
            while process.is_alive() and time.monotonic() < deadline:
                left = f": {process.left:,} to go" if process.left else ""
                self._observer.preparing(f"Recording fits in {process.tool}{left}", 0, 0)
                process.join(0.2)
            if process.is_alive() or process.fault:
                cause = f" ({process.fault})" if process.fault else ""
                notes.append(
                    f"{process.tool} lacks some of the run's fits{cause}. "
                    "The same command records them, and trains nothing again."
                )
        return notes


def check_tracking(study: Study) -> None:
    if study.track and study.measure != "scores":
        raise InputError(f"A study of {study.measure} has no fits to record. Leave --track out.")
    check_installed(study.track)


@contextmanager
def tracked(study: Study, folder: Path, observer: Observer) -> Iterator[Tracking]:
    """Reach the study's trackers, and have them follow the run once its training begins."""
    deadline = time.monotonic() + (study.time_limit or math.inf)
    with ExitStack() as stack:
        processes = []
        for tool in study.track:
            processes.append(_Process(tool, folder))
            stack.callback(processes[-1].close)
        for process in processes:
            try:
                process.opened.result()
            except (SweepError, BrokenExecutor) as error:
                raise InputError(
                    f"Cannot record fits in {process.tool} ({error}). "
                    "Mend that, or leave --track out: a later sweep with it catches up."
                ) from None
        tracking = Tracking(processes, observer, deadline)
        observer.on_training.append(tracking.start)
        yield tracking
