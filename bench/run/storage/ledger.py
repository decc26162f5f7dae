"""The ledger: one SQLite file that holds everything a run knows. See docs/run-format.md."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from zlib import crc32

import numpy as np

from bench.fits import Arrays, FinishedFit, Outcome, SearchKey, unpack
from bench.run.record import Record
from bench.run.storage import retention
from bench.run.storage.compact import Expanded
from bench.run.storage.faults import Damaged, sqlite_fault
from bench.run.storage.lock import LEASE, LOCK, check_lease, has_locks, holds_lease
from bench.run.storage.pages import PAGE
from bench.run.storage.schema import (
    FIT_COLUMNS,
    FORMAT_VERSION,
    PLACE,
    Row,
    arrays_are_intact,
    is_intact,
    migrate,
    put,
    real,
)
from cosgnn.errors import InputError

LEDGER = "ledger.sqlite"
TABLES = ("results", "copies", "fits", "curves", "bootstrap", "confusion", "mistakes", "studies")
"""The CSV files beside it that are made from it."""

_DERIVED = ("state", "failures", "failed_fits", "reached")
"""The keys that run.json adds to the record."""
_PREPROCESSING = ":preprocessing"
"""Its key in the column `others`, beside the names of validation sets."""
_AT_PLACE = " AND ".join(f"{name} = ?" for name in PLACE)
_IN_SEARCH = " AND ".join(f"{name} = ?" for name in SearchKey._fields)
_HEADER = b"SQLite format 3\0" + PAGE.to_bytes(2) + bytes([1, 1, 0, 64, 32, 32])


class Ledger:
    """The driver is the only writer. The journal is a rollback one, as WAL is unsafe on NFS.

    Whatever is read is checked against its checksum, and raises `Damaged` if that is wrong.
    """

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._db, self._path = connection, path

    @property
    def version(self) -> int:
        """0 until the first record is written."""
        return self._db.execute("PRAGMA user_version").fetchone()[0]

    def read_record(self) -> Record | None:
        """The run's description; None if its first driver died before storing one."""
        if not self.version:
            return None
        rows = self._rows("run", "the description of the run")
        if not (rows and (record := parse_record(rows[0][1]))):
            raise Damaged(self._path, "the description of the run is unreadable")
        return record

    def write_record(
        self,
        record: Record,
        datasets: Mapping[str, Arrays] | None = None,
        forget: Iterable[Outcome] = (),
        renames: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Store the description and data sets, and drop or rename fits, in one go.

        A ledger of an earlier format becomes one of today's.
        """
        archives = {name: retention.dataset_archive(a) for name, a in (datasets or {}).items()}
        with self._writing() as db:
            migrate(db, self.version)
            for old, new in renames:
                for row in self._rows("fits", "a fit", "method = ?", [old]):
                    put(db, "fits", (row[0], new, *row[2:-1]))
            put(db, "run", (1, json.dumps(record.stored())))
            for name, archive in archives.items():
                same = "SELECT 1 FROM datasets WHERE name = ? AND arrays = ?"
                if not db.execute(same, [name, archive]).fetchone():
                    put(db, "datasets", (name, archive))
            for outcome in forget:
                fit = f"SELECT id FROM fits WHERE {_AT_PLACE}"
                db.execute(f"DELETE FROM arrays WHERE fit = ({fit})", _place(outcome))
                db.execute(f"DELETE FROM fits WHERE {_AT_PLACE}", _place(outcome))

    def add(self, reports: Sequence[FinishedFit]) -> None:
        record = None
        with self._writing() as db:
            for _, outcome, arrays in reports:
                if len(arrays) > retention.LARGE:
                    rows = self._rows("fits", "a fit", _IN_SEARCH, outcome.search)
                    search, record = map(parse_outcome, rows), record or self.read_record()
                    assert record is not None
                    arrays = retention.fit_archive(arrays, outcome, search, record)
                fit = db.execute("INSERT INTO arrays VALUES (NULL, ?)", [arrays]).lastrowid
                put(db, "fits", (fit, *_row(outcome), crc32(arrays)), "INSERT")

    def restore(self, datasets: Iterable[Row], fits: Iterable[tuple[Row, bytes]]) -> None:
        """Take over the rows, without their checksums, that were saved from another ledger."""
        with self._writing() as db:
            for row in datasets:
                put(db, "datasets", row)
            for row, arrays in fits:
                db.execute("INSERT INTO arrays VALUES (?, ?)", [row[0], arrays])
                put(db, "fits", (*row, crc32(arrays)), "INSERT")

    def outcomes(self) -> dict[SearchKey, list[Outcome]]:
        found = defaultdict(list)
        for outcome in map(parse_outcome, self._rows("fits", "a fit")):
            found[outcome.search].append(outcome)
        return dict(found)

    def outcomes_after(self, last_id: int) -> dict[int, Outcome]:
        """By id, which rises in the order of arrival for as long as one sweep trains."""
        rows = self._rows("fits", "a fit", "id > ?", [last_id])
        return {row[0]: parse_outcome(row) for row in rows}

    def holds(self, outcome: Outcome) -> bool:
        """Whether this very fit is still in its place."""
        rows = self._rows("fits", "a fit", _AT_PLACE, _place(outcome))
        return any(_row(parse_outcome(row)) == _row(outcome) for row in rows)

    def fit_arrays(self, outcome: Outcome) -> Expanded:
        """A large fit lacks some of its predictions; see `retention`."""
        query = f"SELECT arrays, {self._arrays_checksum} FROM fits, arrays WHERE fit = id AND "
        row = self._db.execute(query + _AT_PLACE, _place(outcome)).fetchone()
        if not (row and arrays_are_intact(*row)):
            raise Damaged(self._path, f"the predictions of {_name(_place(outcome))} are unreadable")
        return Expanded(unpack(row[0]))

    def dataset_arrays(self, name: str) -> Arrays:
        if not (rows := self._rows("datasets", f"the labels of {name}", "name = ?", [name])):
            raise InputError(
                f"{self._path} was damaged, and has lost the labels and splits of {name}. "
                "Run a sweep that names that data set, to store them again."
            )
        return Expanded(unpack(rows[0][1]))

    def verify(self) -> None:
        """Read the whole file, and raise `Damaged` at the first fault."""
        if not (version := self.version):
            return
        with self._path.open("rb") as file:
            if file.read(len(_HEADER)) != _HEADER or file.seek(0, 2) % PAGE:
                raise Damaged(self._path, "its header or its length is wrong")
        with closing(sqlite3.connect(":memory:")) as model:
            migrate(model, 0, version)
            if not _layout(model) <= _layout(self._db):
                raise Damaged(self._path, "the definitions of its tables have changed")
        self.read_record()
        for row in self._db.execute("SELECT * FROM datasets"):
            if not is_intact("datasets", row, version):
                raise Damaged(self._path, f"the labels of {row[0]} fail their check")
        self._rows("fits", "a fit")
        columns = f"arrays, {self._arrays_checksum}, {', '.join(PLACE)}"
        for row in self._db.execute(f"SELECT {columns} FROM fits LEFT JOIN arrays ON fit = id"):
            if not arrays_are_intact(*row[:2]):
                raise Damaged(self._path, f"the predictions of {_name(row[2:])} are unreadable")
        if (verdict := self._db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise Damaged(self._path, verdict.splitlines()[-1])

    @property
    def _arrays_checksum(self) -> str:
        return "arrays_checksum" if self.version > 1 else "NULL"

    def _rows(self, table: str, subject: str, where: str = "1", values: Row = ()) -> list[Row]:
        # Fetched in one go: a reader holds up the writer only while its query runs.
        query = f"SELECT user_version, {table}.* FROM pragma_user_version, {table} WHERE {where}"
        rows: list[Row] = []
        for version, *row in self._db.execute(query, values).fetchall():
            if not is_intact(table, row, version):
                name = _name(row[1:7]) if table == "fits" and len(row) > 6 else subject
                raise Damaged(self._path, f"the check of {name} fails")
            rows.append(row)
        return rows

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        check_lease(self._path.parent)
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db
            check_lease(self._path.parent)


@contextmanager
def open_ledger(folder: Path, name: str = LEDGER, *, reading: bool = False) -> Iterator[Ledger]:
    """Open or create a folder's ledger. SQLite's errors leave as ones that name the remedy."""
    path, lock = folder / name, folder / LOCK
    mode = "mode=rw" if reading else "mode=rwc"  # Even a reader rolls back a killed write.
    if holds_lease(folder) and not reading:
        mode += "&vfs=unix-none"  # With `nolock`, SQLite still asks for a lock before a rollback.
    elif (folder / LEASE).exists() or not has_locks(lock if lock.exists() else path):
        # Without locks, a reader would take a write in progress for a killed one, and undo it.
        mode = "immutable=1"
    try:
        connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?{mode}",
            uri=True,
            timeout=300,
            isolation_level=None,
            check_same_thread=False,
        )
        with closing(connection):
            connection.text_factory = lambda text: text.decode(errors="replace")
            try:
                # A salvage needs to know the size of pages, and must not find deleted rows.
                connection.execute(f"PRAGMA page_size = {PAGE}")
                connection.execute("PRAGMA secure_delete = ON")
                _check_format(connection, path)
            except (UnicodeDecodeError, MemoryError):  # SQLite chokes on the text of a table.
                raise Damaged(path, "the definitions of its tables are unreadable") from None
            yield Ledger(connection, path)
    except sqlite3.DatabaseError as error:
        if not (fault := sqlite_fault(error, path)):
            raise
        raise fault from error


def parse_record(text: str | bytes) -> Record | None:
    """None unless the text describes searches, which in format 1 no checksum vouches for."""
    try:
        stored = {key: value for key, value in json.loads(text).items() if key not in _DERIVED}
        if (version := stored["format_version"]) <= FORMAT_VERSION:
            (record := Record.model_validate(stored)).searches({})
            return record
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    raise InputError(f"The run has format {version}, from a newer release. Upgrade cosgnn.")


def parse_outcome(row: Row) -> Outcome:
    fit = dict(zip(FIT_COLUMNS[5:], row[5:], strict=False))
    fit |= {name: json.loads(fit[name]) for name in ("config", "others")}
    fit |= {name: math.nan for name in ("score", "loss") if fit[name] is None}
    fit["preprocessing"] = fit["others"].pop(_PREPROCESSING, {})
    fit["scores"] = np.frombuffer(fit["scores"], dtype="<f8")
    return Outcome(search=SearchKey(*row[1:5]), **fit)


def _row(outcome: Outcome) -> Row:
    """The columns after `id`, in the types in which SQLite will give them back."""
    return (
        *_place(outcome),
        outcome.config_text,
        outcome.scores.astype("<f8").tobytes(),
        *map(real, (outcome.score, outcome.loss)),
        outcome.status,
        outcome.reason.encode(errors="replace").decode(),
        *map(int, (outcome.epoch, outcome.epochs)),
        *map(real, (outcome.train_seconds, outcome.inference_seconds)),
        int(outcome.parameters),
        json.dumps({**outcome.others, _PREPROCESSING: outcome.preprocessing}),
    )


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    # One query, since a driver may be writing its first record.
    query = "SELECT user_version, name FROM pragma_user_version LEFT JOIN sqlite_master"
    versions, tables = zip(*db.execute(query).fetchall(), strict=True)
    version, ours = versions[0], {"run", "fits"} <= set(tables)
    if not version and not any(tables):
        if path.name == LEDGER and has_tables(path.parent):
            raise Damaged(path, "it is empty")
    elif not version and not ours:
        raise InputError(f"{path} is not a cosgnn ledger. Choose another folder.")
    elif version < 1 or (version > FORMAT_VERSION and _is_one_bit_off(db, version)):
        raise Damaged(path, "the number of its format is wrong")
    elif version > FORMAT_VERSION:
        raise InputError(
            f"{path.parent} has run format {version}, and this cosgnn reads up to "
            f"{FORMAT_VERSION}. Upgrade cosgnn."
        )


def _is_one_bit_off(db: sqlite3.Connection, version: int) -> bool:
    """A newer release would also have stated its format in the record."""
    with suppress(sqlite3.DatabaseError, ValueError, LookupError, TypeError):
        stated = json.loads(db.execute("SELECT record FROM run").fetchone()[0])["format_version"]
        return stated <= FORMAT_VERSION and (version ^ stated).bit_count() == 1
    return False


def has_tables(folder: Path) -> bool:
    """Whether a sweep has written there, which it does only once its ledger has a record."""
    return any((folder / name).exists() for name in ("results.csv", "fits.csv", "run.json"))


def _layout(db: sqlite3.Connection) -> set[Row]:
    rows = db.execute("SELECT type, name, tbl_name, sql FROM sqlite_master")
    return {(*row[:3], str(row[3]).replace(" ", "")) for row in rows}


def _name(place: Row) -> str:
    key = SearchKey(*place[:4])
    return f"fit {place[4]} ({key.label} on {key.dataset}, fold {key.fold})"


def _place(outcome: Outcome) -> tuple[str | int, ...]:
    return (*outcome.search, outcome.number, outcome.repeat)
