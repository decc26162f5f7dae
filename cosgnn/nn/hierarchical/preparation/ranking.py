"""An order of each graph's nodes that does not depend on how the file numbered them."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cosgnn.cache import content_hash
from cosgnn.data.duplicates.refinement import Refiner
from cosgnn.data.graphs import Graphs

STEPS_PER_ITEM = 5_000
"""The work allowed for each node and edge of a graph. Any ties then left keep the file's order."""


class _Colourer(Refiner):
    def colours(self, graph: int, nodes: int, edges: int) -> NDArray[np.int64]:
        """Refine and single out nodes until all differ. Each graph has a budget of its own."""
        self._steps[0] = STEPS_PER_ITEM * (1 + nodes + edges)
        self.hashes(np.array([graph]), levels=nodes + 1)
        return self._colours[:nodes]


def ranked(graphs: Graphs) -> tuple[NDArray[np.int64], csr_array]:
    """All nodes, each graph's from best to worst, and the adjacency matrix in that order.

    High degree comes first. Then come the label, the numbers of walks of two and three steps, and
    the Weisfeiler-Leman colour, with symmetric nodes singled out in turn.
    """
    sizes, edges = np.diff(graphs.node_ptr), np.diff(graphs.edge_ptr[graphs.node_ptr])
    colourer, colours = _Colourer(graphs, 0), np.zeros(graphs.num_nodes, np.int64)
    for graph, first in enumerate(graphs.node_ptr[:-1]):
        colours[first : first + sizes[graph]] = colourer.colours(graph, sizes[graph], edges[graph])
    entries = (np.ones(len(graphs.neighbours)), graphs.neighbours, graphs.edge_ptr)
    adjacency = csr_array(entries, shape=(graphs.num_nodes, graphs.num_nodes))
    degree = np.diff(graphs.edge_ptr)
    walks = adjacency @ degree
    owner = np.repeat(np.arange(graphs.num_graphs), sizes)
    order = np.lexsort(
        (colours, -(adjacency @ walks), -walks, *graphs.node_labels.T, -degree, owner)
    )
    return order, reorder(adjacency, order)


def reorder(adjacency: csr_array, order: NDArray[np.int64]) -> csr_array:
    return adjacency[order][:, order].sorted_indices()


def ranking_key(graphs: Graphs, *settings: int) -> str:
    """A cache key for what is computed from the ranking, which features help to decide."""
    structure = (graphs.node_ptr, graphs.edge_ptr, graphs.neighbours)
    nodes = (graphs.node_labels, graphs.node_attributes)
    edges = (graphs.edge_labels, graphs.edge_attributes)
    return content_hash(*structure, *nodes, *edges, np.array(settings))
