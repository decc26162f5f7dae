"""PATCHY-SAN's receptive fields."""

from dataclasses import dataclass, replace

import numpy as np

from cosgnn.cache import Arrays, cached_arrays
from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Prepared
from cosgnn.jit import kernel
from cosgnn.nn.hierarchical.preparation.ranking import ranked, ranking_key

# Raise the number whenever the ranking or a field would change.
_CACHE_KIND = "fields-1"


@dataclass(frozen=True)
class ReceptiveFields:
    """Adds the node table "fields", whose row i in a graph is the field of its i-th best node.

    A field lists the `size` nodes nearest to its root, by distance and then by rank. Nodes count
    from 1 within their graph, and 0 pads the field of a small component.
    """

    size: int

    def __call__(self, data: Prepared) -> Prepared:
        key = ranking_key(data.graphs, self.size)
        fields = cached_arrays(_CACHE_KIND, key, lambda: self._build(data.graphs))["fields"]
        return replace(data, node_tables={**data.node_tables, "fields": fields.astype(np.int64)})

    def _build(self, graphs: Graphs) -> Arrays:
        order, adjacency = ranked(graphs)
        ranks = np.full((graphs.num_nodes, self.size), -1)
        _grow(adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64), ranks)
        first = np.repeat(graphs.node_ptr[:-1], np.diff(graphs.node_ptr))
        numbers = np.append(order - first + 1, 0).astype(np.int32)
        return {"fields": numbers[ranks]}


@kernel
def _grow(edge_ptr: np.ndarray, neighbours: np.ndarray, fields: np.ndarray) -> None:
    """Breadth-first search from every node of a graph whose nodes are numbered by rank."""
    nodes, size = fields.shape
    seen_from = np.full(nodes, -1)
    for root in range(nodes):
        fields[root, 0] = seen_from[root] = root
        shell, count = 0, 1
        while shell < count < size:
            known = count
            for place in range(shell, known):
                node = fields[root, place]
                # Neighbours ascend, so a hub's later ones cannot make it into the field.
                for edge in range(edge_ptr[node], min(edge_ptr[node + 1], edge_ptr[node] + size)):
                    found = neighbours[edge]
                    if seen_from[found] == root:
                        continue
                    seen_from[found] = root
                    slot = count
                    while slot > known and fields[root, slot - 1] > found:
                        if slot < size:
                            fields[root, slot] = fields[root, slot - 1]
                        slot -= 1
                    if slot < size:
                        fields[root, slot] = found
                    count = min(count + 1, size)
            shell = known
