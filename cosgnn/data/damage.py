"""Removing edges at random, to test robustness."""

from dataclasses import replace

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import pointers
from cosgnn.errors import InputError
from cosgnn.hashing import mix


def remove_edges(dataset: Dataset, fraction: float, seed: int) -> Dataset:
    """Take `fraction` of each graph's edges away; nodes, labels and splits stay.

    The count is rounded up or down at random, so that 1% is also 1% of graphs with 20 edges.
    What a graph loses depends on its own edges and the seed alone, and a larger fraction takes
    all that a smaller one does.

    Args:
        dataset: It is not changed; a damaged copy is returned.
        fraction: The share of the edges to remove, from 0 to 1.
        seed: Decides which edges are removed.

    Example:
        >>> from cosgnn.data.loading import load_dataset
        >>> dataset = load_dataset("demo-communities")
        >>> damaged = remove_edges(dataset, 0.5, seed=0)
        >>> len(damaged.graphs.neighbours) / len(dataset.graphs.neighbours)
        0.5
    """
    if not 0 <= fraction <= 1:
        raise InputError(f"The fraction of edges to remove must be 0 to 1, got {fraction}.")
    graphs = dataset.graphs
    first_edge = graphs.edge_ptr[graphs.node_ptr]
    counts = np.diff(first_edge)
    graph = np.repeat(np.arange(graphs.num_graphs), counts)
    near = np.repeat(np.arange(graphs.num_nodes), np.diff(graphs.edge_ptr))
    low = np.minimum(near, graphs.neighbours) - graphs.node_ptr[graph]
    high = np.maximum(near, graphs.neighbours) - graphs.node_ptr[graph]
    edge_hash = mix((low << 32 | high).astype(np.uint64))

    running = np.concatenate([np.zeros(1, np.uint64), edge_hash.cumsum()])
    graph_hash = mix(np.diff(running[first_edge]) + mix(np.array([seed % 2**64], np.uint64)))
    removed = np.floor(fraction * (counts // 2) + (graph_hash >> np.uint64(32)) / 2**32)
    # Both directions of an edge get the same hash, so they are adjacent and are removed together.
    order = np.lexsort((mix(edge_hash ^ graph_hash[graph]), graph))
    keep = np.empty(len(order), bool)
    keep[order] = np.arange(len(order)) - first_edge[graph] >= 2 * removed[graph]
    edge_ptr = pointers(np.bincount(near[keep], minlength=graphs.num_nodes))
    return replace(
        dataset,
        graphs=replace(
            graphs,
            edge_ptr=edge_ptr,
            neighbours=graphs.neighbours[keep],
            edge_labels=graphs.edge_labels[keep],
            edge_attributes=graphs.edge_attributes[keep],
            fields=graphs.fields_following("edge", keep, edge_ptr[graphs.node_ptr]),
        ),
    )
