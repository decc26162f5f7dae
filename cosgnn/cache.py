"""The on-disk cache: named arrays, stored under a hash of the content they were made from."""

import hashlib
import os
import stat
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

from cosgnn.metering import charge, metering

Arrays = dict[str, NDArray[Any]]

_BLOCK_BYTES = 1 << 20
_SECONDS = ":seconds"
_bypassed = ContextVar("bypassed", default=False)


def cache_folder() -> Path:
    """The cache's folder: $COSGNN_CACHE, or else the platform's usual place."""
    try:
        return Path(os.environ.get("COSGNN_CACHE") or user_cache_path("cosgnn")).expanduser()
    except RuntimeError:  # A container's user may have no home.
        return spare_folder()


def spare_folder() -> Path:
    """A private folder in the temporary one, for when the cache cannot be written."""
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), "cosgnn-cache" if user is None else f"cosgnn-cache-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # Compiled code is loaded from here, so nobody else may have put it there.
    found = folder.lstat()
    is_private = stat.S_ISDIR(found.st_mode) and found.st_uid == user and not found.st_mode & 0o022
    if user is not None and not is_private:
        raise PermissionError(f"{folder} is not this user's alone. Remove it, or set TMPDIR.")
    return folder


def content_hash(*parts: str | NDArray[Any]) -> str:
    """A digest of texts and arrays, including each array's type and shape."""
    digest = hashlib.sha256()
    for part in parts:
        array = np.ascontiguousarray(part)
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:32]


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that appears at `path`, whole, only if the block succeeds."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("w+b") as file:
            yield file
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def building(path: Path) -> Iterator[None]:
    """Make other processes that want to build `path` wait.

    If the file system has no locks, each process builds its own.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # A soft lock that a killed process on another node left would be awaited for ever.
            stack.enter_context(FileLock(f"{path}.lock", fallback_to_soft=False))
        yield


def write_checked(path: Path, content: bytes) -> None:
    """Write a file that `is_intact` can check."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(content)
    write_checksum(path)


def write_checksum(path: Path) -> None:
    """Write a file's checksum beside it, for `is_intact` to check."""
    with atomic_write(Path(f"{path}.crc")) as file:
        file.write(_checksum(path))


def is_intact(path: Path) -> bool:
    """Whether the file exists and matches the checksum beside it."""
    try:
        return Path(f"{path}.crc").read_bytes() == _checksum(path)
    except OSError:
        return False


@contextmanager
def bypassed() -> Iterator[None]:
    """Switch the cache off in this thread, for graphs that will not be seen again."""
    token = _bypassed.set(True)
    try:
        yield
    finally:
        _bypassed.reset(token)


def cached_arrays(kind: str, key: str, build: Callable[[], Arrays]) -> Arrays:
    """Load the entry `kind/key`, which is built and stored first if it is missing or damaged.

    If the cache is read-only or full, the result is still returned, with a warning. Either way,
    the current meter is charged the time that the entry took to build.
    """
    if _bypassed.get():
        return build()

    def build_timed() -> Arrays:
        with metering() as seconds:
            arrays = build()
        return arrays | {_SECONDS: np.array(sum(seconds.values()))}

    arrays = _entry(cache_folder() / kind / f"{key}.npz", build_timed)
    charge({f"{kind}/{key}": float(arrays.pop(_SECONDS))})
    return arrays


def _entry(path: Path, build: Callable[[], Arrays]) -> Arrays:
    if (arrays := _read(path)) is not None:
        return arrays
    with building(path):
        if (arrays := _read(path)) is None:
            arrays = build()
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    np.savez(file, **arrays)  # type: ignore[arg-type]
                write_checksum(path)
            except OSError as error:
                warnings.warn(
                    f"Cannot write to the cache in {cache_folder()} ({error.strerror}), so this "
                    "work will be repeated next time. Set COSGNN_CACHE to a writable folder.",
                    stacklevel=1,
                )
        return arrays


def _read(path: Path) -> Arrays | None:
    with suppress(OSError):
        if is_intact(path):
            with np.load(path, allow_pickle=False) as archive:
                return dict(archive) if _SECONDS in archive else None
    return None


def _checksum(path: Path) -> bytes:
    # The start value keeps a file that was zeroed by a crash from passing.
    checksum = 1
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum.to_bytes(4, "little")
