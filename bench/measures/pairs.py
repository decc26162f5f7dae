"""Counting the pairs of graphs that embeddings tell apart."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from cosgnn.data.dataset import Dataset
from cosgnn.data.duplicates.refinement import Refiner
from cosgnn.data.graphs import Graphs, pointers
from cosgnn.errors import InputError

Points = NDArray[np.float64]

MIN_THRESHOLD = 1e-11
"""Relative to the largest coordinate; about 50,000 times the rounding of double precision."""
MARGIN = 100
"""How far above the measured rounding noise a difference must lie."""
MAX_NOISE = 1e-6
"""More than rounding can explain."""


def renumbered(graphs: Graphs, seed: int) -> Graphs:
    """The same graphs, with the nodes of each in a random order."""
    graph = np.repeat(np.arange(graphs.num_graphs), np.diff(graphs.node_ptr))
    nodes = np.lexsort((np.random.default_rng(seed).random(graphs.num_nodes), graph))
    place, degree = np.argsort(nodes), np.diff(graphs.edge_ptr)
    far = place[graphs.neighbours]
    edges = np.lexsort((far, np.repeat(place, degree)))
    graphs = replace(graphs, fields=graphs.fields_following("node", nodes, graphs.node_ptr))
    fields = dict(graphs.fields_following("edge", edges, graphs.edge_ptr[graphs.node_ptr]))
    for name, field in fields.items():
        # Such a field, as `face` is, holds the numbers of nodes.
        if np.array_equal(field.steps.ravel(), np.diff(graphs.node_ptr)):
            first = graphs.node_ptr[:-1].repeat(np.diff(field.ptr))
            moved = (place[(field.values.T + first).astype(np.int64)] - first).T
            fields[name] = field._replace(values=moved.astype(field.values.dtype))
    return replace(
        graphs,
        fields=fields,
        transformed={},
        edge_ptr=pointers(degree[nodes]),
        neighbours=far[edges].astype(graphs.neighbours.dtype),
        node_labels=graphs.node_labels[nodes],
        node_attributes=graphs.node_attributes[nodes],
        edge_labels=graphs.edge_labels[edges],
        edge_attributes=graphs.edge_attributes[edges],
    )


def wl_points(graphs: Graphs) -> Points:
    """A whole number for each graph, equal where 1-WL, run until stable, sees no difference."""
    hashes = Refiner(graphs, steps=2**62).hashes(np.arange(graphs.num_graphs), levels=1)
    return np.unique(hashes, return_inverse=True)[1][:, None].astype(np.float64)


def threshold(points: Points, copies: Points) -> float | None:
    """The distance past which graphs differ; None if renumbered copies differ too."""
    scale = np.abs(points).max()
    noise = np.abs(points - copies).max()
    return max(MIN_THRESHOLD * scale, MARGIN * noise) if noise <= MAX_NOISE * scale else None


def count_pairs(dataset: Dataset, pairs: str) -> int:
    count = dataset.graphs.num_graphs
    if pairs == "consecutive" and count % 2:
        raise InputError(f"{dataset.name} has {count} graphs, which make no consecutive pairs.")
    if pairs == "classes" and dataset.target_kind != "classes":
        raise InputError(f"{dataset.name} has no classes. Use `pairs: all`.")
    return count_alike(np.zeros((count, 1)), 0.0, dataset, pairs)


def count_alike(points: Points, within: float, dataset: Dataset, pairs: str) -> int:
    """Of all pairs, of graphs 0 and 1, 2 and 3 and so on, or of pairs from different classes."""
    if pairs == "consecutive":
        return int((np.abs(points[::2] - points[1::2]).max(axis=1) <= within).sum())
    classes = np.unique(dataset.labels) if pairs == "classes" else ()
    return _close(points, within) - sum(
        _close(points[dataset.labels == c], within) for c in classes
    )


def _close(points: Points, within: float) -> int:
    distinct, weights = np.unique(points, axis=0, return_counts=True)
    tree = KDTree(distinct)
    ordered = tree.count_neighbors(tree, within, p=np.inf, weights=weights.astype(np.float64))
    return (round(ordered) - len(points)) // 2
