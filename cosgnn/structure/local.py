"""Every statistic but global efficiency, for a few graphs on one thread."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.structure.adjacency import Flag, GraphSlice
from cosgnn.structure.cliques import count_cliques
from cosgnn.structure.cores import find_bridges, find_cores
from cosgnn.structure.cycles import count_cycles
from cosgnn.structure.neighbourhoods import local_efficiencies, orient
from cosgnn.structure.table import Structure


def fill_local_statistics(rows: Structure, adjacency: GraphSlice, stop: Flag) -> None:
    """Fill the columns that `rows` has. Those of a graph without nodes are left as they are."""
    cores = find_cores(adjacency)
    cycles = count_cycles(adjacency, stop)
    if stop[0]:  # The kernels below size their arrays by these counts, which may be incomplete.
        return
    later = orient(adjacency, cores.rank, cycles.support)
    (occupied,) = adjacency.sizes.nonzero()
    starts, sizes = adjacency.node_ptr[occupied], adjacency.sizes[occupied]

    node: dict[str, NDArray[Any]] = {
        "degree": adjacency.degrees,
        "triangles": cycles.triangles,
        "core_number": cores.number,
        "clustering": cycles.clustering,
        "square_clustering": cycles.square_clustering,
    }
    graph = {
        "triangles": np.add.reduceat(cycles.triangles, starts) / 3,
        "has_bridge": find_bridges(adjacency)[occupied],
        "average_clustering": np.add.reduceat(cycles.clustering, starts) / sizes,
    }
    if "clique_size" in rows.node_names:
        cliques = count_cliques(adjacency, later, cores, cycles.support, stop)
        node["clique_size"], node["clique_count"] = cliques
        graph["clique_size"] = np.maximum.reduceat(cliques.size, starts)
    efficiencies = local_efficiencies(adjacency, later, cycles.support, stop)
    graph["local_efficiency"] = np.add.reduceat(efficiencies, starts) / sizes

    for name, values in node.items():
        rows.node[:, rows.node_names.index(name)] = values
    for name, values in graph.items():
        rows.graph[occupied, rows.graph_names.index(name)] = values
