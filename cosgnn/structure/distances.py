"""Sums of inverse distances, by breadth-first search from 512 sources at once."""

import numpy as np
from numba import int64
from numpy.typing import NDArray

from cosgnn.jit import helper, kernel
from cosgnn.structure.adjacency import Flag, GraphSlice, Indices, Words, scratch, wide_words
from cosgnn.structure.intrinsics import (
    WIDE_BITS,
    count_wide,
    either,
    empty_wide,
    is_set,
    load_wide,
    store_wide,
)


def inverse_distance_sums(
    adjacency: GraphSlice, stop: Flag, share: int = 0, shares: int = 1
) -> NDArray[np.float64]:
    """For each graph, the sum of 1 / distance over the ordered pairs of connected nodes.

    Args:
        share, shares: Search from this share of the sources only. The shares add up to the whole.
    """
    sums = np.zeros(len(adjacency.node_ptr) - 1)
    largest = int(adjacency.sizes.max(initial=0))
    reach = wide_words(2 * largest)
    _sum_inverse_distances(*adjacency, share, shares, *scratch(8, largest), reach, sums, stop)
    return sums


@helper
def _visit(
    edge_ptr: Indices,
    neighbours: Indices,
    first: int,
    queue: Indices,
    head: int,
    tail: int,
    limit: int,
    mark: Indices,
    stamp: int,
    last: int,
) -> int:
    """Queue the neighbours of queue[head:last] whose mark is below `stamp`, until the queue has
    `limit` nodes, and return its new length. Nodes are counted from `first`."""
    while head < min(tail, last) and tail < limit:
        node = first + queue[head]
        head += 1
        for edge in range(edge_ptr[node], edge_ptr[node + 1]):
            other = np.uint32(neighbours[edge] - first)
            queue[tail] = other
            tail += mark[other] < stamp
            mark[other] = max(mark[other], stamp)
    return tail


@kernel
def _sum_inverse_distances(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: Indices,
    share: int,
    shares: int,
    component: Indices,
    sources: Indices,
    mark: Indices,
    queue: Indices,
    active: Indices,
    reached_by: Indices,
    sources_in: Indices,
    placed: Indices,
    reach: Words,
    sums: NDArray[np.float64],
    stop: Flag,
) -> None:
    """Each node holds a bit for each source within the current distance of it.

    A step ORs the bits of a node's neighbours into its own. Only active nodes take steps: those
    that some of the sources have reached, but not yet all that can.
    """
    for graph in range(len(sums)):
        first = int64(node_ptr[graph])
        size = node_ptr[graph + 1] - first
        for node in range(size):
            component[node] = mark[node] = placed[node] = 0

        # Components, with stamps that fall so that an earlier one is never entered again.
        tail = int64(0)
        for node in range(size):
            if not component[node]:
                sources[tail], component[node] = node, size - node
                tail = _visit(
                    edge_ptr, neighbours, first, sources, tail, tail + 1, size, component,
                    size - node, size,
                )  # fmt: skip

        # Sources that lie close together pass any node in few steps, so batch them as balls.
        if size > WIDE_BITS:
            for place in range(size):
                queue[place] = sources[place]
            tail = int64(0)
            for place in range(size):
                node = queue[place]
                if not placed[node]:
                    sources[tail], placed[node] = node, 1
                    full = min(size, (tail // WIDE_BITS + 1) * WIDE_BITS)
                    tail = _visit(
                        edge_ptr, neighbours, first, sources, tail, tail + 1, full, placed,
                        int64(1), size,
                    )  # fmt: skip

        for start in range(share * WIDE_BITS, size, shares * WIDE_BITS):
            batch = min(WIDE_BITS, size - start)
            for node in range(size):
                store_wide(reach, node, empty_wide())
                store_wide(reach, size + node, empty_wide())
                reached_by[node] = sources_in[node + 1] = 0
            for bit in range(batch):
                node = sources[start + bit]
                reach[8 * node + (bit >> 6)] = 1 << (bit & 63)
                queue[bit] = active[bit] = node
                mark[node], reached_by[node] = start + 1, 1
                sources_in[component[node]] += 1

            # The two halves of `reach` take turns. A finished node's older half goes stale, but
            # its neighbours finish one step later and never read it.
            old, new = int64(0), size
            head, tail, num_active, distance = int64(0), batch, batch, 0
            while not is_set(stop):
                distance += 1
                grown = _visit(
                    edge_ptr, neighbours, first, queue, head, tail, size, mark, start + 1, tail
                )
                for place in range(tail, grown):
                    active[num_active] = queue[place]
                    num_active += 1
                head, tail = tail, grown
                if not num_active:
                    break
                pairs = kept = 0
                for place in range(num_active):
                    node = active[place]
                    bits = load_wide(reach, old + node)
                    for edge in range(edge_ptr[first + node], edge_ptr[first + node + 1]):
                        bits = either(bits, load_wide(reach, old - first + neighbours[edge]))
                    store_wide(reach, new + node, bits)
                    count = count_wide(bits)
                    pairs += count - reached_by[node]
                    reached_by[node] = count
                    active[kept] = node
                    kept += count < sources_in[component[node]]
                sums[graph] += pairs / distance
                old, new, num_active = new, old, kept
