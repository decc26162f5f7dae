"""Who may write to a run folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bench.store.ledger import LEDGER
from cosgnn.errors import InputError

LOCK = ".lock"


def is_run(folder: Path) -> bool:
    return (folder / LEDGER).is_file()


def check_usable(folder: Path) -> None:
    """Refuse anything but a run, an empty folder or a new path."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a new or empty folder.")
    ignored = (LOCK, ".DS_Store")
    if folder.is_dir() and not is_run(folder):
        others = sorted(path.name for path in folder.iterdir() if path.name not in ignored)
        if others:
            raise InputError(
                f"{folder} is not a run, and holds other files such as {others[0]}. "
                "Give --out a new or empty folder."
            )


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the folder's only driver. The lock ends with the process, however that ends.

    If no ledger is written, the folder is left as it was found.
    """
    check_usable(folder)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    lock = FileLock(folder / LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0.5)  # `cosgnn status` holds it for an instant.
    except Timeout:
        raise InputError(
            f"Another sweep is running in {folder}. Wait for it, stop it, or use another --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Use another --out."
        ) from None
    try:
        yield
    finally:
        if not is_run(folder):
            with suppress(OSError):
                (folder / LOCK).unlink(missing_ok=True)
                for path in created:
                    path.rmdir()
        lock.release()


def has_driver(folder: Path) -> bool:
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # A folder that we may only read.
        return False
