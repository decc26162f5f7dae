"""Finds twin nodes: those of one graph that colour refinement cannot tell apart.

Message passing gives twins equal embeddings at every depth, so one weighted row can stand for them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.graphs import Graphs
from cosgnn.hashing import splitmix
from cosgnn.jit import helper, kernel

Indices = NDArray[np.int64]
Colours = NDArray[np.uint64]

# Refinement needs up to a round for every two nodes (a path does). A graph that has not settled by
# this round is left unmerged, which keeps the time linear.
MAX_ROUNDS = 64

_mix = helper(splitmix)


class Quotient(NamedTuple):
    """Graphs whose R rows are classes of nodes."""

    node: Indices
    """[R]; the first node of each class."""
    size: Indices
    """[R]."""
    row_ptr: Indices
    """[G + 1]."""
    edge_ptr: Indices
    """[R + 1]."""
    offset: NDArray[np.int32]
    """[E]; from a row to the neighbouring row, which may be itself."""
    weight: NDArray[np.float32]
    """[E]; how many neighbours each node of the row has in the neighbouring row."""
    reverse_weight: NDArray[np.float32]
    """[E]; the same, seen from the neighbouring row."""
    edge: Indices
    """[E]; the first edge of the graphs that each stands for."""


def merge_twins(
    graphs: Graphs, node_features: list[np.ndarray], edge_kinds: Colours | None = None
) -> Quotient:
    """Merge nodes that agree in `node_features` (each [N, k]), edge features and surroundings.

    Args:
        edge_kinds: [E]. Edges of different kinds stay apart. Without kinds, all edges between two
            classes become one.
    """
    colour = hash_rows(node_features, graphs.num_nodes)
    edge_colour = edge_colours(graphs) if edge_kinds is None else edge_kinds
    # Allocating here and not in the kernels shortens their compilation.
    table = np.empty(4 * np.diff(graphs.node_ptr).max(initial=1), np.int64)
    leader = np.empty(graphs.num_nodes, np.int64)
    _refine(*read_only_structure(graphs), colour, edge_colour, np.empty_like(colour), table, leader)
    return _quotient(graphs, leader, edge_kinds)


def keep_all(graphs: Graphs) -> Quotient:
    """The quotient in which nothing is merged, so that each node has a row of its own."""
    return _quotient(graphs, np.arange(graphs.num_nodes))


def edge_colours(graphs: Graphs) -> Colours:
    """A hash of each directed edge's features."""
    return hash_rows([graphs.edge_labels, graphs.edge_attributes], len(graphs.neighbours))


def read_only_structure(graphs: Graphs) -> list[np.ndarray]:
    """Node pointers, edge pointers and neighbours, in the one form that kernels are compiled for.

    Numba compiles again for writable arrays, and those from Ray are read-only.
    """
    views = [array.view() for array in (graphs.node_ptr, graphs.edge_ptr, graphs.neighbours)]
    for view in views:
        view.flags.writeable = False
    return views


def _quotient(graphs: Graphs, leader: Indices, edge_kinds: Colours | None = None) -> Quotient:
    leads = leader == np.arange(graphs.num_nodes)
    rows_before = np.concatenate([[0], np.cumsum(leads)])
    node, row = np.flatnonzero(leads), rows_before[leader]
    size = np.bincount(row, minlength=len(node))
    edge_ptr, latest = np.zeros(len(node) + 1, np.int64), np.full(len(node), -1, np.int64)
    kinds = np.zeros(len(graphs.neighbours), np.uint64) if edge_kinds is None else edge_kinds
    types = (np.int32, np.float32, np.float32, np.int64)
    room = [np.empty(len(graphs.neighbours), kind) for kind in types]
    work = latest, np.empty(np.diff(graphs.edge_ptr).max(initial=0), np.int64)
    _count_edges(*read_only_structure(graphs)[1:], kinds, node, row, size, *work, edge_ptr, *room)
    edges: list[np.ndarray] = [array[: edge_ptr[-1]].copy() for array in room]
    return Quotient(node, size, rows_before[graphs.node_ptr], edge_ptr, *edges)


def hash_rows(tables: list[np.ndarray], rows: int) -> Colours:
    digest = np.zeros(rows, np.uint64)
    for table in tables:
        for column in table.T:
            _absorb(digest, column.view(f"u{column.itemsize}").astype(np.uint64))
    return digest


@kernel
def _absorb(digest: Colours, column: Colours) -> None:
    for i in range(len(digest)):
        digest[i] = _mix(_mix(digest[i]) ^ column[i])


@kernel
def _refine(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: NDArray[np.int32],
    colour: Colours,
    edge_colour: Colours,
    refined: Colours,
    table: Indices,
    leader: Indices,
) -> None:
    """Fill `leader` with the first node of each node's class. Colours are 64-bit hashes."""
    for g in range(len(node_ptr) - 1):
        first, last = node_ptr[g], node_ptr[g + 1]
        slots = 4
        while slots < 2 * (last - first):
            slots *= 2
        previous = -1
        for _ in range(MAX_ROUNDS):
            for place in range(slots):
                table[place] = -1
            classes = 0
            for v in range(first, last):
                slot = np.int64(colour[v] >> np.uint64(1)) & (slots - 1)
                while table[slot] >= 0 and colour[table[slot]] != colour[v]:
                    slot = (slot + 1) & (slots - 1)
                if table[slot] < 0:
                    table[slot] = v
                    classes += 1
                leader[v] = table[slot]
            if classes in (previous, last - first):
                break
            previous = classes
            for v in range(first, last):
                around = np.uint64(0)
                for e in range(edge_ptr[v], edge_ptr[v + 1]):
                    around += _mix(colour[neighbours[e]] ^ edge_colour[e])
                refined[v] = _mix(_mix(around) ^ colour[v])
            for v in range(first, last):
                colour[v] = refined[v]
        else:
            for v in range(first, last):
                leader[v] = v


@kernel
def _count_edges(
    edge_ptr: Indices,
    neighbours: NDArray[np.int32],
    kinds: Colours,
    node: Indices,
    row: Indices,
    size: Indices,
    latest: Indices,
    earlier: Indices,
    ptr: Indices,
    offset: NDArray[np.int32],
    count: NDArray[np.float32],
    reverse_count: NDArray[np.float32],
    original: Indices,
) -> None:
    """A row's edges to row j form a chain, which starts at `latest[j]` and follows `earlier`."""
    edges = 0
    for i, v in enumerate(node):
        first = ptr[i]
        for e in range(edge_ptr[v], edge_ptr[v + 1]):
            j = row[neighbours[e]]
            place = latest[j]
            while place >= first and kinds[original[place]] != kinds[e]:
                place = earlier[place - first]
            if place < first:
                place, earlier[edges - first] = edges, latest[j]
                latest[j], offset[place], count[place], original[place] = place, j - i, 0, e
                edges += 1
            count[place] += 1
        for e in range(first, edges):
            reverse_count[e] = np.int64(count[e]) * size[i] // size[i + offset[e]]
        ptr[i + 1] = edges
