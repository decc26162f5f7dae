"""What MuchGCN and DiffPool share: embed, read out, assign to clusters, pool, repeat."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cosgnn.nn.batch import GraphBatch, node_counts
from cosgnn.nn.hierarchical.layers import SizedNetwork
from cosgnn.nn.hierarchical.levels import InputLevel, Level, PooledLevel
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, NonNegative, NonNegativeInt, Proportion, checked

MAX_GRAPH_BYTES = 8 * 10**9
"""The memory limit for one graph, which cannot be split. Running out would kill the worker."""


class SoftPooling(SizedNetwork):
    """A subclass sets `embedders`, one for each level, and says how to build an assigner.

    Both map (x, level) to [B, C * T, n, .]: embeddings, and logits over the next level's clusters.
    """

    merges_twins = True
    expansion = 1
    embedders: nn.ModuleList

    @checked
    def __init__(
        self,
        hidden_channels: Count,
        num_layers: Count,
        readout: Readout,
        dropout: Dropout,
        assign_ratio: Proportion,
        max_clusters: NonNegativeInt,
        entropy_weight: NonNegative,
        link_weight: NonNegative = 0.0,
    ) -> None:
        super().__init__(hidden_channels, num_layers, readout, dropout)
        self.assign_ratio, self.max_clusters = assign_ratio, max_clusters
        self.entropy_weight, self.link_weight = entropy_weight, link_weight
        self.clusters: list[int] = []
        """The nodes of one channel at each level above the input."""

    def make_assigner(self, depth: int, clusters: int) -> nn.Module:
        raise NotImplementedError

    def row_floats(self, depth: int) -> int:
        """What one branch keeps for the backward pass, for each node of each channel."""
        raise NotImplementedError

    def measure(self, training: GraphBatch) -> dict[str, Any]:
        return {"largest": int(node_counts(training).max())}

    def add_layers(self, sizes: Mapping[str, Any]) -> None:
        nodes = largest = sizes["largest"]
        self.clusters = []
        for _ in self.embedders[1:]:
            # Pooling to a single cluster would leave nothing to assign.
            nodes = max(math.ceil(round(self.assign_ratio * nodes, 6)), 2)
            nodes = min(nodes, self.max_clusters or nodes)
            self.clusters.append(nodes)
        needed = self.graph_bytes(np.array([largest]))[0]
        if self.clusters and needed > MAX_GRAPH_BYTES:
            raise MemoryError(
                f"Pooling a graph of {largest:,} nodes to {self.clusters[0]:,} clusters would need "
                f"about {needed / 1e9:,.0f} GB, and the limit is {MAX_GRAPH_BYTES / 1e9:.0f} GB. "
                "Lower max_clusters, assign_ratio or num_layers."
            )
        self.assigners = nn.ModuleList(self.make_assigner(*at) for at in enumerate(self.clusters))

    def embed(self, batch: GraphBatch) -> Tensor:
        return self._pool_levels(batch, penalise=False)[0]

    def loss(self, batch: GraphBatch, criterion: Callable[[Tensor], Tensor]) -> Tensor:
        embedding, penalties = self._pool_levels(self.convert(batch), penalise=True)
        return sum((part.mean() for part in penalties), criterion(self.classifier(embedding)))

    def graph_bytes(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        floats, nodes = 0.0 * rows, rows
        for depth, clusters in enumerate(self.clusters):
            pooled = self.expansion ** (depth + 1) * clusters
            floats += nodes * (2 * self.row_floats(depth) + 10 * self.expansion * clusters)
            floats += pooled * (4 * pooled + 2 * nodes * (depth > 0))
            nodes = np.full_like(rows, pooled)
        return 4 * (floats + nodes * self.row_floats(len(self.clusters)))

    def node_features(self, batch: GraphBatch) -> Tensor:
        return batch.x

    def _pool_levels(self, batch: GraphBatch, *, penalise: bool) -> tuple[Tensor, list[Tensor]]:
        """The levels' joined readouts, and terms [G] to add to the loss."""
        x = self.node_features(batch)[None, None]
        level: Level = InputLevel(batch)
        readouts, penalties = [], []
        for embedder, assigner in zip(self.embedders, self.assigners, strict=False):
            z, log_assignment = embedder(x, level), assigner(x, level).log_softmax(dim=3)
            assignment = log_assignment.exp()
            readouts.append(level.read(z, self.readout))
            x, pooled = level.coarsen(assignment, z)
            if penalise and self.entropy_weight:
                rows = (assignment * log_assignment).sum(dim=3, keepdim=True)
                entropy = -level.read(rows, "mean") / assignment.shape[1]
                penalties.append(self.entropy_weight * entropy)
            if penalise and self.link_weight:
                penalties.append(self.link_weight * link_loss(level, assignment, pooled))
            level = pooled
        readouts.append(level.read(self.embedders[-1](x, level), self.readout))
        return torch.cat(readouts, dim=1), penalties


def link_loss(level: Level, assignment: Tensor, pooled: PooledLevel) -> Tensor:
    """||A - S S^T||_F / n^2 for each graph, [G], from matrices of the clusters' size alone."""
    trace = pooled.adjacency.diagonal(dim1=2, dim2=4).flatten(1).sum(dim=1)
    squared = level.squared_norm() - 2 * trace + level.gram(assignment).square().flatten(1).sum(1)
    return squared.clamp(min=1e-12).sqrt() / level.nodes**2
