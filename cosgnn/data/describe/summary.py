"""The table that `cosgnn inspect` prints about a data set."""

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.describe.account import columns_taken, labels_taken
from cosgnn.data.duplicates.isomorphism import find_copies
from cosgnn.text import counted

_SKIPPED_SHOWN = 50
_HEADINGS = {"classes": "Classes", "tasks": "Binary tasks", "values": "Values", "none": "Labels"}


def summarise(dataset: Dataset) -> list[tuple[str, str]]:
    """Describe the sizes, features, cleaning and duplicates, as rows of a heading and a value."""
    graphs, cleaning, skipped = dataset.graphs, dataset.cleaning, dataset.skipped
    edges = np.diff(graphs.edge_ptr[graphs.node_ptr]) // 2
    rows = [
        ("Data set", dataset.name),
        ("Graphs", f"{graphs.num_graphs:,}"),
        (_HEADINGS[dataset.target_kind], labels_taken(dataset)),
        ("Nodes per graph", _mean_and_range(np.diff(graphs.node_ptr))),
        ("Edges per graph", _mean_and_range(edges)),
        ("Node labels", _distinct_labels(graphs.node_labels)),
        ("Node attributes", str(graphs.node_attributes.shape[1] or "none")),
        ("Edge labels", _distinct_labels(graphs.edge_labels)),
        ("Edge attributes", str(graphs.edge_attributes.shape[1] or "none")),
        ("Isolated nodes", f"{np.sum(np.diff(graphs.edge_ptr) == 0):,}"),
        ("Graphs without edges", f"{np.sum(edges == 0):,}"),
        ("Duplicate edges dropped", f"{cleaning.duplicate_edges:,}"),
        ("Self-loops dropped", f"{cleaning.self_loops:,}"),
        ("One-way edges mirrored", f"{cleaning.one_way_edges:,}"),
        *_duplicates(dataset),
    ]
    if columns := columns_taken(dataset):
        rows.append(("Columns", columns))
    if splits := dataset.splits:
        sizes = "; ".join(f"{name}: {len(members):,}" for name, members in splits[0].sets.items())
        detail = sizes if len(splits) == 1 else f"{len(splits)} folds"
        rows.append(("Own split", f"{dataset.split_origin} ({detail})"))
    if dataset.groups is not None:
        rows.append(("Groups", f"{len(np.unique(dataset.groups)):,}"))
    rows += [("Note", note) for note in dataset.notes]
    rows += [("Skipped", f"{row.place}: {row.reason}") for row in skipped[:_SKIPPED_SHOWN]]
    if len(skipped) > _SKIPPED_SHOWN:
        rows.append(("Skipped", f"and {len(skipped) - _SKIPPED_SHOWN:,} more"))
    return [*rows, ("Fingerprint", dataset.fingerprint)]


def _duplicates(dataset: Dataset) -> list[tuple[str, str]]:
    original, undecided = find_copies(dataset.graphs)
    sizes = np.bincount(original)
    labels = dataset.labels.reshape(len(original), dataset.labels.size // len(original))
    # A missing label is NaN, so it never counts as different.
    differs = (np.abs(labels - labels[original]) > 0).any(axis=1)
    rows = [
        ("Duplicate graphs", f"{_in_groups(sizes[sizes > 1])} (isomorphic, equal features)"),
        ("Duplicates of differing class", _in_groups(sizes[np.unique(original[differs])])),
    ]
    if undecided:
        note = f"{undecided:,} graphs, too costly to compare; more may be duplicates"
        rows.append(("Undecided", note))
    return rows


def _mean_and_range(counts: NDArray[np.int64]) -> str:
    return f"{counts.mean():,.2f} on average, {counts.min():,} to {counts.max():,}"


def _distinct_labels(labels: NDArray[np.int64]) -> str:
    counts = [str(len(np.unique(column))) for column in labels.T]
    return f"{' + '.join(counts)} distinct" if counts else "none"


def _in_groups(sizes: NDArray[np.int64]) -> str:
    return f"{sizes.sum():,} in {counted(len(sizes), 'group')}" if len(sizes) else "0"
