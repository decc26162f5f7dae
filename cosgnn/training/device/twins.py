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


def merge_twins(graphs: Graphs, node_features: list[np.ndarray]) -> Quotient:
    """Merge nodes that agree in `node_features` (each [N, k]), edge features and surroundings."""
    edge_features: list[np.ndarray] = [graphs.edge_labels, graphs.edge_attributes]
    colour = _hash_rows(node_features, graphs.num_nodes)
    edge_colour = _hash_rows(edge_features, len(graphs.neighbours))
    # Allocating here and not in the kernels shortens their compilation.
    table = np.empty(4 * np.diff(graphs.node_ptr).max(initial=1), np.int64)
    leader = np.empty(graphs.num_nodes, np.int64)
    _refine(*read_only_structure(graphs), colour, edge_colour, np.empty_like(colour), table, leader)
    return _quotient(graphs, leader)


def keep_all(graphs: Graphs) -> Quotient:
    """The quotient in which nothing is merged, so that each node has a row of its own."""
    return _quotient(graphs, np.arange(graphs.num_nodes))


def read_only_structure(graphs: Graphs) -> list[np.ndarray]:
    """Node pointers, edge pointers and neighbours, in the one form that kernels are compiled for.

    Numba compiles again for writable arrays, and those from Ray are read-only.
    """
    views = [array.view() for array in (graphs.node_ptr, graphs.edge_ptr, graphs.neighbours)]
    for view in views:
        view.flags.writeable = False
    return views


def _quotient(graphs: Graphs, leader: Indices) -> Quotient:
    leads = leader == np.arange(graphs.num_nodes)
    rows_before = np.concatenate([[0], np.cumsum(leads)])
    node, row = np.flatnonzero(leads), rows_before[leader]
    size = np.bincount(row, minlength=len(node))
    edge_ptr, tally = np.zeros(len(node) + 1, np.int64), np.zeros(len(node), np.int64)
    room = [np.empty(len(graphs.neighbours), kind) for kind in (np.int32, np.float32, np.float32)]
    _count_edges(*read_only_structure(graphs)[1:], node, row, size, tally, edge_ptr, *room)
    edges: list[np.ndarray] = [array[: edge_ptr[-1]].copy() for array in room]
    return Quotient(node, size, rows_before[graphs.node_ptr], edge_ptr, *edges)


def _hash_rows(tables: list[np.ndarray], rows: int) -> NDArray[np.uint64]:
    digest = np.zeros(rows, np.uint64)
    for table in tables:
        for column in table.T:
            _absorb(digest, column.view(f"u{column.itemsize}").astype(np.uint64))
    return digest


@kernel
def _absorb(digest: NDArray[np.uint64], column: NDArray[np.uint64]) -> None:
    for i in range(len(digest)):
        digest[i] = _mix(_mix(digest[i]) ^ column[i])


@kernel
def _refine(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: NDArray[np.int32],
    colour: NDArray[np.uint64],
    edge_colour: NDArray[np.uint64],
    refined: NDArray[np.uint64],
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
    node: Indices,
    row: Indices,
    size: Indices,
    tally: Indices,
    ptr: Indices,
    offset: NDArray[np.int32],
    count: NDArray[np.float32],
    reverse_count: NDArray[np.float32],
) -> None:
    edges = 0
    for i, v in enumerate(node):
        for e in range(edge_ptr[v], edge_ptr[v + 1]):
            j = row[neighbours[e]]
            if tally[j] == 0:
                offset[edges] = j - i
                edges += 1
            tally[j] += 1
        for e in range(ptr[i], edges):
            j = i + offset[e]
            count[e], reverse_count[e] = tally[j], tally[j] * size[i] // size[j]
            tally[j] = 0
        ptr[i + 1] = edges
