"""Counts connected triples of nodes by shape and labels, without visiting each path."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.classical.learner import Floats, Indices
from cosgnn.hashing import Hashes
from cosgnn.jit import helper, kernel


@kernel
def count_triples(
    node_ptr: Indices,
    edge_ptr: Indices,
    neighbours: NDArray[np.int32],
    kind: Indices,
    corner: Hashes,
    centre: Hashes,
    end: Hashes,
) -> tuple[Indices, Hashes, Floats]:
    """Return how many sorts of triple each graph has, and their keys and counts.

    A triple's key is the sum of its nodes' hashes, which go by a node's `kind` and by its role: a
    triangle's corner, or a path's centre or end.
    """
    sizes = np.zeros(len(node_ptr) - 1, np.int64)
    keys, counts = [np.uint64(0)][:0], [0][:0]
    found = {np.uint64(0): 0}
    tally, present = np.zeros(len(corner), np.int64), np.zeros(len(corner), np.int64)
    adjacent_to = np.full(len(kind), -1)
    for graph in range(len(sizes)):
        found.clear()
        for u in range(node_ptr[graph], node_ptr[graph + 1]):
            # Every pair of neighbours counts as a path at first.
            a, distinct = kind[u], 0
            for v in neighbours[edge_ptr[u] : edge_ptr[u + 1]]:
                adjacent_to[v] = u
                distinct = _note(kind[v], tally, present, distinct)
            for i in range(distinct):
                b = present[i]
                for c in present[i:distinct]:
                    pairs = tally[b] * (tally[b] - 1) // 2 if b == c else tally[b] * tally[c]
                    _add(found, centre[a] + end[b] + end[c], pairs)
                tally[b] = 0

            # Each triangle w < v < u then takes back three of them.
            for v in neighbours[edge_ptr[u] : edge_ptr[u + 1]]:
                if v > u:
                    break
                b, distinct = kind[v], 0
                for w in neighbours[edge_ptr[v] : edge_ptr[v + 1]]:
                    if w > v:
                        break
                    if adjacent_to[w] == u:
                        distinct = _note(kind[w], tally, present, distinct)
                for c in present[:distinct]:
                    _add(found, corner[a] + corner[b] + corner[c], tally[c])
                    for middle in (a, b, c):
                        key = centre[middle] - end[middle] + end[a] + end[b] + end[c]
                        _add(found, key, -tally[c])
                    tally[c] = 0
        for key, count in found.items():
            if count:
                keys.append(key)
                counts.append(count)
                sizes[graph] += 1
    return sizes, np.array(keys), np.array(counts, np.float64)


@helper
def _note(kind: int, tally: Indices, present: Indices, distinct: int) -> int:
    """Count a node, and return how many kinds are now listed in `present`."""
    tally[kind] += 1
    if tally[kind] > 1:
        return distinct
    present[distinct] = kind
    return distinct + 1


@helper
def _add(found: Any, key: np.uint64, count: int) -> None:
    if count:
        found[key] = found.get(key, 0) + count
