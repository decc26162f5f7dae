"""The on-disk cache: named arrays, stored under a hash of the content they were made from."""

import hashlib
import os
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

Arrays = dict[str, NDArray[Any]]

_CHECKSUM_BYTES = 4
_BLOCK_BYTES = 1 << 20
_bypassed = ContextVar("bypassed", default=False)


def cache_folder() -> Path:
    """$COSGNN_CACHE, or else the platform's usual place."""
    return Path(os.environ.get("COSGNN_CACHE") or user_cache_path("cosgnn")).expanduser()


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
        partial.unlink(missing_ok=True)


@contextmanager
def building(path: Path) -> Iterator[None]:
    """Make other processes that want to build `path` wait for this one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")):
        yield


@contextmanager
def bypassed() -> Iterator[None]:
    """Within this, in this thread, nothing is cached: for graphs that will not come again."""
    token = _bypassed.set(True)
    try:
        yield
    finally:
        _bypassed.reset(token)


def cached_arrays(kind: str, key: str, build: Callable[[], Arrays]) -> Arrays:
    """The entry `kind/key`, built and stored first if it is missing or damaged.

    A cache that cannot be written (read-only, full) costs a warning, not the result.
    """
    if _bypassed.get():
        return build()
    path = cache_folder() / kind / f"{key}.npz"
    if (arrays := _read(path)) is not None:
        return arrays
    with ExitStack() as stack:
        try:
            stack.enter_context(building(path))
        except OSError as error:
            _warn_unwritable(error)
            return build()
        if (arrays := _read(path)) is None:
            arrays = build()
            try:
                _write(path, arrays)
            except OSError as error:
                _warn_unwritable(error)
        return arrays


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file:
            length = os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES
            if length < 0 or _checksum(file, length) != file.read():
                return None
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                return dict(archive)
    except OSError:
        return None


def _write(path: Path, arrays: Arrays) -> None:
    # A zip's own checksums leave out its directory, so one more follows the whole archive.
    with atomic_write(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]
        file.write(_checksum(file, file.tell()))


def _checksum(file: BinaryIO, length: int) -> bytes:
    """Of the file's first `length` bytes, after which it is left."""
    file.seek(0)
    # The start value keeps a file that was zeroed by a crash from passing.
    checksum = 1
    for start in range(0, length, _BLOCK_BYTES):
        checksum = zlib.crc32(file.read(min(_BLOCK_BYTES, length - start)), checksum)
    return checksum.to_bytes(_CHECKSUM_BYTES, "little")


def _warn_unwritable(error: OSError) -> None:
    warnings.warn(
        f"Cannot write to the cache in {cache_folder()} ({error.strerror}), so this work will be "
        "repeated next time. Set COSGNN_CACHE to a writable folder.",
        stacklevel=3,
    )
