"""The subgraph on each node's neighbours, and its efficiency."""

import numpy as np
from numpy.typing import NDArray

from cosgnn.jit import kernel
from cosgnn.structure.adjacency import Flag, GraphSlice, Indices, scratch
from cosgnn.structure.distances import inverse_distance_sums

_EDGES_AT_ONCE = 1 << 20


def orient(adjacency: GraphSlice, rank: Indices, support: Indices) -> GraphSlice:
    """Each edge that lies on a triangle, once: from its end of lower rank to the other."""
    later = GraphSlice(adjacency.node_ptr, scratch(1, len(rank))[0], scratch(1, len(support))[0])
    _keep_later(*adjacency[1:], rank, support, *later[1:])
    return later


def local_efficiencies(
    adjacency: GraphSlice, later: GraphSlice, support: Indices, stop: Flag
) -> NDArray[np.float64]:
    """For each node, the global efficiency of the subgraph on its neighbours."""
    nodes = len(adjacency.edge_ptr) - 1
    sums = np.zeros(nodes)
    members, edges, local = scratch(3, nodes)
    _sum_if_shallow(adjacency.edge_ptr, support, sums, members, edges)

    (remaining,) = members.nonzero()
    edges_so_far = edges[remaining].cumsum(dtype=np.int64)
    start = 0
    while start < len(remaining) and not stop[0]:
        end = int(edges_so_far.searchsorted(edges_so_far[start] + _EDGES_AT_ONCE))
        centres, start = remaining[start:end], end
        sizes = (len(centres), members[centres].sum(), edges[centres].sum())
        subgraphs = GraphSlice(*(np.zeros(size + 1, np.uint32) for size in sizes))
        _induce(*adjacency[1:], *later[1:], support, centres, local, *subgraphs)
        sums[centres] = inverse_distance_sums(subgraphs, stop)

    degree = adjacency.degrees.astype(np.float64)
    return sums / np.maximum(degree * (degree - 1), 1)


@kernel
def _keep_later(
    edge_ptr: Indices,
    neighbours: Indices,
    rank: Indices,
    support: Indices,
    later_ptr: Indices,
    later: Indices,
) -> None:
    kept = 0
    for node in range(len(rank)):
        for edge in range(edge_ptr[node], edge_ptr[node + 1]):
            later[kept] = neighbours[edge]
            kept += (support[edge] > 0) & (rank[neighbours[edge]] > rank[node])
        later_ptr[node + 1] = kept


@kernel
def _sum_if_shallow(
    edge_ptr: Indices,
    support: Indices,
    sums: NDArray[np.float64],
    members: Indices,
    edges: Indices,
) -> None:
    """Sum inverse distances where degrees show that none is above 2; else give the size.

    A neighbour's degree in the subgraph is the support of the edge to it. Those of degree 0 add
    nothing, and are not members.
    """
    for node in range(len(sums)):
        size = links = most = 0
        least = len(sums)
        for edge in range(edge_ptr[node], edge_ptr[node + 1]):
            if support[edge]:
                size += 1
                links += support[edge]
                most, least = max(most, support[edge]), min(least, support[edge])
        if most <= 1:
            sums[node] = links
        elif most == size - 1 or 2 * least >= size - 1:
            sums[node] = links + (size * (size - 1) - links) / 2
        else:
            members[node], edges[node] = size, links


@kernel
def _induce(
    edge_ptr: Indices,
    neighbours: Indices,
    later_ptr: Indices,
    later: Indices,
    support: Indices,
    centres: NDArray[np.int64],
    local: Indices,
    sub_node_ptr: Indices,
    sub_edge_ptr: Indices,
    sub_neighbours: Indices,
) -> None:
    """Pack the centres' neighbourhoods as graphs of their own."""
    size = total = 0
    for graph in range(len(centres)):
        start, end = edge_ptr[centres[graph]], edge_ptr[centres[graph] + 1]
        # local[v] is v's new number plus 1. sub_edge_ptr[local[v]] moves from v's start to its end.
        for edge in range(start, end):
            if support[edge]:
                size += 1
                local[neighbours[edge]], sub_edge_ptr[size] = size, total
                total += support[edge]
        sub_node_ptr[graph + 1] = size
        for edge in range(start, end):
            node = neighbours[edge]
            one = local[node]
            if one:
                for onward in range(later_ptr[node], later_ptr[node + 1]):
                    other = local[later[onward]]
                    if other:
                        sub_neighbours[sub_edge_ptr[one]] = other - 1
                        sub_neighbours[sub_edge_ptr[other]] = one - 1
                        sub_edge_ptr[one] += 1
                        sub_edge_ptr[other] += 1
        for edge in range(start, end):
            local[neighbours[edge]] = 0
