"""All statistics of a set of graphs, computed in parallel."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.structure.adjacency import Adjacency, Flag, slice_adjacency
from cosgnn.structure.cliques import TooManyCliques, count_cliques
from cosgnn.structure.cores import find_bridges, find_cores
from cosgnn.structure.cycles import count_cycles
from cosgnn.structure.distances import inverse_distance_sums
from cosgnn.structure.neighbourhoods import local_efficiencies, orient
from cosgnn.structure.table import Structure, statistic_names

MAX_NODES = 500_000
MAX_EDGES = 5_000_000
"""Of one graph. Global efficiency takes time in proportion to nodes times edges."""

_JOB_SIZE = 100_000
"""Nodes plus directed edges: enough to hide Python's part, and few enough to stay in cache."""
_SOURCES_PER_SHARE = 4096
_INLINE_SIZE = 5_000
"""Up to here a thread would cost more than the work."""


class _Job(NamedTuple):
    """Graphs first:end. A large graph is alone, and has a job for each share of its distances."""

    first: int
    end: int
    share: int
    shares: int


def compute_structure(
    graphs: Graphs,
    cliques: bool = True,
    progress: Callable[[int, int], None] | None = None,
    *,
    threads: int | None = None,
) -> Structure:
    """The 7 node and 6 graph statistics. A graph's values depend on that graph alone.

    Args:
        cliques: False leaves out the three clique columns, whose cost can grow exponentially.
        progress: Called in the caller's thread with the pieces of work done and planned.
        threads: By default, one for each core that this process may use.
    """
    jobs = list(_plan(graphs))
    node_names, graph_names = statistic_names(cliques)
    structure = Structure(
        node=np.empty((graphs.num_nodes, len(node_names))),
        graph=np.empty((graphs.num_graphs, len(graph_names))),
        node_names=node_names,
        graph_names=graph_names,
    )
    stop = np.zeros(1, np.uint8)

    def run(job: _Job) -> NDArray[np.float64]:
        adjacency = slice_adjacency(graphs, job.first, job.end)
        if job.share == 0:
            try:
                _fill(structure, graphs, job, *_local_statistics(adjacency, cliques, stop))
            except TooManyCliques as error:
                raise _clique_refusal(graphs, job.first + error.graph) from None
        return inverse_distance_sums(adjacency, stop, job.share, job.shares)

    sums = np.zeros(graphs.num_graphs)
    with ExitStack() as stack:
        if graphs.num_nodes + len(graphs.neighbours) <= _INLINE_SIZE:
            results: Iterator[NDArray[np.float64]] = map(run, jobs)
        else:
            # Even one job goes to a thread, as Python sees Ctrl-C only between kernels.
            pool = ThreadPoolExecutor(threads or _usable_cores())
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(stop.fill, 1)
            results = pool.map(run, jobs)
        # Taking results in order makes the sums, and which graph is refused, free of timing.
        for done, (job, result) in enumerate(zip(jobs, results, strict=True), 1):
            sums[job.first : job.end] += result
            if progress:
                progress(done, len(jobs))
    sizes = np.diff(graphs.node_ptr)
    column = graph_names.index("global_efficiency")
    structure.graph[:, column] = sums / np.maximum(sizes * (sizes - 1), 1)
    return structure


def _plan(graphs: Graphs) -> Iterator[_Job]:
    first_edge = graphs.edge_ptr[graphs.node_ptr]
    nodes, edges = np.diff(graphs.node_ptr), np.diff(first_edge) // 2
    for graph in np.flatnonzero((nodes > MAX_NODES) | (edges > MAX_EDGES))[:1]:
        raise InputError(
            f"{_describe(graphs, graph)} is too large for the structure statistics, which take up "
            f"to {MAX_NODES:,} nodes and {MAX_EDGES:,} edges a graph. Leave it out, or use methods "
            "that need no statistics, such as gin or gcn."
        )
    shares = np.maximum(nodes // _SOURCES_PER_SHARE, 1)
    group = (graphs.node_ptr + first_edge)[:-1] // _JOB_SIZE
    is_cut = np.ones(graphs.num_graphs + 1, bool)
    is_cut[1:-1] = (group[1:] != group[:-1]) | (shares[1:] > 1) | (shares[:-1] > 1)
    for first, end in pairwise(np.flatnonzero(is_cut).tolist()):
        count = int(shares[first])
        yield from (_Job(first, end, share, count) for share in range(count))


Columns = dict[str, NDArray]


def _local_statistics(adjacency: Adjacency, cliques: bool, stop: Flag) -> tuple[Columns, Columns]:
    """Node and graph columns by name: all but global efficiency."""
    cores = find_cores(adjacency)
    cycles = count_cycles(adjacency, stop)
    if stop[0]:  # The kernels below size their arrays by these counts, which may be incomplete.
        return {}, {}
    later = orient(adjacency, cores.rank, cycles.support)
    sizes = np.diff(adjacency.node_ptr)
    occupied = np.flatnonzero(sizes)

    def per_graph(reduce: np.ufunc, values: NDArray) -> NDArray[np.float64]:
        reduced = np.zeros(len(sizes))
        reduced[occupied] = reduce.reduceat(values, adjacency.node_ptr[occupied])
        return reduced

    node: Columns = {
        "degree": np.diff(adjacency.edge_ptr),
        "triangles": cycles.triangles,
        "core_number": cores.number,
        "clustering": cycles.clustering,
        "square_clustering": cycles.square_clustering,
    }
    graph: Columns = {}
    if cliques:
        found = count_cliques(adjacency, later, cores, cycles.support, stop)
        node["clique_size"], node["clique_count"] = found
        graph["clique_size"] = per_graph(np.maximum, found.size)
    efficiency = local_efficiencies(adjacency, later, cycles.support, stop)
    graph["triangles"] = per_graph(np.add, cycles.triangles) / 3
    graph["has_bridge"] = find_bridges(adjacency)
    graph["average_clustering"] = per_graph(np.add, cycles.clustering) / np.maximum(sizes, 1)
    graph["local_efficiency"] = per_graph(np.add, efficiency) / np.maximum(sizes, 1)
    return node, graph


def _fill(structure: Structure, graphs: Graphs, job: _Job, node: Columns, graph: Columns) -> None:
    node_rows = structure.node[graphs.node_ptr[job.first] : graphs.node_ptr[job.end]]
    for name, values in node.items():
        node_rows[:, structure.node_names.index(name)] = values
    for name, values in graph.items():
        structure.graph[job.first : job.end, structure.graph_names.index(name)] = values


def _describe(graphs: Graphs, graph: int) -> str:
    first, end = graphs.node_ptr[graph : graph + 2]
    edges = (graphs.edge_ptr[end] - graphs.edge_ptr[first]) // 2
    return f"Graph {graph} (counting from 0; {end - first:,} nodes, {edges:,} edges)"


def _clique_refusal(graphs: Graphs, graph: int) -> InputError:
    return InputError(
        f"{_describe(graphs, graph)} has too many maximal cliques to count. Leave the clique "
        "statistics out with --no-cliques (`cliques: false` in a study, cliques=False in Python)."
    )


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
