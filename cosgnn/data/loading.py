"""Loading a data set by name or path."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, fields
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from cosgnn.cache import Arrays, cached_arrays
from cosgnn.data.dataset import Cleaning, Dataset
from cosgnn.data.demo import DEMO_SETS, generate_demo
from cosgnn.data.download import WELL_KNOWN, DownloadError, download, download_folder
from cosgnn.data.graphs import Graphs
from cosgnn.data.tu import read_tu
from cosgnn.data.tu_files import TUFiles, dataset_name, files_in_folder, find_tu_files
from cosgnn.errors import InputError

# Raise the number whenever the same files would be read differently.
_CACHE_KIND = "datasets-1"


def load_dataset(
    name_or_path: str | Path,
    data_dir: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Dataset:
    """Load a TU data set or a generated demo set.

    Args:
        name_or_path: A zip, a folder, or a name in any letter case. A name is looked up among
            the demo sets, then in `data_dir` and its subfolders, then as a path in the working
            folder, and only then downloaded.
        data_dir: By default $COSGNN_DATA.
        progress: Called with the bytes received and expected, during a download.
    """
    text = str(name_or_path).strip()
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for an unknown user)
    if isinstance(name_or_path, Path) or path.name != text or text == "..":
        if not os.path.exists(path):  # noqa: PTH110 (Path's own raises for an overlong name)
            raise InputError(f"{text} does not exist. Give a data set's zip, folder or name.")
        return _load_files(find_tu_files(path))
    if text.lower() in DEMO_SETS:
        return generate_demo(text.lower())
    return _load_files(_find_by_name(text, _data_folder(data_dir), progress))


def available_datasets(data_dir: str | Path | None = None) -> dict[str, str]:
    """The names that load without a download, each with its path or the word "generated"."""
    found = {name.lower(): (name, "generated") for name in DEMO_SETS}
    for folder in (_data_folder(data_dir), download_folder()):
        for name, path in _index(folder):
            found.setdefault(name.lower(), (name, str(path)))
    return dict(found[key] for key in sorted(found))


def _data_folder(data_dir: str | Path | None) -> Path | None:
    given = data_dir or os.environ.get("COSGNN_DATA")
    if not given:
        return None
    folder = Path(given).expanduser()
    if not folder.is_dir():
        setting = "--data-dir" if data_dir else "COSGNN_DATA"
        raise InputError(f"{folder} is not a folder. Point {setting} at a folder of data sets.")
    return folder


def _index(folder: Path | None) -> list[tuple[str, Path]]:
    """Names and paths of the data sets under a folder, without opening a file."""
    found = []
    for member in files_in_folder(folder) if folder else ():
        assert folder
        if member.lower().endswith(".zip"):
            found.append((Path(member).stem, folder / member))
        elif (name := dataset_name(member)) and "raw_cleaned/" not in member:
            found.append((name, folder / member))
    return found


def _find_by_name(
    name: str, folder: Path | None, progress: Callable[[int, int], None] | None
) -> TUFiles:
    def matching(index: list[tuple[str, Path]]) -> list[Path]:
        return [path for known, path in index if name.lower() in (known.lower(), path.name.lower())]

    if paths := matching(_index(folder)):
        return _one_copy([find_tu_files(path) for path in paths])
    if os.path.isfile(name) or (os.path.isdir(name) and _index(Path(name))):  # noqa: PTH112, PTH113
        return find_tu_files(Path(name))
    if name.lower().endswith(".zip"):
        raise InputError(f"{name} does not exist. Give a data set's zip, folder or name.")
    try:
        earlier = matching(_index(download_folder()))
        return find_tu_files(download(earlier[0].stem if earlier else name, progress))
    except DownloadError as error:
        known = {known.lower(): known for known in (*WELL_KNOWN, *available_datasets(folder))}
        close = [] if name.lower() in known else get_close_matches(name.lower(), known, n=1)
        raise InputError(
            f"Cannot find the data set {name!r}: "
            + (f"it is not in {folder}, and " if folder else "")
            + f"{error}. "
            + (f"Did you mean {known[close[0]]}? " if close else "")
            + "Give its path, or put its zip or folder under --data-dir."
        ) from None


def _one_copy(copies: list[TUFiles]) -> TUFiles:
    """A zip beside its unpacked copy is common; two different sets of one name are ambiguous."""
    first, *others = copies
    for other in others:
        if _load_files(other).fingerprint != _load_files(first).fingerprint:
            raise InputError(
                f"{first.container} and {other.container} both hold a data set {first.name}, "
                "and they differ. Give the path of the one you mean."
            )
    return first


def _load_files(files: TUFiles) -> Dataset:
    arrays = cached_arrays(_CACHE_KIND, files.content_hash(), lambda: _to_arrays(read_tu(files)))
    details = json.loads(arrays["details"].item())
    return Dataset(
        name=files.name,
        graphs=Graphs(**{array.name: arrays[array.name] for array in fields(Graphs)}),
        labels=arrays["labels"],
        classes=tuple(details["classes"]),
        cleaning=Cleaning(**details["cleaning"]),
        node_rows=arrays.get("node_rows"),
    )


def _to_arrays(dataset: Dataset) -> Arrays:
    details = {"classes": dataset.classes, "cleaning": asdict(dataset.cleaning)}
    arrays = {array.name: getattr(dataset.graphs, array.name) for array in fields(Graphs)}
    arrays |= {"labels": dataset.labels, "details": np.array(json.dumps(details))}
    if dataset.node_rows is not None:
        arrays["node_rows"] = dataset.node_rows
    return arrays
