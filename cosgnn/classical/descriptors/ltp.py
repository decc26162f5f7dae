"""The Local Topological Profile (Adamczyk and Czech, 2023)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cosgnn.cache import cached_arrays, content_hash
from cosgnn.classical.descriptors.pieces import in_consecutive_pieces
from cosgnn.classical.learner import Arrays, Features, Floats, Indices
from cosgnn.classical.random_forest import RandomForest
from cosgnn.cpus import usable_cores
from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.structure.adjacency import slice_graphs
from cosgnn.workspace import Workspace

MAX_WORK = 10**10
"""The most nodes times edges of one graph, to which the time of betweenness is in proportion."""

# Raise the number whenever the same graph would give other values.
_CACHE_KIND = "ltp-1"
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class LTP(RandomForest):
    """A forest on each graph's histograms of five numbers of its nodes and three of its edges."""

    bins: Annotated[int, Field(ge=1, le=1000)] = 50

    def fit_features(self, workspace: Workspace, train: Indices) -> Features:
        features = Profiles(self.bins)
        features.table(workspace)
        return features

    def load_features(self, arrays: Arrays) -> Features:
        return Profiles(self.bins)


@dataclass(frozen=True)
class Profiles(Features):
    bins: int

    def rows(self, workspace: Workspace, graphs: Indices) -> Floats:
        return self.table(workspace)[graphs]

    def table(self, workspace: Workspace) -> NDArray[Any]:
        graphs = workspace.graphs

        def compute() -> dict[str, Any]:
            if reason := _refusal(graphs):
                raise InputError(reason)
            with ThreadPoolExecutor(usable_cores()) as pool:
                rows = pool.map(partial(profiles, bins=self.bins), in_consecutive_pieces(graphs))
                return {"table": np.concatenate(list(rows))}

        def load() -> NDArray[Any]:
            key = content_hash(graphs.node_ptr, graphs.edge_ptr, graphs.neighbours, str(self.bins))
            return cached_arrays(_CACHE_KIND, key, compute)["table"]

        return workspace.shared(self, load)


def obstacle(dataset: Dataset) -> str | None:
    return _refusal(dataset.graphs)


def _refusal(graphs: Graphs) -> str | None:
    nodes, edges = np.diff(graphs.node_ptr), np.diff(graphs.edge_ptr[graphs.node_ptr]) // 2
    for graph in np.flatnonzero(nodes * edges > MAX_WORK)[:1]:
        return (
            f"Edge betweenness takes graphs of up to {MAX_WORK:,} nodes times edges, and one has "
            f"{nodes[graph]:,} nodes and {edges[graph]:,} edges."
        )
    return None


def profiles(graphs: Graphs, bins: int) -> NDArray[np.float32]:
    """[graphs, 8 * bins]; the histograms of `node_numbers`, and then those of `edge_numbers`."""
    sizes, edge_counts = np.diff(graphs.node_ptr), np.diff(graphs.edge_ptr[graphs.node_ptr]) // 2
    return np.hstack(
        [
            *(_histograms(values, sizes, bins) for values in node_numbers(graphs)),
            *(_histograms(values, edge_counts, bins) for values in edge_numbers(graphs)),
        ],
        dtype=np.float32,
    )


def node_numbers(graphs: Graphs) -> list[Floats]:
    """The degree, and the least, greatest, mean and sample deviation of the neighbours' degrees."""
    degree = np.diff(graphs.edge_ptr)
    around = degree[graphs.neighbours].astype(np.float64)
    mean = _reduce(np.add, around, degree) / degree.clip(1)
    variance = _reduce(np.add, (around - mean.repeat(degree)) ** 2, degree) / (degree - 1).clip(1)
    low, high = _reduce(np.minimum, around, degree), _reduce(np.maximum, around, degree)
    return [degree.astype(np.float64), low, high, mean, np.sqrt(variance)]


def edge_numbers(graphs: Graphs) -> list[Floats]:
    """The betweenness, Jaccard index and local degree score of each edge, from its lower end."""
    from cosgnn.classical.descriptors.searches import add_path_shares, count_common_neighbours

    _, edge_ptr, neighbours = slice_graphs(graphs, 0, graphs.num_graphs)
    carried, common = np.zeros((2, len(neighbours)))
    add_path_shares(edge_ptr, neighbours, carried)
    if not np.isfinite(carried).all():
        raise InputError("A graph has too many shortest paths to count: over 1e308 for one pair.")
    count_common_neighbours(edge_ptr, neighbours, common)

    degree = np.diff(graphs.edge_ptr)
    near, far = np.arange(graphs.num_nodes).repeat(degree), graphs.neighbours
    # A neighbour's rank is one more than the number of neighbours that have a higher degree.
    by_degree = near << 32 | degree[far]
    rank = 1 + graphs.edge_ptr[near + 1] - np.sort(by_degree).searchsorted(by_degree, "right")
    score = 1 - np.log(rank) / np.log(degree[near].clip(2))
    once = np.flatnonzero(near < far)
    reverse = np.argsort(far, kind="stable")[once]
    return [
        (carried[once] + carried[reverse]) / 2,
        (common / (degree[near] + degree[far] - common))[once],
        np.maximum(score[once], score[reverse]),
    ]


def _histograms(values: Floats, counts: Indices, bins: int) -> Indices:
    """As `np.histogram` of each graph's values, which are binned between their own extremes.

    Values that differ by rounding alone share a bin, so the order of the nodes changes nothing.
    """
    low, high = (_reduce(end, values, counts).repeat(counts) for end in (np.minimum, np.maximum))
    is_spread = high - low > _ROUNDING * high
    place = np.divide(values - low, high - low, out=np.full(len(values), 0.5), where=is_spread)
    cell = (place * bins + _ROUNDING).astype(np.int64).clip(max=bins - 1)
    owner = np.arange(len(counts)).repeat(counts)
    return np.bincount(owner * bins + cell, minlength=len(counts) * bins).reshape(-1, bins)


def _reduce(operation: np.ufunc, values: Floats, counts: Indices) -> Floats:
    """Reduce each run of values. An empty run gives 0."""
    found, filled = np.zeros(len(counts)), counts > 0
    found[filled] = operation.reduceat(values, (counts.cumsum() - counts)[filled])
    return found
