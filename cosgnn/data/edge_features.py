"""Brings edge features to the nodes, where every method reads them."""

from dataclasses import replace

import numpy as np

from cosgnn.data.dataset import Dataset


def edges_into_nodes(dataset: Dataset) -> Dataset:
    """Give each node the features of its edges. The edges keep them too, for models that read them.

    Each column of edge labels becomes a column of node labels, whose value names the multiset of
    the node's edges' labels (two single bonds and a double one, say). Edge attributes are summed.
    """
    graphs = dataset.graphs
    if not graphs.edge_labels.shape[1] and not graphs.edge_attributes.shape[1]:
        return dataset
    labels = np.pad(graphs.node_labels, [(0, 0), (0, graphs.edge_labels.shape[1])])
    for column, values in enumerate(graphs.edge_labels.T, graphs.node_labels.shape[1]):
        labels[:, column] = _sum_by_node(_scramble(values), graphs.edge_ptr).view(np.int64)
    sums = (_sum_by_node(v.astype(float), graphs.edge_ptr) for v in graphs.edge_attributes.T)
    moved = replace(
        graphs,
        node_labels=labels,
        node_attributes=np.column_stack([graphs.node_attributes, *sums]).astype(np.float32),
    )
    return replace(dataset, graphs=moved)


def _scramble(values: np.ndarray) -> np.ndarray:
    """Hash the labels, so that their sums tell multisets apart.

    Exported models depend on these values, so `cosgnn.hashing` cannot take this function's place.
    """
    hashed = values.astype(np.uint64) + np.uint64(1)
    for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        hashed *= np.uint64(multiplier)
        hashed ^= hashed >> np.uint64(32)
    return hashed


def _sum_by_node(values: np.ndarray, edge_ptr: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(edge_ptr) - 1, values.dtype)
    linked = np.flatnonzero(np.diff(edge_ptr))
    sums[linked] = np.add.reduceat(values, edge_ptr[linked])
    return sums
