"""The 13 statistics on one thread, against NetworkX and igraph.

We compute the whole set. A library gets graphs evenly spaced by size, and its time is scaled up
to the whole set; this leaves out the very largest graphs, which favours the library. Building its
graph objects is not timed, and its results are checked against ours.
"""

import time
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import igraph
import numpy as np

from cosgnn.data.graphs import Graphs
from cosgnn.data.loading import load_dataset
from cosgnn.structure.compute import compute_structure
from cosgnn.structure.table import Structure
from experiments.table import Row
from tests.structure.oracle import networkx_statistics, unpack

PAPER_SETS = (
    *("BZR", "COX2", "DD", "ENZYMES", "IMDB-BINARY", "IMDB-MULTI", "MUTAG", "NCI1", "NCI109"),
    *("PROTEINS_full", "REDDIT-BINARY", "REDDIT-MULTI-5K"),
)
QUICK_SETS = ("MUTAG", "IMDB-BINARY", "PROTEINS_full")

WHAT = "the 13 statistics, one thread"


def measure(data_dir: Path, quick: bool) -> list[Row]:
    rows = []
    for name in QUICK_SETS if quick else PAPER_SETS:
        graphs = load_dataset(name, data_dir).graphs
        structure = compute_structure(graphs)
        large = graphs.num_nodes > 200 * graphs.num_graphs
        ours = float(np.median([_our_seconds(graphs) for _ in range(5 if large else 51)]))
        sample = 20 if quick or large else 200
        networkx = _estimate(
            graphs, structure, sample, lambda network: network, networkx_statistics
        )
        theirs = _estimate(graphs, structure, 10 * sample, _to_igraph, _igraph_statistics)
        rows += [
            Row(WHAT, "NetworkX", name, ours, networkx),
            Row(WHAT, "igraph", name, ours, theirs),
        ]
    return rows


def _our_seconds(graphs: Graphs) -> float:
    start = time.process_time()
    compute_structure(graphs, threads=1)
    return time.process_time() - start


def _estimate(
    graphs: Graphs, structure: Structure, sample: int, convert: Callable, statistics: Callable
) -> float:
    by_size = np.argsort(np.diff(graphs.node_ptr), kind="stable")
    sample = min(sample, len(by_size))
    seconds = 0.0
    for index in by_size[((np.arange(sample) + 0.5) * len(by_size) / sample).astype(int)]:
        network = convert(unpack(graphs, index))
        start = time.process_time()
        node, graph = statistics(network)
        seconds += time.process_time() - start
        ours = structure.node[slice(*graphs.node_ptr[index : index + 2]), : node.shape[1]]
        np.testing.assert_allclose(ours, node, rtol=0, atol=1e-9)
        np.testing.assert_allclose(structure.graph[index], graph, rtol=0, atol=1e-9)
    return seconds * len(by_size) / sample


def _to_igraph(network) -> igraph.Graph:
    return igraph.Graph(len(network), list(network.edges))


def _igraph_statistics(network: igraph.Graph) -> tuple[np.ndarray, np.ndarray]:
    """All but square clustering, which igraph lacks."""
    nodes = network.vcount()
    degree = np.array(network.degree())
    clustering = np.array(network.transitivity_local_undirected(mode="zero"))
    triangles = np.rint(clustering * degree * (degree - 1) / 2)
    cliques = network.maximal_cliques()
    members = np.fromiter(chain.from_iterable(cliques), np.int64)
    lengths = np.fromiter(map(len, cliques), np.int64)
    size = np.zeros(nodes, np.int64)
    np.maximum.at(size, members, np.repeat(lengths, lengths))
    columns = (degree, triangles, size, np.bincount(members), network.coreness(), clustering)
    # Only a node on a triangle has a neighbourhood with edges.
    local = sum(
        _igraph_efficiency(network.induced_subgraph(network.neighbors(node)))
        for node in np.flatnonzero(triangles).tolist()
    )
    graph = (
        triangles.sum() / 3,
        size.max(),
        bool(network.bridges()),
        clustering.mean(),
        _igraph_efficiency(network),
        local / nodes,
    )
    return np.column_stack(columns), np.array(graph)


def _igraph_efficiency(network: igraph.Graph) -> float:
    return sum(network.harmonic_centrality()) / network.vcount()
