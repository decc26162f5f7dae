"""The form in which kernels take graphs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.graphs import Graphs

Indices = NDArray[np.uint32]
"""Node or edge numbers. They are unsigned, so Numba need not test for a negative index."""
Words = NDArray[np.int64]
Flag = NDArray[np.uint8]
"""A stop flag of one byte. Once another thread sets it, kernels return early, with meaningless
results."""


class GraphSlice(NamedTuple):
    """Consecutive graphs as in `Graphs`, with nodes and edges counted from the first of them."""

    node_ptr: Indices
    edge_ptr: Indices
    neighbours: Indices

    # These avoid `np.diff`, whose overhead matters when graphs come one at a time.
    @property
    def sizes(self) -> Indices:
        return self.node_ptr[1:] - self.node_ptr[:-1]

    @property
    def degrees(self) -> Indices:
        return self.edge_ptr[1:] - self.edge_ptr[:-1]


def slice_graphs(graphs: Graphs, first: int, end: int) -> GraphSlice:
    """Copy the graphs first:end. A copy has the same Numba type even if `graphs` is read-only."""
    node_ptr = graphs.node_ptr[first : end + 1]
    edge_ptr = graphs.edge_ptr[node_ptr[0] : node_ptr[-1] + 1]
    return GraphSlice(
        _counted_from(node_ptr[0], node_ptr),
        _counted_from(edge_ptr[0], edge_ptr),
        _counted_from(node_ptr[0], graphs.neighbours[edge_ptr[0] : edge_ptr[-1]]),
    )


def scratch(rows: int, length: int) -> Indices:
    """Zeroed working arrays. Allocating here and not in the kernels shortens their compilation."""
    return np.zeros((rows, length + 1), np.uint32)


def wide_words(count: int) -> Words:
    """Room for `count` zeroed wide words, each on a cache line of its own."""
    words = np.zeros(8 * count + 8, np.int64)
    return words[-words.__array_interface__["data"][0] // 8 % 8 :]


def _counted_from(origin: int, values: NDArray[Any]) -> Indices:
    return (values - int(origin)).astype(np.uint32)
