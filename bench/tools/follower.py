"""Keeps a tracker equal to a run's ledger. Each knows what it holds, so no third list can err."""

import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from bench.errors import SweepError
from bench.run.storage.ledger import Ledger, open_ledger
from bench.run.storage.lock import hold
from bench.tools.tracker import TRACKERS, TrackedFit, Tracker
from cosgnn.errors import summary

STEP_SECONDS = 0.5


class Follower:
    def __init__(self, name: str, run: Path) -> None:
        self._run, self._folder = run, run / name
        self._tracker: Tracker = resolve_name(TRACKERS[name])(self._folder)
        self._lock: ExitStack | None = None
        self._held: set[str] | None = None
        self._waiting: deque[TrackedFit] = deque()
        self._last_id = 0

    def step(self, from_start: bool = False) -> int:
        """Record some of the fits that the tracker lacks, and return how many are left."""
        held, self._held = self._held, None  # After an error, only the tracker knows what it has.
        if not self._lock:
            self._folder.mkdir(exist_ok=True)
            with ExitStack() as stack:
                stack.enter_context(hold(self._folder))
                self._lock = stack.pop_all()
        if held is None:
            held, from_start = self._tracker.keys(), True
        with open_ledger(self._run, reading=True) as ledger:
            self._look(ledger, held, from_start)
            end = time.monotonic() + STEP_SECONDS
            while self._waiting and time.monotonic() < end:
                fit = self._waiting.popleft()
                arrays = ledger.fit_arrays(fit.outcome)
                names = (name for name in arrays if name.startswith("curves/"))
                self._tracker.add(fit, {n.partition("/")[2]: arrays[n].tolist() for n in names})
                held.add(fit.key)
        self._held = held
        return len(self._waiting)

    def _look(self, ledger: Ledger, held: set[str], from_start: bool) -> None:
        if not (outcomes := ledger.outcomes_after(0 if from_start else self._last_id)):
            return
        self._last_id, record = max(outcomes), ledger.read_record()
        assert record is not None
        fits = [TrackedFit(outcome, record) for outcome in outcomes.values()]
        if from_start:
            self._waiting.clear()
            # These were dropped by --retry-failed. Other searches may be a copy's of the folder.
            searches = {fit.key.partition("-")[0] for fit in fits}
            for key in held - {fit.key for fit in fits}:
                if key.partition("-")[0] in searches:
                    self._tracker.remove(key)
                    held.remove(key)
        self._waiting.extend(fit for fit in fits if fit.key not in held)


_in_child: dict[str, Follower] = {}


def step_in_child(name: str, run: Path, from_start: bool | None) -> int:
    """Take a step in the follower's own process, or with None only reach the tracker."""
    try:
        if name not in _in_child:
            _in_child[name] = Follower(name, run)
        return 0 if from_start is None else _in_child[name].step(from_start)
    except Exception as error:  # The driver would have to import the tool to unpickle its errors.
        raise SweepError(summary(error)) from None
