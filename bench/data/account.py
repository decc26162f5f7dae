"""What a sweep says of each data set before it trains, and records in the run."""

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.describe import account
from cosgnn.data.splits import Split


def describe_reading(
    dataset: Dataset,
    splits: list[Split],
    kind: str,
    copies: NDArray[np.int64],
    copied: list[NDArray[np.int64]],
    edge_features: bool,
) -> dict[str, str]:
    """A line under each heading that applies."""
    lines = {
        "columns": account.columns_taken(dataset),
        dataset.target_kind: account.labels_taken(dataset),
        "features": account.features_taken(dataset.graphs, edge_features),
        "dropped": "; ".join(account.losses(dataset)),
        "split": _split(splits, kind, dataset.shift),
        "copies": _copies(copies, copied, splits),
    }
    return {heading: line for heading, line in lines.items() if line}


def _split(splits: list[Split], kind: str, shift: str) -> str:
    origin = {"user": "your own", "scaffold": "by scaffold", "shift": f"a {shift} shift"}.get(
        kind, kind
    )
    if len(splits) > 1:
        return f"{len(splits)} folds, {origin}"
    sizes = ", ".join(f"{name} {len(graphs):,}" for name, graphs in splits[0].sets.items())
    return f"one fold, {origin} ({sizes})"


def _copies(copies: NDArray[np.int64], copied: list[NDArray[np.int64]], splits: list[Split]) -> str:
    if count := sum(map(len, copied)):
        tests = sum(len(graphs) for split in splits for graphs in split.test.values())
        return f"{count:,} of {tests:,} test graphs have a copy in training"
    if repeated := int(np.sum(np.bincount(copies)[copies] > 1)):
        return f"{repeated:,} graphs have a copy, but no test graph has one in training"
    return ""
