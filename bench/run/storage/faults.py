"""What went wrong with a run's files, with the remedy."""

import errno
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from bench.errors import SweepError
from cosgnn.errors import InputError

_AGAIN = "run the same command again"
_FULL = f"The disk is full. Free some space, and {_AGAIN}."
_READ_ONLY = f"Make the folder writable, or copy it to a disk that is, and {_AGAIN}."
_OTHER = f"Check the disk and your quota on it, and {_AGAIN}."


class Damaged(InputError):
    """The ledger is not as it was written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return (
            f"{self.path} is damaged: {self.cause}. Restore it from a copy, or run "
            f"`cosgnn sweep --out {self.path.parent}`, which keeps what is intact and trains the "
            "rest again."
        )


def remedy(error: OSError) -> str:
    """What to do about a failed write, as a sentence or two."""
    if error.errno == errno.EDQUOT:
        return f"Your quota is used up. Free some space, and {_AGAIN}."
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return _READ_ONLY
    return _FULL if error.errno == errno.ENOSPC else _OTHER


def sqlite_fault(error: sqlite3.DatabaseError, path: Path) -> Exception | None:
    """The error as the user should see it; None if it is a bug of ours."""
    name = getattr(error, "sqlite_errorname", "")
    # Our statements are fixed, so a plain error means that a table is not as it should be.
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_TOOBIG", "SQLITE_ERROR")):
        return Damaged(path, str(error))
    if not isinstance(error, sqlite3.OperationalError):
        return None
    if name.startswith("SQLITE_BUSY") or name.endswith("LOCK"):
        advice = (
            "Another program holds it, or the file system's locks have failed. "
            f"Close that program or move the folder, and {_AGAIN}."
        )
    elif name == "SQLITE_FULL" or _is_full(path.parent):
        advice = _FULL
    else:
        advice = _READ_ONLY if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")) else _OTHER
    return SweepError(f"Cannot use {path}: {error} ({name}). Recorded fits are kept. {advice}")


def _is_full(folder: Path) -> bool:
    """SQLite calls it an I/O error if the disk is found full only on syncing."""
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        return usage.total > 0 == usage.free
    return False
