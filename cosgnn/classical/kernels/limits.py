"""Why a kernel method cannot run on a data set."""

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.hashing import hash_rows

MAX_GRAPHS = 20_000
BYTES_PER_PAIR = 16
"""The shared matrix in single precision, and the two SVMs' training blocks in double."""
MAX_CLASSES = 200
MAX_LABELLED_PATHS = 50_000_000


def svm_obstacle(dataset: Dataset) -> str | None:
    count = dataset.graphs.num_graphs
    if count > MAX_GRAPHS:
        return (
            f"A kernel SVM takes up to {MAX_GRAPHS:,} graphs. The kernel matrices of these "
            f"{count:,} would need about {BYTES_PER_PAIR * count**2 / 1e9:,.0f} GB."
        )
    if dataset.labels.ndim == 1 and len(dataset.classes) > MAX_CLASSES:
        return (
            f"A kernel SVM trains a machine for each pair of classes, and takes up to "
            f"{MAX_CLASSES} classes. There are {len(dataset.classes):,}."
        )
    return None


def graphlet_obstacle(dataset: Dataset) -> str | None:
    if reason := svm_obstacle(dataset):
        return reason
    graphs = dataset.graphs
    kinds = len(np.unique(hash_rows(graphs.node_labels)))
    around = np.minimum(np.diff(graphs.edge_ptr), kinds)
    running = np.append(0, (around * (around + 1) // 2).cumsum())
    paths = np.minimum(np.diff(running[graphs.node_ptr]), float(kinds) ** 3).sum()
    if paths > MAX_LABELLED_PATHS:
        return (
            f"With {kinds:,} node labels, these graphs may hold {paths:,.0f} differently labelled "
            f"paths, and the graphlet kernel takes up to {MAX_LABELLED_PATHS:,}."
        )
    return None
