"""The files of the GOOD benchmark (Gui et al. 2022)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File
from cosgnn.data.options import DataOptions
from cosgnn.data.readers.tensors.pyg import Concatenated, feature_sources, from_concatenated
from cosgnn.data.readers.tensors.torch_files import Placeholder, load_tensors
from cosgnn.data.splits.published import from_source_rows
from cosgnn.data.splits.shifts import consecutive_sets
from cosgnn.data.tabular.table import SourceTable
from cosgnn.errors import InputError

SUBSETS = ("train", "id_val", "id_test", "val", "test")

_KEYS = ("x", "edge_index", "edge_attr", "y")


def read_good(name: str, files: list[File], categorical: bool) -> Dataset:
    """Join the files of `SUBSETS`, in that order.

    Args:
        categorical: The features are labels, even where they are stored as floats.
    """
    parts = [_read_subset(file) for file in files]
    counts = [len(part["x"].counts) for part in parts]
    place = files[0].place.rpartition("_")[0] + "_*.pt"
    try:
        joined = {
            key: Concatenated(
                *map(np.concatenate, zip(*(part.pop(key) for part in parts), strict=True))
            )
            for key in list(parts[0])
        }
        labels = joined["y"].values.reshape(sum(counts), -1)
    except (KeyError, ValueError):
        raise InputError(f"{place} differ in their attributes. Download them again.") from None
    vectors = pa.FixedSizeListArray.from_arrays(labels.ravel(), labels.shape[1])
    options = DataOptions(label_columns=("y",), node_labels=("x",) * categorical)
    dataset = from_concatenated(
        name,
        joined,
        joined["x"].counts,
        SourceTable(place, ["y"], len(labels), lambda _: vectors, lambda i: f"{place}, graph {i}"),
        feature_sources(options, set(joined)),
        options,
    )
    split = from_source_rows(consecutive_sets(counts), dataset.source_rows, place)
    return replace(dataset, splits=(split,), split_origin="official")


def _read_subset(file: File) -> dict[str, Concatenated]:
    saved = load_tensors(file)
    found = {}
    try:
        data, slices = _attributes(saved[0]), saved[1]
        for key in _KEYS:
            if key != "edge_attr" or data.get(key) is not None:
                values, counts = data[key], np.diff(slices[key].astype(np.int64))
                values = values.T if key == "edge_index" else values
                if counts.sum() != values.shape[0] or counts.min() < 0:
                    raise ValueError
                found[key] = Concatenated(values, counts)
        if len({len(part.counts) for part in found.values()}) > 1:
            raise ValueError
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{file.place} does not hold graphs with x, edge_index and y, as GOOD's files do. "
            "Download it again."
        ) from None
    return found


def _attributes(data: Any) -> Any:
    """Find a graph's attributes, which PyG has saved in three different ways over the years."""
    state = data.state if isinstance(data, Placeholder) else data
    return state["_store"].state["_mapping"] if "_store" in state else state
