"""Rooted subgraphs with their distance marks: how large they would be, and building them."""

from itertools import pairwise

import numpy as np

from cosgnn.augment.preparation import balls
from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.training.device.twins import read_only_structure

FEWEST_HOPS = 2
"""The smallest radius that the shipped spaces try."""
MAX_BYTES = 6e9
"""The memory limit for the subgraphs. It leaves 2 of 8 GB to a batch and to Python."""
MAX_BALL = 8_000
"""The most nodes in one subgraph, whose resistance distances need a dense matrix."""
MAX_STEPS = 2e12
"""The most arithmetic steps for the resistance distances of all subgraphs."""

_ROW_BYTES, _COLUMN_BYTES, _EDGE_BYTES = 170, 16, 28
_SAMPLED_ROOTS = 5_000
_ROWS_PER_CALL = 500_000
"""The kernel is called in parts, because Python sees Ctrl-C only between calls."""


def rooted_subgraphs(graphs: Graphs, hops: int) -> Arrays:
    """One subgraph for each node, in order, through the cache.

    Returns:
        `ball_ptr`, each subgraph's rows; `node`, the node behind each row; `marks`, as in
        `balls.extract`; and the rows' `edge_ptr` and `neighbours`.
    """
    key = content_hash(graphs.edge_ptr, graphs.neighbours, str(hops))
    return cached_arrays("rooted-1", key, lambda: _build(graphs, hops))


def unsupported_reason(dataset: Dataset) -> str | None:
    """Say why the data set's subgraphs would be too large, or return None."""
    return _estimated_excess(dataset.graphs, FEWEST_HOPS)


def _build(graphs: Graphs, hops: int) -> Arrays:
    if reason := _estimated_excess(graphs, hops):
        raise InputError(reason)
    sizes, edges = _measure(graphs, np.arange(graphs.num_nodes), hops)
    if reason := _excess(graphs, hops, sizes, edges):
        raise InputError(reason)
    ball_ptr = np.append(0, sizes.cumsum())
    rows = int(ball_ptr[-1])
    out: Arrays = {
        "node": np.empty(rows, np.int32),
        "marks": np.empty((rows, 3), np.float32),
        "edge_ptr": np.zeros(rows + 1, np.int64),
        "neighbours": np.empty(edges.sum(), np.int32),
    }
    adjacency, largest = read_only_structure(graphs)[1:], int(sizes.max())
    cuts = np.searchsorted(ball_ptr, [*range(0, rows, _ROWS_PER_CALL), rows])
    for first, end in pairwise(cuts.tolist()):
        balls.extract(*adjacency, hops, first, ball_ptr[first : end + 1], largest, *out.values())
    return {"ball_ptr": ball_ptr, **out}


def _measure(graphs: Graphs, roots: np.ndarray, hops: int) -> np.ndarray:
    counts = np.empty((2, len(roots)), np.int64)
    balls.measure(*read_only_structure(graphs)[1:], roots, hops, counts)
    return counts


def _estimated_excess(graphs: Graphs, hops: int) -> str | None:
    """Apply `_excess` to a sample of roots, as even counting huge subgraphs takes long."""
    count = min(graphs.num_nodes, _SAMPLED_ROOTS)
    roots = np.random.default_rng(0).choice(graphs.num_nodes, count, replace=False)
    return _excess(graphs, hops, *_measure(graphs, roots, hops))


def _excess(graphs: Graphs, hops: int, sizes: np.ndarray, edges: np.ndarray) -> str | None:
    """Why the subgraphs cannot be built, given the sizes of all or of a sample."""
    rows = sizes.mean() * graphs.num_nodes
    columns = graphs.node_attributes.shape[1] + 2 * graphs.node_labels.shape[1]
    needed = rows * (_ROW_BYTES + _COLUMN_BYTES * columns)
    needed += edges.mean() * graphs.num_nodes * _EDGE_BYTES
    cycles = edges / 2 - sizes + 1
    steps = (np.minimum(sizes, cycles) ** 3 / 2 + sizes**2).mean() * graphs.num_nodes
    subject = f"The {hops}-hop rooted subgraphs"
    if needed > MAX_BYTES:
        return (
            f"{subject} would have about {rows / 1e6:,.0f} million nodes and need "
            f"{needed / 1e9:,.0f} GB; the limit is {MAX_BYTES / 1e9:.0f} GB."
        )
    if sizes.max() > MAX_BALL:
        return f"{subject} reach {sizes.max():,} nodes; the limit for one is {MAX_BALL:,}."
    if steps > MAX_STEPS:
        return f"{subject}' resistances would take {steps:.0e} steps; the limit is {MAX_STEPS:.0e}."
    return None
