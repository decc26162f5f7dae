"""Fetching a data set of the TU collection, once."""

import os
import re
import ssl
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from http.client import HTTPException
from itertools import count
from pathlib import Path
from time import sleep
from typing import BinaryIO
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from cosgnn.cache import (
    atomic_write,
    building,
    cache_folder,
    is_intact,
    spare_folder,
    write_checksum,
)
from cosgnn.data.io.files import reading
from cosgnn.data.options import Progress
from cosgnn.data.readers.tu_files import is_tu_set
from cosgnn.errors import InputError

DEFAULT_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
TIMEOUT_SECONDS = 20
RETRY_SECONDS = (1, 2, 4, 8)
MAX_RETRY_SECONDS = 60
"""The longest wait that a server may ask for."""

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


class DownloadError(Exception):
    """Why a data set could not be fetched."""


class _TransientError(DownloadError):
    """A failure that may pass, and how long the server asked us to wait."""

    def __init__(self, message: str, seconds: int = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


def download_folder() -> Path:
    return cache_folder() / "downloads"


def download(name: str, progress: Progress = None) -> Path:
    """The path of NAME.zip in the cache, fetched first unless a usable copy is there.

    Args:
        name: As the server spells it. It leaves the machine, so it must be known or asked for.
        progress: Called with the bytes received and expected.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):
        raise DownloadError("no data set of the TU collection has such a name")
    url = f"{(os.environ.get('COSGNN_TU_URL') or DEFAULT_URL).rstrip('/')}/{name}.zip"
    if path := next(filter(_is_whole, _places(name)), None):
        return path
    for path in _places(name):
        try:
            # One lock for the folder, so that a misspelt name leaves no file behind.
            with building(path.parent):
                if not _is_whole(path):
                    _save(url, path, progress)
            return path
        except OSError as error:
            reason = error.strerror
    raise DownloadError(
        f"neither {download_folder()} nor the temporary folder can hold its download ({reason}); "
        "set COSGNN_CACHE to a folder that can"
    )


def _places(name: str) -> Iterator[Path]:
    yield download_folder() / f"{name}.zip"
    with suppress(OSError):
        yield spare_folder() / "downloads" / f"{name}.zip"


def _is_whole(path: Path) -> bool:
    """Whether the zip holds a whole data set. Its checksum spares unpacking it every time."""
    if is_intact(path):
        return True
    if whole := _unpacks(path):
        with suppress(OSError):
            write_checksum(path)
    return whole


def _unpacks(path: Path) -> bool:
    with suppress(InputError, ValueError), reading(path), zipfile.ZipFile(path) as archive:
        return is_tu_set(path) and archive.testzip() is None
    return False


def _save(url: str, path: Path, progress: Progress) -> None:
    """Download with retries. An `OSError` means that the disk is at fault, not the network."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for retries in count():
        try:
            with atomic_write(path) as file:
                _fetch(url, file, progress, retries)
                file.flush()
                if not _unpacks(Path(file.name)):
                    raise DownloadError(f"{url} is not a whole TU data set")
            with suppress(OSError):
                write_checksum(path)
            return
        except _TransientError as error:
            if retries == len(RETRY_SECONDS):
                raise DownloadError(f"{error}, on the last of {retries + 1} tries") from None
            sleep(max(RETRY_SECONDS[retries], min(error.seconds, MAX_RETRY_SECONDS)))


def _fetch(url: str, file: BinaryIO, progress: Progress, retries: int) -> None:
    expected = 0
    with closing(_blocks(url, retries)) as blocks:
        for block, expected in blocks:
            file.write(block)
            if progress:
                progress(file.tell(), max(expected, file.tell()))
    if file.tell() < expected:
        raise _TransientError(f"{url} broke off after {file.tell():,} of {expected:,} bytes")


def _blocks(url: str, retries: int) -> Generator[tuple[bytes, int], None, None]:
    """Yield the response in blocks, each with the length of the whole."""
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            expected = int(response.headers.get("Content-Length", 0))
            yield b"", expected
            while block := response.read(1 << 18):
                yield block, expected
    except HTTPError as error:
        message, wait = f"{url} answered {error.code} {error.reason}", error.headers["Retry-After"]
        if error.code in _TRANSIENT_STATUSES:
            raise _TransientError(message, int(wait) if str(wait).isdecimal() else 0) from None
        raise DownloadError(message) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        dropped = isinstance(cause, ConnectionResetError | BrokenPipeError | ssl.SSLEOFError)
        # A machine without a network should say so at once, so the server must have been reached.
        reached = dropped or retries or not isinstance(error, URLError | ValueError)
        raise (_TransientError if reached else DownloadError)(
            f"fetching {url} failed ({cause})"
        ) from None
