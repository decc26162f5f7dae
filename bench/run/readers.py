"""Read a run, finished or not, without disturbing its driver."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bench.errors import SweepError
from bench.fits import Arrays
from bench.run.entries import Entry, find_entries
from bench.run.folder import check_ledger, is_run, lost_ledger
from bench.run.reached import Shown, show
from bench.run.record import Record
from bench.run.storage.faults import Damaged
from bench.run.storage.ledger import LEDGER, Ledger, open_ledger
from bench.run.storage.lock import LEASE, has_driver
from bench.run.storage.salvage import surviving_record
from bench.search.search import Search
from cosgnn.errors import InputError, suggest

_ATTEMPTS = 5


@dataclass(frozen=True)
class OpenRun:
    ledger: Ledger
    record: Record
    searches: list[Search]
    _datasets: dict[str, Arrays] = field(default_factory=dict, init=False)

    def dataset(self, name: str) -> Arrays:
        """A data set's labels and splits, decoded once."""
        if name not in self._datasets:
            self._datasets[name] = dict(self.ledger.dataset_arrays(name))
        return self._datasets[name]

    @cached_property
    def shown(self) -> Shown:
        return show(self.record, self.searches)

    @cached_property
    def entries(self) -> list[Entry]:
        return find_entries(self.ledger, self.record, self.shown)

    @property
    def methods(self) -> list[str]:
        return [*self.record.methods, *self.record.ensembles]

    def check_names(self, method: str, dataset: str) -> None:
        check_names(self.record, method, dataset)

    def find_search(self, method: str, dataset: str, fold: int, variant: str = "") -> Search:
        self.check_names(method, dataset)
        if method not in self.record.methods:
            raise InputError(f"{method} has no search or fits of its own. Name one of its members.")
        if variant not in (variants := self.record.methods[method].variants):
            choices = ", ".join(map(repr, variants))
            raise InputError(f"{method} has no variant {variant!r}. Choose from: {choices}.")
        for search in self.searches:
            if search.key == (method, variant, dataset, fold):
                return search
        last = self.record.datasets[dataset].folds - 1
        if 0 <= fold <= last:
            raise InputError(f"{method} does not run on {dataset}; `cosgnn status` says why.")
        raise InputError(f"{dataset} has folds 0 to {last}, not {fold}.")


def check_names(record: Record, method: str, dataset: str) -> None:
    methods = [*record.methods, *record.ensembles]
    names = {"methods": (method, methods), "datasets": (dataset, [*record.datasets])}
    for kind, (name, known) in names.items():
        if name not in known:
            raise InputError(f"{name!r} is not among the run's {kind}. {suggest(name, known)}")


@contextmanager
def open_run(folder: str | Path) -> Iterator[OpenRun]:
    """Raises `Damaged` if any part of the ledger is."""
    path = Path(folder).expanduser()
    try:
        with ExitStack() as stack:
            yield _first_sound_read(path, stack)
    except Damaged as damage:
        if not _may_be_mid_write(path):
            raise
        raise SweepError(
            f"{damage.path} is in the middle of a write, and its file system has no locks to wait "
            f"on. Try again, or if its sweep was killed, run `cosgnn sweep --out {folder}`."
        ) from damage


def _first_sound_read(folder: Path, stack: ExitStack) -> OpenRun:
    for _ in range(_ATTEMPTS - 1):
        try:
            return stack.enter_context(_read(folder))
        except Damaged:
            if not (_may_be_mid_write(folder) and has_driver(folder)):
                raise
            time.sleep(0.2)
    return stack.enter_context(_read(folder))


@contextmanager
def _read(folder: Path) -> Iterator[OpenRun]:
    check_ledger(folder)
    missing = InputError(f"{folder} holds no run yet. Give the --out folder of a sweep.")
    if not is_run(folder):
        raise missing
    with open_ledger(folder, reading=True) as ledger:
        if (record := ledger.read_record()) is None:
            raise missing
        yield OpenRun(ledger, record, record.searches(ledger.outcomes()))


def _may_be_mid_write(folder: Path) -> bool:
    """Only a driver without locks has a lease, and only then can a reader see half a write."""
    journal = folder / f"{LEDGER}-journal"
    return (folder / LEASE).exists() and (has_driver(folder) or journal.exists())


def read_record(folder: Path) -> Record | None:
    """The record that a sweep would go on from, also if it has to salvage the ledger first."""
    if is_run(folder):
        try:
            with open_ledger(folder, reading=True) as ledger:
                return ledger.read_record()
        except Damaged:
            return surviving_record(folder)
    return surviving_record(folder) if lost_ledger(folder) else None
