"""Edge-conditioned convolution (Simonovsky and Komodakis, 2017)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.data.prepared import Preparation
from cosgnn.nn.batch import GraphBatch, pointers
from cosgnn.nn.blocks import Linear
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.nn.hierarchical.edge_filter import Edges, filtered_sums
from cosgnn.nn.hierarchical.layers import RowNormRelu, SizedNetwork, head
from cosgnn.nn.hierarchical.preparation.kron import STRONGEST
from cosgnn.nn.hierarchical.preparation.pyramid import REDUCTIONS, Pyramid
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout

FILTER_WIDTH = 16


class ECCLayer(nn.Module):
    """x_i W + mean_j x_j F(e_ij), where an MLP F turns an edge's features into a matrix.

    F's last layer is linear, so it is applied after the sum and no edge's matrix is ever formed.
    Without edge features F is a constant.
    """

    def __init__(self, in_channels: int, out_channels: int, edge_channels: int) -> None:
        super().__init__()
        self.own = Linear(in_channels, out_channels)
        self.filter = nn.Linear(edge_channels, FILTER_WIDTH) if edge_channels else None
        self.matrices = Linear((1 + bool(edge_channels) * FILTER_WIDTH) * in_channels, out_channels)

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        weight = edges.ptr.diff().to(x.dtype).reciprocal_()[edges.receiver, None]
        if self.filter is not None:
            weight = torch.cat([self.filter(edges.features).relu() * weight, weight], dim=1)
        return self.own(x) + self.matrices(filtered_sums(x, weight, edges))


class Block(nn.Module):
    """Layers on one graph of the pyramid, each followed by batch norm, ReLU and dropout."""

    def __init__(
        self, in_channels: int, width: int, edge_channels: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        widths = [in_channels] + [width] * (layers - 1)
        self.layers = nn.ModuleList(ECCLayer(each, width, edge_channels) for each in widths)
        self.norms = nn.ModuleList(RowNormRelu(width) for _ in widths)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = self.dropout(norm(layer(x, edges)))
        return x


class ECC(SizedNetwork):
    """A block on the input graph, one on its Kron reduction, and one layer on that one's.

    Between them, each node that goes is max-pooled into a near one that stays.

    Args:
        num_layers: The layers of each of the first two blocks.
        dropout: Probability, after every layer.
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 32,
        out_channels: int = 2,
        *,
        num_layers: Count = 3,
        readout: Readout = "mean",
        dropout: Dropout = 0.05,
    ) -> None:
        super().__init__(hidden_channels, num_layers, readout, dropout)
        self.in_channels, self.width, self.dropout = in_channels, hidden_channels, dropout
        depths = [num_layers] * (REDUCTIONS - 1) + [1]
        self.reduced = nn.ModuleList(Block(self.width, self.width, 1, n, dropout) for n in depths)
        self.classifier = head(hidden_channels, hidden_channels, out_channels, dropout)

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> Preparation:
        return Pyramid()

    def measure(self, training: GraphBatch) -> dict[str, Any]:
        edge = training.edges()[1]
        attributes, labels = training.tables["attributes"][edge], training.tables["labels"][edge]
        self.encoder = FeatureEncoder(attributes, labels, attributes.new_ones(len(edge)))
        return {"encoder": self.encoder.shape, "mean_degree": len(edge) / len(training.x)}

    def add_layers(self, sizes: Mapping[str, Any]) -> None:
        if not hasattr(self, "encoder"):  # An export is being loaded.
            self.encoder = FeatureEncoder.blank(*sizes["encoder"])
        self.mean_degree = sizes["mean_degree"]
        channels = self.encoder.out_channels
        self.first = Block(self.in_channels, self.width, channels, self.num_layers, self.dropout)

    def graph_bytes(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        # A GPU keeps a message for each edge. The reduced graphs have about half the nodes.
        sums = 1 + FILTER_WIDTH * bool(self.encoder.out_channels)
        floats = (sums + 1) * (self.mean_degree + 2) + (FILTER_WIDTH + 2) * STRONGEST / 2
        return 4 * self.width * (self.num_layers + 1) * floats * rows

    def embed(self, batch: GraphBatch) -> Tensor:
        x = self.first(batch.x, self._input_edges(batch))
        for level, block in enumerate(self.reduced):
            x = block(pool_into_heirs(x, batch, level), reduced_edges(batch, level))
        graph = batch.segments.graph[batch.tables["depth"][:, 0] == REDUCTIONS]
        return _pool(x, graph, len(batch.segments.ptr) - 1, self.readout)

    def _input_edges(self, batch: GraphBatch) -> Edges:
        (receiver, sender), edge = batch.edges()
        features = batch.tables["attributes"][edge]
        if self.encoder.out_channels:
            features = self.encoder(features, batch.tables["labels"][edge])
        return Edges(pointers(receiver, len(batch.x)), receiver, sender, features)


def pool_into_heirs(x: Tensor, batch: GraphBatch, level: int) -> Tensor:
    """Max-pool the rows that enter reduction `level` (from 0) into those that survive it.

    A node's heir is the surviving node into which it is pooled.
    """
    depth = batch.tables["depth"][:, 0]
    rows, number = (depth >= level).nonzero()[:, 0], (depth > level).cumsum(0)
    heirs = rows + batch.tables["heir"][rows, 0] * (depth[rows] == level)
    owners, order = (number[heirs] - 1).sort(stable=True)
    return _pool(x.index_select(0, order), owners, int(number[-1]), "max")


def reduced_edges(batch: GraphBatch, level: int) -> Edges:
    """The edges after reduction `level` (from 0), between the rows that are left."""
    tables = batch.tables
    adjacency = batch.adjacency._replace(
        start=tables["start"][:, level],
        stop=tables["stop"][:, level],
        offset=tables["offset"][:, 0],
    )
    edge_index, edge = batch._replace(adjacency=adjacency).edges()
    number = (tables["depth"][:, 0] > level).cumsum(0)
    receiver, sender = number[edge_index] - 1
    # Cliques reduce to very strong edges, whose raw values would swamp the batch norm.
    strength = tables["strength"][edge]
    features = strength / (1 + strength)
    return Edges(pointers(receiver, int(number[-1])), receiver, sender, features)


def _pool(x: Tensor, owners: Tensor, count: int, readout: str) -> Tensor:
    return ops.pool(x, ops.Segments(pointers(owners, count), owners, x.new_ones(len(x))), readout)
