"""The ledger: one SQLite file that holds everything a run knows. See docs/run-format.md."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bench.errors import SweepError
from bench.fits import Arrays, Outcome, Report, SearchKey, pack, unpack
from cosgnn.errors import InputError

FORMAT_VERSION = 1
LEDGER = "ledger.sqlite"

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS run (id INTEGER PRIMARY KEY CHECK (id = 1), record TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS datasets (name TEXT PRIMARY KEY, arrays BLOB NOT NULL)",
    """CREATE TABLE IF NOT EXISTS fits (
        id INTEGER PRIMARY KEY,
        method TEXT NOT NULL, variant TEXT NOT NULL, dataset TEXT NOT NULL, fold INTEGER NOT NULL,
        number INTEGER NOT NULL, repeat INTEGER NOT NULL,
        config TEXT NOT NULL, scores BLOB NOT NULL, score REAL, loss REAL,
        status TEXT NOT NULL, reason TEXT NOT NULL, epoch INTEGER, epochs INTEGER,
        train_seconds REAL, inference_seconds REAL, parameters INTEGER, others TEXT NOT NULL,
        UNIQUE (method, variant, dataset, fold, number, repeat))""",
    "CREATE TABLE IF NOT EXISTS arrays (fit INTEGER PRIMARY KEY, arrays BLOB NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_PLAIN = ("status", "reason", "epoch", "epochs", "train_seconds", "inference_seconds", "parameters")
_PLACE = (*SearchKey._fields, "number", "repeat")
_COLUMNS = (*_PLACE, "config", "others", "scores", "score", "loss", *_PLAIN)
_FIT_ID = "SELECT id FROM fits WHERE " + " AND ".join(f"{name} = ?" for name in _PLACE)


class Ledger:
    """The driver is the only writer. The journal is a rollback one, as WAL is unsafe on NFS."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def read_record(self) -> dict[str, Any] | None:
        """The run's description; None if its first driver died before storing one."""
        if not self._db.execute("PRAGMA user_version").fetchone()[0]:
            return None
        record = json.loads(self._db.execute("SELECT record FROM run").fetchone()[0])
        record["study"].setdefault("precision", "tf32")  # Runs without the key had no other.
        for about in record["datasets"].values():
            about.setdefault("version", 1)
        return record

    def write_record(
        self,
        record: Mapping[str, Any],
        datasets: Mapping[str, Arrays] | None = None,
        forget: Iterable[Outcome] = (),
        renames: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Store the description and data sets, and drop or rename fits, in one go."""
        with self._transaction():
            for statement in _SCHEMA:
                self._db.execute(statement)
            for old, new in renames:
                self._db.execute("UPDATE fits SET method = ? WHERE method = ?", [new, old])
            self._db.execute("REPLACE INTO run VALUES (1, ?)", [json.dumps(record)])
            for name, arrays in (datasets or {}).items():
                self._db.execute("REPLACE INTO datasets VALUES (?, ?)", [name, pack(arrays)])
            for outcome in forget:
                self._db.execute(f"DELETE FROM arrays WHERE fit = ({_FIT_ID})", _place(outcome))
                self._db.execute(f"DELETE FROM fits WHERE id = ({_FIT_ID})", _place(outcome))

    def add(self, reports: Sequence[Report]) -> None:
        insert = (
            f"INSERT INTO fits ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
        )
        with self._transaction():
            for _, outcome, arrays in reports:
                row = (
                    *_place(outcome),
                    json.dumps(outcome.config, sort_keys=True),
                    json.dumps(outcome.others),
                    outcome.scores.astype("<f8").tobytes(),
                    outcome.score,
                    outcome.loss,
                    *(getattr(outcome, name) for name in _PLAIN),
                )
                fit = self._db.execute(insert, row).lastrowid
                self._db.execute("INSERT INTO arrays VALUES (?, ?)", [fit, arrays])

    def outcomes(self) -> dict[SearchKey, list[Outcome]]:
        # Fetched in one go: a reader holds up the writer only while its query runs.
        rows = self._db.execute(f"SELECT {', '.join(_COLUMNS)} FROM fits").fetchall()
        found = defaultdict(list)
        for row in rows:
            key = SearchKey(*row[:4])
            number, repeat, config, others, scores, score, loss, *plain = row[4:]
            found[key].append(
                Outcome(
                    search=key,
                    number=number,
                    repeat=repeat,
                    config=json.loads(config),
                    others=json.loads(others),
                    scores=np.frombuffer(scores, dtype="<f8"),
                    score=math.nan if score is None else score,
                    loss=math.nan if loss is None else loss,
                    **dict(zip(_PLAIN, plain, strict=True)),
                )
            )
        return dict(found)

    def fit_arrays(self, outcome: Outcome) -> Arrays:
        query = f"SELECT arrays FROM arrays WHERE fit = ({_FIT_ID})"
        return unpack(self._db.execute(query, _place(outcome)).fetchone()[0])

    def dataset_arrays(self, name: str) -> Arrays:
        row = self._db.execute("SELECT arrays FROM datasets WHERE name = ?", [name]).fetchone()
        return unpack(row[0])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """Open or create a folder's ledger. SQLite's errors leave as ones that name the remedy."""
    path = folder / LEDGER
    try:
        connection = sqlite3.connect(
            path, timeout=300, isolation_level=None, check_same_thread=False
        )
        with closing(connection):
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{folder} has run format {version}, and this cosgnn reads up to "
                    f"{FORMAT_VERSION}. Upgrade cosgnn."
                )
            if not version and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise InputError(f"{path} is not a cosgnn ledger. Choose another folder.")
            yield Ledger(connection)
    except sqlite3.OperationalError as error:
        raise SweepError(
            f"Cannot use {path}: {error}. Recorded fits are kept. Free some space, or move the "
            "folder to a writable disk, and run the same command again."
        ) from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise
        raise InputError(
            f"{path} is damaged ({error}). Restore it from a copy, or use another folder."
        ) from error


def _place(outcome: Outcome) -> tuple[str | int, ...]:
    return (*outcome.search, outcome.number, outcome.repeat)
