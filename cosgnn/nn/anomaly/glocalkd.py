"""GLocalKD (Ma, Pang, Chen and van den Hengel, 2022), on GCN and on CoS-GCN.

A student learns to copy a frozen random teacher on normal graphs, and fails on unusual ones.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.cos import ReadsStatistics, Scaling, StreamInput
from cosgnn.nn.network import GraphNetwork
from cosgnn.options import Count, Dropout


class _Encoder(nn.Module):
    """Layers of (A + I) H W + b, each row scaled to length 1, with ReLU and a layer norm between.

    With statistics, a second stream reads them, linked to the first as in CoS-GCN, and the graph
    vector also gets a map of the graph statistics. The last layer has half the width.
    """

    key: Tensor

    def __init__(
        self,
        in_channels: int,
        width: int,
        depth: int,
        stats: tuple[int, int] | None,
        dropout: float,
    ) -> None:
        super().__init__()
        self.streams, self.dropout = 2 if stats else 1, dropout
        widths = [width] * (depth - 1) + [max(width // 2, 1)]
        first = (
            StreamInput(in_channels, stats[0], widths[0])
            if stats
            else Linear(in_channels, widths[0])
        )
        self.linears = nn.ModuleList(
            [first, *(Linear(a, b, self.streams) for a, b in pairwise(widths))]
        )
        self.graph_linears = nn.ModuleList(
            [Linear(stats[1], width), Linear(width, widths[-1])] if stats else []
        )
        for weight in self.parameters():
            weight.data *= math.sqrt(6)  # Kaiming's uniform bound
        self.biases = nn.ParameterList(torch.zeros(self.streams * size) for size in widths)
        self.register_buffer("key", torch.randint(2**31, (1,)))

    def forward(
        self, x: Any, graph_stats: Tensor | None, batch: GraphBatch
    ) -> tuple[Tensor, Tensor]:
        """Returns node and graph vectors."""
        for depth, (linear, bias) in enumerate(zip(self.linears, self.biases, strict=True)):
            if depth:
                noisy = depth == 1 and self.training and self.dropout
                noise = (self.dropout, self.key.add_(1)) if noisy else ()
                x = ops.bias_relu(
                    x.flatten(1), x.new_zeros(x.shape[1] * x.shape[2]), *noise
                ).view_as(x)
                x = layer_norm(x, x.shape[2:]).flatten(1)
            x = ops.neighbour_sum(
                linear(x), batch.adjacency, self_loops=True, cross_streams=self.streams == 2
            )
            x = normalize((x + bias).unflatten(1, (self.streams, -1)), dim=2, eps=1e-6)
        nodes = x.flatten(1)
        graphs = ops.pool(nodes, batch.segments, "max")
        if graph_stats is not None:
            first, second = self.graph_linears
            mapped = normalize(second(first(graph_stats).relu()), dim=1, eps=1e-6)
            graphs = torch.cat([graphs, mapped], dim=1)
        return nodes, graphs


class GLocalKD(GraphNetwork):
    """Scores the student's mean squared error on the graph vector plus that on the nodes."""

    capturable = True
    rounds_products = False  # The score is a small difference of large vectors.

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 512,
        out_channels: int = 1,
        *,
        num_layers: Count = 3,
        dropout: Dropout = 0.1,
    ) -> None:
        super().__init__(hidden_channels, num_layers, "max", dropout)
        self._build(partial(_Encoder, in_channels, hidden_channels, num_layers, None), dropout)

    def _build(self, encoder: Callable[[float], _Encoder], dropout: float) -> None:
        self.teacher, self.student = encoder(0.0).requires_grad_(False), encoder(dropout)

    def _inputs(self, batch: GraphBatch) -> tuple[Any, Tensor | None]:
        return batch.x, None

    def embed(self, batch: GraphBatch) -> Tensor:
        return self.student(*self._inputs(batch), batch)[1]

    def forward(self, data: Any) -> Tensor:
        batch = self.convert(data)
        inputs = self._inputs(batch)
        pairs = zip(self.student(*inputs, batch), self.teacher(*inputs, batch), strict=True)
        nodes, graphs = ((a - b).square().mean(dim=1, keepdim=True) for a, b in pairs)
        return graphs + ops.pool(nodes, batch.segments, "mean")


class CoSGLocalKD(GLocalKD, ReadsStatistics):
    """`GLocalKD` with both networks in CoS-GCN's two-stream form."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 512,
        out_channels: int = 1,
        *,
        num_layers: Count = 3,
        dropout: Dropout = 0.1,
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        GraphNetwork.__init__(self, hidden_channels, num_layers, "max", dropout)
        self.add_scalers(scaling, num_node_stats, num_graph_stats)
        stats = (num_node_stats, num_graph_stats)
        self._build(partial(_Encoder, in_channels, hidden_channels, num_layers, stats), dropout)

    def _inputs(self, batch: GraphBatch) -> tuple[Any, Tensor | None]:
        node_stats, graph_stats = self._statistics(batch)
        return (batch.x, self.node_scaler(node_stats)), self.graph_scaler(graph_stats)
