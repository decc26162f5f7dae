"""The statistics of a data set, and their names."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

NODE_STATISTICS = (
    "degree",
    "triangles",
    "clique_size",
    "clique_count",
    "core_number",
    "clustering",
    "square_clustering",
)
GRAPH_STATISTICS = (
    "triangles",
    "clique_size",
    "has_bridge",
    "average_clustering",
    "global_efficiency",
    "local_efficiency",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Structure:
    """Unscaled statistics, rows in file order. A statistic that was left out has no column."""

    node: NDArray[np.float64]
    """[nodes, len(node_names)]."""
    graph: NDArray[np.float64]
    """[graphs, len(graph_names)]."""
    node_names: tuple[str, ...] = NODE_STATISTICS
    graph_names: tuple[str, ...] = GRAPH_STATISTICS


def statistic_names(cliques: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The node and the graph columns, with or without those that need cliques."""
    node, graph = (
        tuple(name for name in names if cliques or not name.startswith("clique"))
        for names in (NODE_STATISTICS, GRAPH_STATISTICS)
    )
    return node, graph
