"""ECC's pyramid of reduced graphs, as tables that a batch carries."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from cosgnn.cache import Arrays, cached_arrays
from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Prepared
from cosgnn.nn.hierarchical.preparation.kron import reduce_graph
from cosgnn.nn.hierarchical.preparation.ranking import ranked, ranking_key

REDUCTIONS = 2

# Raise the number whenever the ranking or a reduced graph would change.
_CACHE_KIND = "pyramid-1"


@dataclass(frozen=True)
class Pyramid:
    """Adds the reduced graphs as tables. Their nodes keep the rows that they have in the input.

    The node table "depth" counts the reductions that a node survives, and "heir" is the offset to
    the node that it is then pooled into. After reduction r (from 0), node v owns edges
    start[v, r]:stop[v, r] of the tables "offset" and "strength". The input's own edge features
    become the tables "labels" and "attributes".
    """

    def __call__(self, data: Prepared) -> Prepared:
        graphs = data.graphs
        built = cached_arrays(_CACHE_KIND, ranking_key(graphs), lambda: _build(graphs))
        nodes = {
            "depth": built["depth"][:, None],
            "heir": built["heir"][:, None],
            "start": built["ptr"][:-1],
            "stop": built["ptr"][1:],
        }
        edges = {
            "offset": built["offset"].astype(np.int64)[:, None],
            "strength": built["strength"][:, None],
            "labels": graphs.edge_labels,
            "attributes": graphs.edge_attributes,
        }
        return replace(data, node_tables=nodes, edge_tables=edges)


def _build(graphs: Graphs) -> Arrays:
    # In ranked order, rounding and ties fall the same way however the file numbered the nodes.
    nodes, adjacency = ranked(graphs)
    depth, heir = np.zeros((2, graphs.num_nodes), np.int64)
    ptrs, offsets = [], []
    strengths: list[np.ndarray] = []
    for _ in range(REDUCTIONS):
        kept, heirs, adjacency = reduce_graph(adjacency)
        heir[nodes] = nodes[heirs] - nodes
        nodes = nodes[kept]
        depth[nodes] += 1
        edges = adjacency.tocoo()
        level = csr_array((edges.data, (nodes[edges.row], nodes[edges.col])), (len(depth),) * 2)
        ptrs.append(level.indptr.astype(np.int64) + sum(map(len, strengths)))
        offsets.append(level.indices - np.repeat(np.arange(len(depth)), np.diff(level.indptr)))
        strengths.append(level.data)
    return {
        "depth": depth,
        "heir": heir,
        "ptr": np.stack(ptrs, axis=1),
        "offset": np.concatenate(offsets).astype(np.int32),
        "strength": np.concatenate(strengths).astype(np.float32),
    }
