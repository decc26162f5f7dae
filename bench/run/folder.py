"""Who may write to a run folder, and whether its ledger is sound."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bench.errors import SweepError
from bench.run.destination import check_lasting
from bench.run.storage.faults import Damaged, remedy
from bench.run.storage.ledger import LEDGER, open_ledger
from bench.run.storage.lock import LEASE, LOCK, Taken, has_driver, hold
from bench.run.storage.salvage import published_record, salvage
from cosgnn.errors import InputError

__all__ = ["check_ledger", "check_usable", "claim", "has_driver", "is_run", "lost_ledger"]


def is_run(folder: Path) -> bool:
    return (folder / LEDGER).is_file()


def lost_ledger(folder: Path) -> bool:
    """Whether the folder has a sweep's run.json, but no ledger."""
    return not is_run(folder) and published_record(folder) is not None


def check_usable(folder: Path) -> None:
    """Refuse anything but a run, an empty folder or a new path, in a place that lasts."""
    check_lasting(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a new or empty folder.")
    ignored = (LOCK, LEASE, ".DS_Store")
    if folder.is_dir() and not is_run(folder) and not lost_ledger(folder):
        others = sorted(path.name for path in folder.iterdir() if path.name not in ignored)
        if others:
            raise InputError(
                f"{folder} is not a run, and holds other files such as {others[0]}. "
                "Give --out a new or empty folder."
            )


def check_ledger(folder: Path, reading: bool = True) -> None:
    """Raise `Damaged` unless the whole ledger is as it was written, or the folder has no run."""
    if lost_ledger(folder):
        raise Damaged(folder / LEDGER, "it is missing")
    # A live driver has checked it, and would have to wait for this reader.
    if is_run(folder) and not (reading and has_driver(folder)):
        with open_ledger(folder, reading=reading) as ledger:
            ledger.verify()


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the folder's only driver, and salvage its ledger, with a warning, if that is damaged.

    If no ledger is written, the folder is left as it was found.
    """
    check_usable(folder)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    with ExitStack() as stack:
        stack.callback(_remove_empty, created)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(hold(folder))
        except Taken:
            raise InputError(
                f"Another sweep is running in {folder}. Wait for it, stop it, or use another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {folder}: {error.strerror}. Use another --out."
            ) from None
        try:
            _repair(folder)
            yield
        finally:
            if not is_run(folder):
                with suppress(OSError):
                    (folder / LOCK).unlink(missing_ok=True)


def _repair(folder: Path) -> None:
    try:
        check_ledger(folder, reading=False)
    except Damaged as damage:
        try:
            message = salvage(folder, damage)
        except OSError as error:
            raise SweepError(
                f"{damage.path} is damaged, and cannot be salvaged: {error.strerror or error}. "
                + remedy(error)
            ) from error
        warnings.warn(message, stacklevel=1)


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
