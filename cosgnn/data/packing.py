"""From a raw edge list to the packed store, whatever the source."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosgnn.data.dataset import Cleaning
from cosgnn.data.graphs import Graphs, pointers

_SELF_LOOP = -1


def pack_graphs(
    sizes: ArrayLike,
    edges: NDArray[np.integer],
    *,
    node_labels: NDArray[np.int64] | None = None,
    node_attributes: NDArray[np.float32] | None = None,
    edge_labels: NDArray[np.int64] | None = None,
    edge_attributes: NDArray[np.float32] | None = None,
) -> tuple[Graphs, Cleaning]:
    """Pack graphs, dropping self-loops and duplicate edges and mirroring one-way edges.

    Args:
        sizes: The number of nodes of each graph.
        edges: [listed edges, 2]; nodes count from 0 over the whole set, graph after graph.
        node_labels, node_attributes: [nodes, columns].
        edge_labels, edge_attributes: [listed edges, columns]. A repeated edge keeps its first
            row, and a mirrored edge gets the row of its reverse.
    """
    node_ptr = pointers(sizes)
    num_nodes = int(node_ptr[-1])
    keys = _keys(edges)
    keys.sort()
    self_loops = int(np.searchsorted(keys, _SELF_LOOP, "right"))
    keys = _distinct(keys[self_loops:])
    distinct = len(keys)
    keys = _mirrored(keys)

    if edge_labels is not None or edge_attributes is not None:
        rows = _first_listings(_keys(edges), keys, symmetric=len(keys) == distinct)
        edge_labels = None if edge_labels is None else edge_labels.take(rows, axis=0)
        edge_attributes = None if edge_attributes is None else edge_attributes.take(rows, axis=0)

    graphs = Graphs(
        node_ptr=node_ptr,
        edge_ptr=pointers(np.bincount(keys >> 32, minlength=num_nodes)),
        neighbours=keys.astype(np.int32),
        node_labels=_columns(node_labels, num_nodes, np.int64),
        node_attributes=_columns(node_attributes, num_nodes, np.float32),
        edge_labels=_columns(edge_labels, len(keys), np.int64),
        edge_attributes=_columns(edge_attributes, len(keys), np.float32),
    )
    return graphs, Cleaning(
        self_loops=self_loops,
        duplicate_edges=len(edges) - self_loops - distinct,
        one_way_edges=len(keys) - distinct,
    )


def pack_local_edges(
    sizes: ArrayLike,
    edge_counts: ArrayLike,
    edges: NDArray[Any],
    directed: bool | NDArray[np.bool_] = False,
    **features: Any,
) -> tuple[Graphs, Cleaning]:
    """`pack_graphs` for edges that are listed graph by graph, with nodes counted from 0 in each.

    Args:
        directed: For all edges, or for each. An undirected edge never counts as one-way.
    """
    edges = edges + np.repeat(pointers(sizes)[:-1], np.asarray(edge_counts, np.int64))[:, None]
    graphs, cleaning = pack_graphs(sizes, edges, **features)
    if np.all(directed):
        return graphs, cleaning
    one_way = 0
    if np.any(directed):
        both_ways = np.concatenate([edges, edges[np.logical_not(directed), ::-1]])
        one_way = pack_graphs(sizes, both_ways)[1].one_way_edges
    return graphs, replace(cleaning, one_way_edges=one_way)


def _keys(edges: NDArray[np.integer]) -> NDArray[np.int64]:
    """Encode each edge as one sortable number: its source in the high half, its target below."""
    keys = edges[:, 0].astype(np.int64)
    keys <<= 32
    keys |= edges[:, 1]
    keys[edges[:, 0] == edges[:, 1]] = _SELF_LOOP
    return keys


def _mirrored(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Add the missing reverse edges to keys that are sorted and distinct."""
    reverses = _reverse(keys)
    reverses.sort()
    if np.array_equal(keys, reverses):
        return keys
    both = np.concatenate([keys, reverses])
    del reverses
    both.sort()
    return _distinct(both)


def _first_listings(
    listed: NDArray[np.int64], keys: NDArray[np.int64], symmetric: bool
) -> NDArray[np.int64]:
    """Find the row on which each edge is first listed or, failing that, its reverse."""
    candidates = listed if symmetric else np.concatenate([listed, _reverse(listed)])
    order = np.argsort(candidates, kind="stable")
    if len(order) > len(keys):
        order = order[np.searchsorted(candidates[order], keys)]
    order[order >= len(listed)] -= len(listed)
    return order


def _reverse(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    halves = keys.view(np.int32)
    swapped = np.empty_like(halves)
    swapped[::2], swapped[1::2] = halves[1::2], halves[::2]
    return swapped.view(np.int64)


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Drop the repeats from sorted keys. `np.unique` would be many times slower."""
    is_new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return keys if is_new.all() else keys[is_new]


def _columns(values: NDArray[Any] | None, rows: int, dtype: type) -> NDArray[Any]:
    return np.empty((rows, 0), dtype) if values is None else np.ascontiguousarray(values, dtype)
