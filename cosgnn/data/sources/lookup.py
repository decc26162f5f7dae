"""From a data set's name to its graphs."""

import os
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File, files_in_folder, list_files, without_originals
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.readers.edge_tables import table_name
from cosgnn.data.readers.graph6 import GRAPH6_SUFFIXES
from cosgnn.data.readers.tu import read_tu_files
from cosgnn.data.readers.tu_files import TUFiles, dataset_name, find_tu_files, is_tu_set
from cosgnn.data.sources.catalogue import NAMED_DATASETS
from cosgnn.data.sources.download import (
    DownloadError,
    download_folder,
    download_named,
    download_tu,
    named_folder,
)
from cosgnn.data.sources.formats import (
    FILE_SUFFIXES,
    UnknownSource,
    read_path,
    smiles_hint,
)
from cosgnn.data.sources.named import Location, NamedDataset
from cosgnn.data.sources.tu_names import TU_NAMES, tu_name
from cosgnn.data.synthetic.demo import DEMO_NAMES, generate_demo
from cosgnn.errors import InputError
from cosgnn.text import plain_name

_TU_PREFIX = "tu:"
_SUFFIXES = (".zip", *FILE_SUFFIXES)
_GIVE_A_PATH = "Give its path, or put its zip or folder under --data-dir."


def data_folder(data_dir: str | Path | None) -> Path | None:
    """The folder of data sets: `data_dir`, or else $COSGNN_DATA."""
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
    found = {name: (name, "generated") for name in DEMO_NAMES}
    files = list_files(folder) if folder else []
    for known in NAMED_DATASETS.values():
        with suppress(InputError):
            if place := known.find(files) or known.find(list_files(named_folder(known.name))):
                found[known.name.lower()] = (known.name, place.place)
    for file in files:
        if file.suffix in GRAPH6_SUFFIXES:
            found.setdefault(file.path.stem.lower(), (file.path.stem, file.place))
    for name, path in (*_index(folder), *_index(download_folder())):
        if name.lower() not in found and is_tu_set(path):
            found[name.lower()] = (name, str(path))
    return dict(found[key] for key in sorted(found))


def load_by_name(
    name: str, data_dir: str | Path | None, options: DataOptions, progress: Progress
) -> Dataset:
    """Load from the first place that has a data set of that name.

    Text may be a private molecule, so only a listed name or tu:NAME is sent to the TU server.
    """
    if name.lower() in DEMO_NAMES:
        return generate_demo(name.lower())
    folder = data_folder(data_dir)
    if name.lower().startswith(_TU_PREFIX):
        name = name[len(_TU_PREFIX) :].strip()
        return _read_copies(_copies(name, folder) or [_download(name, folder, progress)], options)
    files = list_files(folder) if folder else []
    known = NAMED_DATASETS.get(plain_name(name))
    if known and known.since <= options.version and (found := known.find(files)):
        return _load_named(known, found, options, progress)
    if copies := _copies(name, folder):
        return _read_copies(copies, options)
    if paths := _other_formats(name, files):
        return _agreed({path: read_path(path, options, progress) for path in paths})
    if name in os.listdir() and _may_hold_data(Path(name)):  # noqa: PTH208
        return read_path(Path(name), options, progress)
    if known:
        found = known.find(files) or _download_named(known, folder, progress)
        return _load_named(known, found, options, progress)
    if File(Path(), name).suffix in _SUFFIXES:
        raise UnknownSource(f"{name} does not exist. Give a data set's file, folder or name.")
    variants = [
        other.name for key, other in NAMED_DATASETS.items() if key.startswith(plain_name(name))
    ]
    if variants and name.lower().startswith("good"):
        raise InputError(f"{name} needs a domain and a shift, as in {', '.join(variants[:8])}.")
    if not (tu_name(name) or _downloaded(name)):
        ask = f"To ask the TU server for a set that is not listed, write {_TU_PREFIX}NAME."
        remedy = smiles_hint(name) or f"{_GIVE_A_PATH} {ask}"
        raise UnknownSource(str(_not_found(name, folder, "no known set has that name", remedy)))
    return read_tu_files(_download(name, folder, progress), options)


def _load_named(
    known: NamedDataset, found: Location, options: DataOptions, progress: Progress
) -> Dataset:
    options = replace(options, regression=options.regression or known.regression)
    return found.load(options.effective(), progress)


