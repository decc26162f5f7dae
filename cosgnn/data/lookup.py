"""From a data set's name to its files."""

import os
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from cosgnn.data.demo import DEMO_SETS
from cosgnn.data.download import WELL_KNOWN, DownloadError, download, download_folder
from cosgnn.data.tu_files import TUFiles, dataset_name, files_in_folder, find_tu_files, is_tu_set
from cosgnn.errors import InputError


def data_folder(data_dir: str | Path | None) -> Path | None:
    """`data_dir`, or else $COSGNN_DATA."""
    given = data_dir or os.environ.get("COSGNN_DATA")
    if not given:
        return None
    folder = Path(given).expanduser()
    if not folder.is_dir():
        setting = "--data-dir" if data_dir else "COSGNN_DATA"
        raise InputError(f"{folder} is not a folder. Point {setting} at a folder of data sets.")
    return folder


def local_datasets(folder: Path | None) -> dict[str, str]:
    """The names that need no download, each with its path or the word "generated"."""
    found = {name: (name, "generated") for name in DEMO_SETS}
    for name, path in (*_index(folder), *_index(download_folder())):
        if name.lower() not in found and is_tu_set(path):
            found[name.lower()] = (name, str(path))
    return dict(found[key] for key in sorted(found))


def find_by_name(
    name: str, folder: Path | None, progress: Callable[[int, int], None] | None
) -> list[TUFiles]:
    """Every copy of the data set in the first place that has one."""
    if copies := _copies(name, folder):
        return copies
    if name in os.listdir() and (Path(name).is_file() or _index(Path(name))):  # noqa: PTH208
        return [find_tu_files(Path(name))]
    if name.lower().endswith(".zip"):
        raise InputError(f"{name} does not exist. Give a data set's zip, folder or name.")
    downloaded = {known.lower(): known for known, _ in _index(download_folder())}
    try:
        return [find_tu_files(download(downloaded.get(name.lower(), name), progress))]
    except DownloadError as error:
        names = {known.lower(): known for known in (*WELL_KNOWN, *local_datasets(folder))}
        close = [] if name.lower() in names else get_close_matches(name.lower(), names, n=1)
        raise InputError(
            f"Cannot find the data set {name!r}: "
            + (f"it is not in {folder}, and " if folder else "")
            + f"{error}. "
            + (f"Did you mean {names[close[0]]}? " if close else "")
            + "Give its path, or put its zip or folder under --data-dir."
        ) from None


def _index(folder: Path | None) -> list[tuple[str, Path]]:
    """The zips and NAME_A.txt files under a folder, each with its name. No file is opened."""
    if folder is None:
        return []
    found = []
    for member in files_in_folder(folder):
        if member.lower().endswith(".zip"):
            found.append((Path(member).stem, folder / member))
        elif (name := dataset_name(member)) and "raw_cleaned/" not in member:
            found.append((name, folder / member))
    return found


def _copies(name: str, folder: Path | None) -> list[TUFiles]:
    """Sets of that name; failing those, sets in a folder of that name."""
    index, wanted = _index(folder), name.lower()
    matches = [
        (known, path) for known, path in index if wanted in (known.lower(), path.name.lower())
    ]
    if not matches:
        matches = [(_home(path), path) for _, path in index if path.suffix.lower() == ".txt"]
        matches = [(home, path) for home, path in matches if home.lower() == wanted]
    copies = [(known, find_tu_files(path)) for known, path in matches]
    # Results carry the name that was asked for, even if the files inside have another.
    return [
        files if files.name.lower() == known.lower() else replace(files, name=known)
        for known, files in copies
    ]


def _home(file: Path) -> str:
    return (file.parent.parent if file.parent.name == "raw" else file.parent).name
