"""Statistics, computed once for each set of graphs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.graphs import Graphs
from cosgnn.metering import off_the_clock
from cosgnn.structure.table import Structure, statistic_names

# Raise the number whenever a statistic's value would change.
_CACHE_KIND = "structure-1"


def cached_structure(
    graphs: Graphs, cliques: bool = True, progress: Callable[[int, int], None] | None = None
) -> Structure:
    """Compute the unscaled statistics of CoS-GNN, or load them from the cache.

    The cache's key is made from the nodes and edges alone, so features and labels may change.

    Args:
        graphs: Usually the `graphs` of a data set.
        cliques: False leaves out the three clique columns, whose cost can grow exponentially.
        progress: Called with the pieces of work done and planned.

    Example:
        >>> from cosgnn.data.loading import load_dataset
        >>> structure = cached_structure(load_dataset("demo-cycles").graphs)
        >>> structure.graph.shape, structure.node_names[:2]
        ((150, 6), ('degree', 'triangles'))
    """

    def build() -> Arrays:
        # Imported here so that a hit does not pay for starting Numba.
        with off_the_clock():
            from cosgnn.structure.compute import compute_structure

        structure = compute_structure(graphs, cliques, progress)
        return {"node": structure.node, "graph": structure.graph}

    node_names, graph_names = statistic_names(cliques)
    key = content_hash(graphs.node_ptr, graphs.edge_ptr, graphs.neighbours, *node_names)
    arrays = cached_arrays(_CACHE_KIND, key, build)
    return Structure(
        node=arrays["node"], graph=arrays["graph"], node_names=node_names, graph_names=graph_names
    )


def cached_walks(graphs: Graphs, steps: int) -> NDArray[np.float32]:
    """Compute the random-walk encodings, or load them from the cache.

    Args:
        graphs: Usually the `graphs` of a data set.
        steps: The longest walk.

    Returns:
        [nodes, steps]; column k has the probability that a walk is back after k + 1 steps.

    Example:
        >>> from cosgnn.data.packing import pack_graphs
        >>> triangle, _ = pack_graphs([3], np.array([[0, 1], [1, 2], [2, 0]]))
        >>> cached_walks(triangle, 3)[0].tolist()
        [0.0, 0.5, 0.25]
    """

    def build() -> Arrays:
        from cosgnn.structure.walks import return_probabilities

        return {"walks": return_probabilities(graphs, steps)}

    key = content_hash(graphs.node_ptr, graphs.edge_ptr, graphs.neighbours, str(steps))
    return cached_arrays("walks-1", key, build)["walks"]
