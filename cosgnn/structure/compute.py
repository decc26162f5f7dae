"""All statistics of a set of graphs, computed in parallel."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.cpus import usable_cores
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.structure.adjacency import slice_graphs
from cosgnn.structure.cliques import TooManyCliques
from cosgnn.structure.distances import inverse_distance_sums
from cosgnn.structure.local import fill_local_statistics
from cosgnn.structure.table import Structure, statistic_names

MAX_NODES = 500_000
MAX_EDGES = 5_000_000
"""The limits for one graph. Global efficiency takes time in proportion to nodes times edges."""

_JOB_SIZE = 100_000
"""The nodes plus directed edges of one job. That is enough to hide Python's overhead, and few
enough to stay in the processor's cache."""
_SOURCES_PER_SHARE = 4096
_INLINE_SIZE = 4_000
"""Up to this size, planning jobs and starting a thread would cost as much as the work itself."""


class _StatisticsJob(NamedTuple):
    """The work on the graphs first:end.

    A large graph is not grouped with others, and its distances are divided among several jobs.
    """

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
    is_small = graphs.num_nodes + len(graphs.neighbours) <= _INLINE_SIZE
    jobs = [_StatisticsJob(0, graphs.num_graphs, 0, 1)] if is_small else list(_plan(graphs))
    node_names, graph_names = statistic_names(cliques)
    structure = Structure(
        node=np.empty((graphs.num_nodes, len(node_names))),
        graph=np.zeros((graphs.num_graphs, len(graph_names))),
        node_names=node_names,
        graph_names=graph_names,
    )
    stop = np.zeros(1, np.uint8)

    def rows(job: _StatisticsJob) -> Structure:
        nodes = slice(graphs.node_ptr[job.first], graphs.node_ptr[job.end])
        node, graph = structure.node[nodes], structure.graph[job.first : job.end]
        return Structure(node=node, graph=graph, node_names=node_names, graph_names=graph_names)

    def run(job: _StatisticsJob) -> NDArray[np.float64]:
        adjacency = slice_graphs(graphs, job.first, job.end)
        if job.share == 0:
            try:
                fill_local_statistics(rows(job), adjacency, stop)
            except TooManyCliques as error:
                raise _clique_refusal(graphs, job.first + error.graph) from None
        return inverse_distance_sums(adjacency, stop, job.share, job.shares)

    sums = np.zeros(graphs.num_graphs)
    with ExitStack() as stack:
        if is_small:
            results: Iterator[NDArray[np.float64]] = map(run, jobs)
        else:
            # Even one job goes to a thread, as Python sees Ctrl-C only between kernels.
            pool = ThreadPoolExecutor(threads or usable_cores())
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(stop.fill, 1)
            results = pool.map(run, jobs)
        # Taking results in order makes the sums, and which graph is refused, free of timing.
        for done, (job, result) in enumerate(zip(jobs, results, strict=True), 1):
            sums[job.first : job.end] += result
            if progress:
                progress(done, len(jobs))
    sizes = graphs.node_ptr[1:] - graphs.node_ptr[:-1]
    column = graph_names.index("global_efficiency")
    structure.graph[:, column] = sums / np.maximum(sizes * (sizes - 1), 1)
    return structure


def _plan(graphs: Graphs) -> Iterator[_StatisticsJob]:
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
        yield from (_StatisticsJob(first, end, share, count) for share in range(count))


def _describe(graphs: Graphs, graph: int) -> str:
    first, end = graphs.node_ptr[graph : graph + 2]
    edges = (graphs.edge_ptr[end] - graphs.edge_ptr[first]) // 2
    return f"Graph {graph} (counting from 0; {end - first:,} nodes, {edges:,} edges)"


def _clique_refusal(graphs: Graphs, graph: int) -> InputError:
    return InputError(
        f"{_describe(graphs, graph)} has too many maximal cliques to count. Leave the clique "
        "statistics out with --no-cliques (`cliques: false` in a study, cliques=False in Python)."
    )
