"""Compiled searches through graphs. They stand apart, so that checks load no Numba."""

from typing import Any

import numpy as np

from cosgnn.jit import kernel

PAIR_SIZE = 1024
_FARTHEST = 30


@kernel
def add_path_shares(edge_ptr: Any, neighbours: Any, carried: Any) -> None:
    """Add to each directed edge its share of all pairs' shortest paths (Brandes, 2001).

    The paths from a leaf are those from its neighbour, so one search serves a node and its leaves.
    """
    nodes = len(edge_ptr) - 1
    depth, order = np.zeros(nodes, np.uint32), np.empty(nodes, np.uint32)
    paths, onward = np.zeros(nodes), np.zeros(nodes)
    # The edges that lie on shortest paths, with their near ends, in the order of the search.
    steps, tails = np.empty(len(neighbours), np.uint32), np.empty(len(neighbours), np.uint32)
    degree = edge_ptr[1:] - edge_ptr[:-1]
    for source in range(nodes):
        if degree[source] == 1 and degree[neighbours[edge_ptr[source]]] > 1:
            continue
        order[0], depth[source], paths[source] = source, 1, 1
        visited, reached, taken = 0, 1, 0
        while visited < reached:
            node = order[visited]
            visited += 1
            for edge in range(edge_ptr[node], edge_ptr[node + 1]):
                other = neighbours[edge]
                if depth[other] == 0:
                    order[reached], depth[other] = other, depth[node] + 1
                    reached += 1
                if depth[other] > depth[node]:
                    paths[other] += paths[node]
                    steps[taken], tails[taken] = edge, node
                    taken += 1
        sources = 1
        for edge in range(edge_ptr[source], edge_ptr[source + 1]):
            if degree[source] > 1 and degree[neighbours[edge]] == 1:
                sources += 1
                # The leaf's own edge carries all of its paths, of which the search counts one.
                carried[edge] += reached - 2
        for step in range(taken - 1, -1, -1):
            edge, node = steps[step], tails[step]
            other = neighbours[edge]
            share = paths[node] / paths[other] * (1 + onward[other])
            onward[node] += share
            carried[edge] += sources * share
        for node in order[:reached]:
            depth[node], paths[node], onward[node] = 0, 0, 0


@kernel
def count_common_neighbours(edge_ptr: Any, neighbours: Any, common: Any) -> None:
    """Count for each directed edge the nodes that are linked to both of its ends."""
    marked_by = np.full(len(edge_ptr) - 1, -1)
    for node in range(len(edge_ptr) - 1):
        for edge in range(edge_ptr[node], edge_ptr[node + 1]):
            marked_by[neighbours[edge]] = node
        for edge in range(edge_ptr[node], edge_ptr[node + 1]):
            other = neighbours[edge]
            for further in range(edge_ptr[other], edge_ptr[other + 1]):
                common[edge] += marked_by[neighbours[further]] == node


@kernel
def count_atom_pairs(owner: Any, edge_ptr: Any, neighbours: Any, types: Any, counts: Any) -> None:
    """Count each molecule's pairs of atoms by their types and distance (Carhart et al., 1985).

    The pairs have RDKit's numbers, folded to `PAIR_SIZE`. RDKit's own count takes cubic time.
    """
    depth, order = np.zeros(len(types), np.int64), np.empty(len(types), np.int64)
    for source in range(len(types)):
        order[0], depth[source] = source, 1
        visited, reached = 0, 1
        while visited < reached and depth[order[visited]] <= _FARTHEST:
            node = order[visited]
            visited += 1
            for other in neighbours[edge_ptr[node] : edge_ptr[node + 1]]:
                if depth[other] == 0:
                    order[reached], depth[other] = other, depth[node] + 1
                    reached += 1
                    if other > source:
                        low, high = (
                            min(types[source], types[other]),
                            max(types[source], types[other]),
                        )
                        pair = high << 14 | low << 5 | depth[node]
                        counts[owner[source], (pair * 0x9E3779B1 >> 22) % PAIR_SIZE] += 1
        for node in order[:reached]:
            depth[node] = 0
