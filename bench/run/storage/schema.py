"""The ledger's tables, and the checksums of their rows. See docs/run-format.md."""

import io
import json
import sqlite3
import zipfile
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from bench.fits import SearchKey

FORMAT_VERSION = 2

Row = Sequence[Any]

PLACE = (*SearchKey._fields, "number", "repeat")
FIT_COLUMNS = (
    *("id", *PLACE, "config", "scores", "score", "loss", "status", "reason", "epoch", "epochs"),
    *("train_seconds", "inference_seconds", "parameters", "others"),
)
"""Those of format 1, in their order. `arrays_checksum` and `checksum` follow."""
_FIT_KINDS = (int, *[str] * 3, *[int] * 3, str, bytes, float, float, str, str, int, int)
KINDS: dict[str, tuple[type, ...]] = {
    "run": (int, str),
    "datasets": (str, bytes),
    "fits": (*_FIT_KINDS, float, float, int, str),
}
"""The type of each column that format 1 has."""

# A ledger's own text is compared with this, so not even a space may change.
_FORMAT_1 = (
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
)


def migrate(db: sqlite3.Connection, version: int, target: int = FORMAT_VERSION) -> None:
    """Bring a ledger to the target format, within the caller's transaction. A new one has 0."""
    if version < 1 <= target:
        for statement in _FORMAT_1:
            db.execute(statement)
    if version < 2 <= target:
        _add_checksums(db)
    if version < target:
        db.execute(f"PRAGMA user_version = {target}")


def _add_checksums(db: sqlite3.Connection) -> None:
    # The checksum of a fit's arrays is in `fits`, so that the large rows need no rewriting.
    db.execute("ALTER TABLE fits ADD COLUMN arrays_checksum INTEGER")
    db.create_function("crc32", 1, crc32)
    db.execute(
        "UPDATE fits SET arrays_checksum = (SELECT crc32(arrays) FROM arrays WHERE fit = id)"
    )
    for table in KINDS:
        rows = db.execute(f"SELECT rowid, * FROM {table}")
        sums = [(checksum(row[1:]), row[0]) for row in rows]
        db.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
        db.executemany(f"UPDATE {table} SET checksum = ? WHERE rowid = ?", sums)


def put(db: sqlite3.Connection, table: str, row: Row, verb: str = "REPLACE") -> None:
    """Write a row and its checksum."""
    marks = ", ".join("?" * (len(row) + 1))
    db.execute(f"{verb} INTO {table} VALUES ({marks})", [*row, checksum(row)])


def checksum(row: Row) -> int:
    """The CRC-32 of the values as a JSON list, in which a blob stands as its own CRC-32."""
    return crc32(json.dumps(row, default=crc32).encode())


def real(value: float) -> float | None:
    """A number as SQLite will give it back, which keeps neither NaN nor the sign of zero."""
    return None if value != value else float(value) + 0.0


def is_intact(table: str, row: Row, version: int) -> bool:
    """Format 1 has no checksums, so there a row can only be seen to be well formed."""
    if version > 1:
        return len(row) > len(KINDS[table]) and checksum(row[:-1]) == row[-1]
    kinds = KINDS[table]
    if len(row) != len(kinds) or not all(
        type(value) is kind or (value is None and kind is float)
        for value, kind in zip(row, kinds, strict=True)
    ):
        return False
    if table == "datasets":
        return _is_archive(row[1])
    if table == "run":
        return _is_object(row[1])
    fit = dict(zip(FIT_COLUMNS, row, strict=True))
    texts = (fit["config"], fit["others"])
    return all(map(_is_object, texts)) and len(fit["scores"]) == 8 * fit["epochs"]


def arrays_are_intact(arrays: object, expected: int | None) -> bool:
    """In format 1 nothing is expected, and the archive's own checksums serve."""
    if not isinstance(arrays, bytes):
        return False
    return _is_archive(arrays) if expected is None else crc32(arrays) == expected


def _is_object(text: str) -> bool:
    try:
        return text.isascii() and isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _is_archive(content: bytes) -> bool:
    try:
        return zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    except Exception:  # zipfile has many ways to fail on damage.
        return False
