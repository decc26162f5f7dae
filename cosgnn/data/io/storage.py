"""Data sets in the cache."""

import json
from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from cosgnn.cache import Arrays, cached_arrays
from cosgnn.data.dataset import Cleaning, Dataset, Skipped
from cosgnn.data.graphs import ARRAYS, Graphs

# Raise the number whenever the same source would be read or generated differently.
_CACHE_KIND = "datasets-3"
_LABELS = ("node_labels", "edge_labels")


def cached_dataset(name: str, key: str, build: Callable[[], Dataset]) -> Dataset:
    """Load a data set from the cache, building it first if need be.

    The cache keeps graphs, labels and skipped rows. The caller must add splits, groups and ids.
    """
    arrays = cached_arrays(_CACHE_KIND, key, lambda: _to_arrays(build()))
    details = json.loads(arrays["details"].item())
    arrays |= {part: arrays[part].astype(np.int64, copy=False) for part in _LABELS}
    return Dataset(
        name=name,
        graphs=Graphs(**{name: arrays[name] for name in ARRAYS}),  # type: ignore[arg-type]
        labels=arrays["labels"],
        classes=tuple(details["classes"]),
        target_kind=details["target_kind"],
        cleaning=Cleaning(**details["cleaning"]),
        skipped=tuple(Skipped(*row) for row in details["skipped"]),
        rows=arrays.get("rows"),
        node_rows=arrays.get("node_rows"),
    )


def _to_arrays(dataset: Dataset) -> Arrays:
    details = {name: getattr(dataset, name) for name in ("classes", "target_kind", "skipped")}
    details["cleaning"] = asdict(dataset.cleaning)
    arrays = dataset.graphs.arrays
    for part in _LABELS:
        if arrays[part].size and arrays[part].min() >= 0 and arrays[part].max() < 256:
            arrays[part] = arrays[part].astype(np.uint8)
    optional = {"rows": dataset.rows, "node_rows": dataset.node_rows}
    arrays |= {name: array for name, array in optional.items() if array is not None}
    return arrays | {"labels": dataset.labels, "details": np.array(json.dumps(details))}