def _download_named(known: NamedDataset, folder: Path | None, progress: Progress) -> Location:
    missing = f"Cannot find the data set {known.name}{f' in {folder}' if folder else ''}"
    remedy = f"Download {known.origin or ', '.join(known.urls.values())} into --data-dir."
    if not known.urls:
        raise InputError(f"{missing}. {remedy}")
    try:
        fetched = download_named(known.name, known.urls, progress)
    except DownloadError as error:
        raise InputError(f"{missing}, and {error}. {remedy}") from None
    if not (found := known.find(list_files(fetched))):
        raise InputError(f"{missing}, or in the download. Delete {fetched} to fetch it again.")
    return found


def _read_copies(copies: list[TUFiles], options: DataOptions) -> Dataset:
    return _agreed({c.container / c.members["A"]: read_tu_files(c, options) for c in copies})


def _agreed(copies: dict[Path, Dataset]) -> Dataset:
    """Check that all copies hold the same data, as a zip and its unpacked folder do."""
    (first, dataset), *others = copies.items()
    for path, other in others:
        if other.fingerprint != dataset.fingerprint:
            raise InputError(
                f"{first} and {path} both hold a data set {dataset.name}, and they differ. "
                "Give the path of the one you mean."
            )
    return dataset


def _other_formats(name: str, files: list[File]) -> list[Path]:
    """Find the files of that name, with or without their ending, or else the folders."""
    wanted = name.lower()
    named = []
    folders: dict[Path, None] = {}
    for file in (file for file in files if wanted in file.member.lower()):
        if file.suffix in _SUFFIXES:
            stems = [file.path.stem.lower(), file.path.name.lower(), Path(file.member).name.lower()]
            prefix, role = table_name(file)
            if wanted in stems or (role == "edges" and prefix.lower() == wanted):
                named.append(file)
            homes = (parent for parent in file.path.parents if parent.name.lower() == wanted)
            folders |= dict.fromkeys(file.container / home for home in homes)
    paths = [Path(file.place) for file in without_originals(named)]
    return paths or [folder for folder in folders if not set(folder.parents).intersection(folders)]


def _may_hold_data(path: Path) -> bool:
    return path.is_file() or any(f.suffix in _SUFFIXES for f in list_files(path))


def _downloaded(name: str) -> str | None:
    return next((own for own, _ in _index(download_folder()) if own.lower() == name.lower()), None)


def _download(name: str, folder: Path | None, progress: Progress) -> TUFiles:
    try:
        return find_tu_files(download_tu(_downloaded(name) or tu_name(name) or name, progress))
    except DownloadError as error:
        raise _not_found(name, folder, str(error), _GIVE_A_PATH) from None


def _not_found(name: str, folder: Path | None, cause: str, remedy: str) -> InputError:
    listed = (
        *TU_NAMES,
        *(known.name for known in NAMED_DATASETS.values()),
        *local_datasets(folder),
    )
    names = {known.lower(): known for known in listed}
    close = [] if name.lower() in names else get_close_matches(name.lower(), names, n=1)
    searched = f"it is not in {folder}, and " if folder else ""
    suggestion = f"Did you mean {names[close[0]]}? " if close else ""
    return InputError(
        f"Cannot find the data set {name[:100]!r}: {searched}{cause}. {suggestion}{remedy}"
    )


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
    """Find the TU sets of that name, or else those in a folder of that name."""
    index, wanted = _index(folder), name.lower()
    matches = [
        (known, path) for known, path in index if wanted in (known.lower(), path.name.lower())
    ]
    if not matches:
        matches = [(_home(path), path) for _, path in index if path.suffix.lower() == ".txt"]
        matches = [(home, path) for home, path in matches if home.lower() == wanted]
    copies = [(known, find_tu_files(path)) for known, path in matches if _is_tu(path)]
    # Results carry the name that was asked for, even if the files inside have another.
    return [
        files if files.name.lower() == known.lower() else replace(files, name=known)
        for known, files in copies
    ]


def _is_tu(path: Path) -> bool:
    return path.suffix.lower() != ".zip" or any(dataset_name(f.member) for f in list_files(path))


def _home(file: Path) -> str:
    return (file.parent.parent if file.parent.name == "raw" else file.parent).name
