"""Core numbers, the degeneracy order and bridges, each in time linear in the edges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.jit import kernel
from cosgnn.structure.adjacency import GraphSlice, Indices, scratch


class Cores(NamedTuple):
    number: Indices
    rank: Indices
    """Each node's place in an order where it has at most its core number of later neighbours."""


def find_cores(adjacency: GraphSlice) -> Cores:
    nodes = len(adjacency.edge_ptr) - 1
    number, rank, order, bucket = scratch(4, nodes)
    _peel(*adjacency, number, rank, order, bucket)
    return Cores(number[:nodes], rank[:nodes])


def find_bridges(adjacency: GraphSlice) -> NDArray[np.bool_]:
    """For each graph, whether it has an edge that lies on no cycle."""
    has_bridge = np.zeros(len(adjacency.node_ptr) - 1, np.bool_)
    _search_bridges(*adjacency, *scratch(4, len(adjacency.edge_ptr)), has_bridge)
    return has_bridge


@kernel
def _peel(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: Indices,
    degree: Indices,
    rank: Indices,
    order: Indices,
    bucket: Indices,
) -> None:
    """Remove a node of least degree until none is left (Batagelj and Zaversnik 2003)."""
    for graph in range(len(node_ptr) - 1):
        first, end = node_ptr[graph], node_ptr[graph + 1]
        for size in range(end - first):
            bucket[size] = 0
        for node in range(first, end):
            degree[node] = edge_ptr[node + 1] - edge_ptr[node]
            bucket[degree[node]] += 1
        total = first + 0
        for size in range(end - first):
            total += bucket[size]
            bucket[size] = total
        for node in range(first, end):
            bucket[degree[node]] -= 1
            rank[node] = bucket[degree[node]]
            order[rank[node]] = node

        # bucket[d] is now where the nodes of degree d start in `order`.
        for place in range(first, end):
            node = order[place]
            for edge in range(edge_ptr[node], edge_ptr[node + 1]):
                other = neighbours[edge]
                if degree[other] > degree[node]:
                    front = bucket[degree[other]]
                    displaced = order[front]
                    order[rank[other]], rank[displaced] = displaced, rank[other]
                    order[front], rank[other] = other, front
                    bucket[degree[other]] += 1
                    degree[other] -= 1


@kernel
def _search_bridges(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: Indices,
    depth: Indices,
    highest: Indices,
    path: Indices,
    cursor: Indices,
    has_bridge: NDArray[np.bool_],
) -> None:
    """Depth-first search: a tree edge is a bridge if nothing below it links to above it."""
    for graph in range(len(node_ptr) - 1):
        found = False
        for node in range(node_ptr[graph], node_ptr[graph + 1]):
            if edge_ptr[node + 1] - edge_ptr[node] == 1:
                found = True
                break
        for root in range(node_ptr[graph], node_ptr[graph + 1]):
            if found or depth[root]:
                continue
            top = 1
            path[1], cursor[1], highest[1], depth[root] = root, edge_ptr[root], 1, 1
            while top and not found:
                if cursor[top] == edge_ptr[path[top] + 1]:
                    found = top > 1 and highest[top] == top
                    top -= 1
                    highest[top] = min(highest[top], highest[top + 1])
                    continue
                other = neighbours[cursor[top]]
                cursor[top] += 1
                if not depth[other]:
                    top += 1
                    path[top], cursor[top] = other, edge_ptr[other]
                    highest[top] = depth[other] = top
                elif depth[other] != top - 1:
                    highest[top] = min(highest[top], depth[other])
        has_bridge[graph] = found
