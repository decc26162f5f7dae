"""The packed store: a whole data set in a few flat arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Graphs:
    """Simple undirected graphs in one CSR structure, with raw features.

    G counts graphs, N nodes and E directed edges: each edge is stored once from either end.
    A feature that the data lacks has zero columns. Arrays may be read-only.
    """

    node_ptr: NDArray[np.int64]
    """[G + 1]; graph g owns nodes node_ptr[g]:node_ptr[g + 1]."""
    edge_ptr: NDArray[np.int64]
    """[N + 1]; node v owns edges edge_ptr[v]:edge_ptr[v + 1]."""
    neighbours: NDArray[np.int32]
    """[E]; the far end of each edge, counted over the whole set and ascending for each node."""
    node_labels: NDArray[np.int64]
    """[N, label columns]; categories, with the file's own values."""
    node_attributes: NDArray[np.float32]
    """[N, attribute columns]; finite and unscaled."""
    edge_labels: NDArray[np.int64]
    """[E, label columns]."""
    edge_attributes: NDArray[np.float32]
    """[E, attribute columns]."""

    @property
    def num_graphs(self) -> int:
        return len(self.node_ptr) - 1

    @property
    def num_nodes(self) -> int:
        return len(self.edge_ptr) - 1
