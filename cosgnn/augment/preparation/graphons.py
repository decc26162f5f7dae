"""Graphons: a matrix of edge probabilities for a class of graphs, nodes ranked by degree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs

Indices = NDArray[np.int64]

THRESHOLD = 0.2
MAX_RESOLUTION = 4_000
"""The most nodes in a graphon. The time to estimate one grows with the cube of this number."""


class Ranking(NamedTuple):
    """Some graphs, largest first, with their nodes in order of falling degree."""

    sizes: Indices
    starts: Indices
    """Each graph's first place in `nodes`."""
    nodes: Indices

    def draw(self, ranks: Indices, rng: np.random.Generator) -> Indices:
        """For each rank, the node that holds it in a random graph; failing that, the last one."""
        ranks = np.minimum(ranks, self.sizes[0] - 1)
        large_enough = np.searchsorted(-self.sizes, -ranks)
        return self.nodes[self.starts[rng.integers(large_enough)] + ranks]


def rank_nodes(graphs: Graphs, members: Indices) -> Ranking:
    sizes = np.diff(graphs.node_ptr)[members]
    order = np.argsort(-sizes, kind="stable")
    sizes = sizes[order]
    nodes = ranges(graphs.node_ptr[members[order]], sizes)
    degree = graphs.edge_ptr[nodes + 1] - graphs.edge_ptr[nodes]
    key = (np.repeat(np.arange(len(sizes)), sizes) << 32) - degree
    return Ranking(sizes, sizes.cumsum() - sizes, nodes[np.argsort(key, kind="stable")])


def estimate_graphon(graphs: Graphs, ranking: Ranking, resolution: int) -> NDArray[np.float64]:
    """The mean adjacency matrix of the best-ranked nodes, without its small singular values."""
    rank = np.empty(graphs.num_nodes, np.int64)
    rank[ranking.nodes] = ranges(np.zeros_like(ranking.sizes), ranking.sizes)
    kept = ranking.nodes[rank[ranking.nodes] < resolution]
    degree = graphs.edge_ptr[kept + 1] - graphs.edge_ptr[kept]
    near = np.repeat(rank[kept], degree)
    far = rank[graphs.neighbours[ranges(graphs.edge_ptr[kept], degree)]]
    counts = np.bincount((near * resolution + far)[far < resolution], minlength=resolution**2)
    values, vectors = np.linalg.eigh(counts.reshape(resolution, -1) / len(ranking.sizes))
    large = np.abs(values) >= THRESHOLD * np.sqrt(resolution)
    return np.clip(vectors[:, large] * values[large] @ vectors[:, large].T, 0, 1)


def sample_graph(graphon: NDArray[np.float64], rng: np.random.Generator) -> tuple[Indices, Indices]:
    """The ranks of the nodes that drew an edge (or the first, if none did), and edges [E, 2]."""
    edges = np.argwhere(rng.random(graphon.shape, np.float32) < graphon)
    edges = edges[edges[:, 0] < edges[:, 1]]
    ranks = np.unique(edges) if len(edges) else np.zeros(1, np.int64)
    return ranks, np.searchsorted(ranks, edges)


def ranges(starts: Indices, counts: Indices) -> Indices:
    """The ranges start:start + count, joined."""
    return np.repeat(starts + counts - counts.cumsum(), counts) + np.arange(counts.sum())


def too_large(sizes: Indices) -> str | None:
    """Why graphs of these sizes can have no graphon."""
    if (median := int(np.median(sizes))) <= MAX_RESOLUTION:
        return None
    return (
        f"G-Mixup decomposes a dense matrix as wide as the median graph, here {median:,} nodes "
        f"(about {40 * median**2 / 1e9:.1f} GB); its limit is {MAX_RESOLUTION:,}."
    )


def unsupported_reason(dataset: Dataset) -> str | None:
    """Say why the data set's graphs are too large for G-Mixup, or return None."""
    return too_large(np.diff(dataset.graphs.node_ptr))
