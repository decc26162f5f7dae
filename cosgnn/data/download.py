"""Fetching a data set of the TU collection, once."""

import os
import re
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO
from urllib.error import HTTPError
from urllib.request import urlopen

from cosgnn.cache import atomic_write, building, cache_folder
from cosgnn.data.tu_files import is_tu_set

DEFAULT_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
TIMEOUT_SECONDS = 20


class DownloadError(Exception):
    """Why a data set could not be fetched."""


def download_folder() -> Path:
    return cache_folder() / "downloads"


def download(name: str, progress: Callable[[int, int], None] | None = None) -> Path:
    """The path of NAME.zip in the cache, fetched first unless a usable copy is there.

    Args:
        name: As the server spells it. It leaves the machine, so it must be known or asked for.
        progress: Called with the bytes received and expected.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):
        raise DownloadError("no data set of the TU collection has such a name")
    path = download_folder() / f"{name}.zip"
    url = f"{(os.environ.get('COSGNN_TU_URL') or DEFAULT_URL).rstrip('/')}/{name}.zip"
    if is_tu_set(path):
        return path
    try:
        # One lock for the folder, so that a misspelt name leaves no file behind.
        with building(path.parent):
            if not is_tu_set(path):
                path.parent.mkdir(exist_ok=True)
                with atomic_write(path) as file:
                    _fetch(url, file, progress)
                    file.flush()
                    if not is_tu_set(Path(file.name), verify=True):
                        raise DownloadError(f"{url} is not a whole TU data set")
    except HTTPError as error:
        raise DownloadError(f"{url} answered {error.code} {error.reason}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise DownloadError(f"fetching {url} failed ({getattr(error, 'reason', error)})") from None
    return path


def _fetch(url: str, file: BinaryIO, progress: Callable[[int, int], None] | None) -> None:
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        expected = int(response.headers.get("Content-Length", 0))
        while block := response.read(1 << 18):
            file.write(block)
            if progress:
                progress(file.tell(), max(expected, file.tell()))
    if file.tell() < expected:
        raise DownloadError(f"{url} broke off after {file.tell():,} of {expected:,} bytes")
