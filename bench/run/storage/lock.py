"""One driver to a run folder: by a file lock, or by a lease on a file system without locks."""

import errno
import json
import os
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from bench.errors import SweepError

LOCK, LEASE = ".lock", ".lease"
LEASE_SECONDS = 60.0
"""A lease that is not renewed for this long is free. It outlasts NFS's cache of file times."""
_LOOKS = 120
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_leases: dict[Path, str] = {}
"""The content of each lease file that this process wrote."""


class Taken(Exception):
    """Another driver has the folder."""


def has_locks(file: Path) -> bool:
    """Whether its file system has both kinds: `flock` for the folder, and `fcntl` for SQLite."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        with file.open("rb") as opened:
            with suppress(BlockingIOError, PermissionError):
                os.lockf(opened.fileno(), os.F_TEST, 0)
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in _NO_LOCKS
    return True


@contextmanager
def hold(folder: Path) -> Iterator[None]:
    """Be the folder's only driver, or raise `Taken`."""
    lock = folder / LOCK
    lock.open("ab").close()
    # A lease also binds the machines that mount this folder with locks.
    lease = folder.resolve() / LEASE
    _await_expiry(lease)
    try:
        # `cosgnn status` holds the lock for an instant.
        held = FileLock(lock).acquire(timeout=0.5) if has_locks(lock) else _leased(lease)
    except Timeout:
        raise Taken from None
    with held:
        yield


def has_driver(folder: Path) -> bool:
    """It writes nothing, and so works in a folder that we may only read."""
    with suppress(OSError):
        lease = folder / LEASE
        if time.time() - lease.stat().st_mtime < LEASE_SECONDS and not _owner_is_dead(lease):
            return True
    try:
        if sys.platform == "win32":
            FileLock(folder / LOCK, timeout=0).acquire().lock.release()
        else:
            import fcntl

            with (folder / LOCK).open("rb") as opened:
                fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | Timeout)
    return False


def holds_lease(folder: Path) -> bool:
    return folder.resolve() / LEASE in _leases


def check_lease(folder: Path) -> None:
    """Stop a driver that was suspended for so long that another one took its place."""
    lease = folder.resolve() / LEASE
    if lease in _leases and not _is_ours(lease):
        raise SweepError(
            f"Another sweep has taken over {folder}, since this one stood still for over "
            f"{LEASE_SECONDS:g} seconds. Recorded fits are kept."
        )


@contextmanager
def _leased(lease: Path) -> Iterator[None]:
    owner = json.dumps({"host": socket.gethostname(), "pid": os.getpid(), "token": uuid4().hex})
    try:
        with lease.open("x") as file:
            file.write(owner)
    except FileExistsError:
        raise Taken from None
    _leases[lease], ended = owner, threading.Event()

    def renew() -> None:
        while not ended.wait(LEASE_SECONDS / 30):
            with suppress(OSError):
                if _is_ours(lease):
                    os.utime(lease)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        with suppress(OSError):
            if _is_ours(lease):
                lease.unlink()
        del _leases[lease]


def _await_expiry(lease: Path) -> None:
    """Remove a dead driver's lease. It is watched, since the clocks of machines may differ."""
    with suppress(FileNotFoundError):
        first = _renewed(lease)
        for look in range(_LOOKS):
            if _owner_is_dead(lease):
                break
            if look == _LOOKS // 10:
                warnings.warn(
                    f"The file system of {lease.parent} has no locks. Waiting {LEASE_SECONDS:g} "
                    "seconds, to be sure that its last sweep has ended.",
                    stacklevel=1,
                )
            time.sleep(LEASE_SECONDS / _LOOKS)
            if _renewed(lease) != first:
                raise Taken
        lease.unlink()


def _renewed(lease: Path) -> int:
    with lease.open("rb") as opened:  # Opening makes NFS fetch the time anew.
        return os.fstat(opened.fileno()).st_mtime_ns


def _is_ours(lease: Path) -> bool:
    try:
        return lease.read_text() == _leases.get(lease)
    except FileNotFoundError:
        return False


def _owner_is_dead(lease: Path) -> bool:
    """This can be known only on the owner's machine."""
    import psutil

    try:
        owner = json.loads(lease.read_bytes())
    except ValueError:
        return False
    return owner["host"] == socket.gethostname() and not psutil.pid_exists(owner["pid"])
