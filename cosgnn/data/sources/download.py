"""Fetching a data set's files, once."""

import os
import re
import ssl
import zipfile
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPException
from itertools import count
from pathlib import Path
from time import sleep
from typing import BinaryIO, NamedTuple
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
from cosgnn.tables import read_utf8

DEFAULT_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
TIMEOUT_SECONDS = 20
RETRY_SECONDS = (1, 2, 4, 8)
MAX_RETRY_SECONDS = 60
"""The longest wait that a server may ask for."""

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_TU_FOLDER, _NAMED_FOLDER = "downloads", "named-downloads"


class _Wanted(NamedTuple):
    name: str
    url: str
    noun: str
    check: Callable[[Path], bool]
    """Whether a file can be the one that was asked for."""


class DownloadError(Exception):
    """Why a data set could not be fetched."""


class _TransientError(DownloadError):
    """A failure that may pass, and how long the server asked us to wait."""

    def __init__(self, message: str, seconds: int = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


def download_folder() -> Path:
    return cache_folder() / _TU_FOLDER


def named_folder(name: str) -> Path:
    return cache_folder() / _NAMED_FOLDER / name


def download_tu(name: str, progress: Progress = None) -> Path:
    """The path of NAME.zip in the cache, fetched first unless a usable copy is there.

    Args:
        name: As the server spells it. It leaves the machine, so it must be known or asked for.
        progress: Called with the bytes received and expected.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):
        raise DownloadError("no data set of the TU collection has such a name")
    url = f"{(os.environ.get('COSGNN_TU_URL') or DEFAULT_URL).rstrip('/')}/{name}.zip"
    wanted = _Wanted(f"{name}.zip", url, "TU data set", lambda p: _unzips(p) and is_tu_set(p))
    return _download(_TU_FOLDER, [wanted], progress) / wanted.name


def download_named(name: str, urls: Mapping[str, str], progress: Progress = None) -> Path:
    """The folder in the cache that holds these files, of which those that it lacks are fetched."""
    mirror, files = os.environ.get("COSGNN_MIRROR"), []
    for file, url in urls.items():
        source = f"{mirror.rstrip('/')}/{name}/{file}" if mirror else url
        check = _unzips if file.endswith(".zip") else partial(_is_text, file)
        files.append(_Wanted(file, source, file, check))
    return _download(f"{_NAMED_FOLDER}/{name}", files, progress)


def _download(place: str, files: list[_Wanted], progress: Progress) -> Path:
    for folder in _folders(place):
        if all(_is_whole(folder, file) for file in files):
            return folder
    for folder in _folders(place):
        try:
            # One lock for the folder, so that a misspelt name leaves no file behind.
            with building(folder):
                for file in files:
                    if not _is_whole(folder, file):
                        _save(folder, file, progress)
            return folder
        except OSError as error:
            reason = error.strerror
    raise DownloadError(
        f"neither {cache_folder() / place} nor the temporary folder can hold its download "
        f"({reason}); set COSGNN_CACHE to a folder that can"
    )


def _folders(place: str) -> Iterator[Path]:
    yield cache_folder() / place
    with suppress(OSError):
        yield spare_folder() / place


def _is_whole(folder: Path, wanted: _Wanted) -> bool:
    """A checksum spares unpacking the file every time. Earlier releases kept none."""
    path = folder / wanted.name
    if os.path.exists(f"{path}.crc"):  # noqa: PTH110  (Path.exists raises without permission.)
        return is_intact(path)
    if whole := wanted.check(path):
        with suppress(OSError):
            write_checksum(path)
    return whole


def _unzips(path: Path) -> bool:
    with suppress(InputError, ValueError), reading(path), zipfile.ZipFile(path) as archive:
        return archive.testzip() is None
    return False


def _is_text(name: str, path: Path) -> bool:
    """Whether it is plain or gzipped text, and not a web page that asks to sign in."""
    with suppress(InputError, OSError), path.open("rb") as stream:
        return read_utf8(name, stream).lstrip()[:1] not in (b"", b"<")
    return False


def _save(folder: Path, wanted: _Wanted, progress: Progress) -> None:
    """Download with retries. An `OSError` means that the disk is at fault, not the network."""
    folder.mkdir(parents=True, exist_ok=True)
    for retries in count():
        try:
            with atomic_write(folder / wanted.name) as file:
                _fetch(wanted.url, file, progress, retries)
                file.flush()
                if not wanted.check(Path(file.name)):
                    raise DownloadError(f"{wanted.url} is not a whole {wanted.noun}")
            with suppress(OSError):
                write_checksum(folder / wanted.name)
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
