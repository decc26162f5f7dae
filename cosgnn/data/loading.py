"""Loading a data set by name or path."""

import json
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np

from cosgnn.cache import Arrays, cached_arrays
from cosgnn.data.dataset import Cleaning, Dataset
from cosgnn.data.demo import DEMO_SETS, generate_demo
from cosgnn.data.graphs import Graphs
from cosgnn.data.lookup import data_folder, find_by_name, local_datasets
from cosgnn.data.tu import read_tu
from cosgnn.data.tu_files import TUFiles, find_tu_files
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
    is_bare_name = Path(text).name == text and text not in ("..", "~")
    if not is_bare_name or (isinstance(name_or_path, Path) and name_or_path.exists()):
        return _load_files(find_tu_files(Path(text).expanduser()))
    if text.lower() in DEMO_SETS:
        return generate_demo(text.lower())
    return _load_copies(find_by_name(text, data_folder(data_dir), progress))


def available_datasets(data_dir: str | Path | None = None) -> dict[str, str]:
    """The names that load without a download, each with its path or the word "generated"."""
    return local_datasets(data_folder(data_dir))


def _load_copies(copies: list[TUFiles]) -> Dataset:
    """A zip beside its unpacked copy is common; two different sets of one name are ambiguous."""
    dataset = _load_files(copies[0])
    for other in copies[1:]:
        if _load_files(other).fingerprint != dataset.fingerprint:
            raise InputError(
                f"{copies[0].container} and {other.container} both hold a data set "
                f"{dataset.name}, and they differ. Give the path of the one you mean."
            )
    return dataset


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
