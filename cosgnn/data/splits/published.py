"""Splits that a file gives as lists of positions."""

import gzip
import json
import zlib
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.splits.split import Split, splits_fingerprint, usual_split
from cosgnn.errors import InputError
from cosgnn.text import plain_name

if TYPE_CHECKING:
    from cosgnn.data.dataset import Dataset

_LAYOUT = '[{"test": [...], "model_selection": [{"train": [...], "validation": [...]}]}, ...]'


def from_source_rows(split: Split, rows: NDArray[np.int64], place: str) -> Split:
    """Turn positions in a source into graph indices, given the rows that became graphs."""

    def graphs(name: str, listed: NDArray[np.int64]) -> NDArray[np.int64]:
        found = np.flatnonzero(np.isin(rows, listed))
        if not len(found):
            raise InputError(f"{place}: the {name} set has no usable graph. Give it some.")
        return found

    return split.mapped(graphs)


def checked_split(listed: Mapping[str, Any], place: str, name: str, records: int) -> Split:
    """Make a split from lists of positions named train, validation and test.

    The lists must be in range and must not overlap.
    """
    sets = {
        role: _indices(values, f"{place}, {role} set", name, records)
        for role, values in listed.items()
    }
    for one, other in combinations(sets, 2):
        if len(shared := np.intersect1d(sets[one], sets[other], assume_unique=True)):
            raise InputError(
                f"{place}: the {one} and {other} sets overlap ({len(shared)} in both, such as "
                f"graph {shared[0]}), which would leak. Put each graph in one set only."
            )
    return usual_split(**sets)


def with_official_split(dataset: "Dataset", listed: Mapping[str, Any], place: str) -> "Dataset":
    """Add a split as `checked_split` takes it, which must name each of the source's records."""
    records = len(dataset.labels) + len(dataset.skipped)
    split = checked_split(listed, place, dataset.name, records)
    if (covered := sum(map(len, listed.values()))) != records:
        raise InputError(
            f"{place} splits {covered:,} graphs, but {dataset.name} has {records:,}. With rows "
            "added or removed, its indices would point at other graphs; download the set again."
        )
    split = from_source_rows(split, dataset.source_rows, place)
    return replace(dataset, splits=(split,), split_origin="official")


def find_published_splits(folder: str | Path, dataset: "Dataset") -> list[Split] | None:
    """The checked folds of NAME_splits.json or .json.gz under `folder`; None if it has neither.

    The layout is that of Errica et al. (2020), with the source's records counted from 0, skipped
    ones included.
    """
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Point --splits at a folder of split files.")
    wanted = plain_name(f"{dataset.name}_splits.json")
    paths = sorted(
        path for path in folder.rglob("*") if plain_name(path.name).removesuffix(".gz") == wanted
    )
    copies = [read_splits(path, dataset) for path in paths]
    if len({splits_fingerprint(copy) for copy in copies}) > 1:
        raise InputError(f"{' and '.join(map(str, paths))} hold different splits. Keep only one.")
    return copies[0] if copies else None


def read_json(path: Path) -> Any:
    try:
        content = path.read_bytes()
        return json.loads(gzip.decompress(content) if path.suffix.lower() == ".gz" else content)
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Correct it or copy it again.") from None


def read_splits(path: Path, dataset: "Dataset") -> list[Split]:
    folds = read_json(path)
    if not isinstance(folds, list) or not folds:
        raise InputError(f"{path} holds no list of folds. Its layout must be {_LAYOUT}.")
    records = len(dataset.labels) + len(dataset.skipped)
    places = [f"{path}, fold {i}" for i in range(len(folds))]
    splits = [
        checked_split(_listed_sets(fold, place), place, dataset.name, records)
        for fold, place in zip(folds, places, strict=True)
    ]

    # Folds that were made for a smaller data set have valid indices, but name the wrong graphs.
    last = max(indices.max() for split in splits for indices in split.sets.values())
    if last < dataset.source_rows[-1]:
        raise InputError(
            f"{path} covers only graphs 0 to {last}, but {dataset.name} has "
            f"{records} graphs. Use the splits made for this edition of the data set."
        )
    return [
        from_source_rows(split, dataset.source_rows, place)
        for split, place in zip(splits, places, strict=True)
    ]


def _listed_sets(fold: Any, place: str) -> dict[str, Any]:
    try:
        (selection,) = fold["model_selection"]
        return {name: selection[name] for name in ("train", "validation")} | {"test": fold["test"]}
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{place}: needs a test set and exactly one pair of train and validation sets. "
            f"The layout must be {_LAYOUT}."
        ) from None


def _indices(values: Any, place: str, name: str, records: int) -> NDArray[np.int64]:
    if not isinstance(values, list) or not values:
        raise InputError(f"{place}: must be a list of at least one graph index.")
    for value in values:
        if type(value) is not int or not 0 <= value < records:
            raise InputError(
                f"{place}: {value!r} is not a graph of {name}. "
                f"Use whole numbers from 0 to {records - 1}."
            )
    indices, counts = np.unique(np.array(values, np.int64), return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{place}: graph {indices[counts.argmax()]} is repeated. List it once.")
    return indices
