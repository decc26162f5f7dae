"""GLocalKD (Ma, Pang, Chen and van den Hengel, 2022), on GCN and on CoS-GCN.

A student learns to copy a frozen random teacher on normal graphs, and fails on unusual ones.
"""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from cosgnn import ops
from cosgnn.nn.anomaly.detector import Detector, SizePrior
from cosgnn.nn.anomaly.padding import Padded, Unpadded
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.cos import ReadsStatistics, Scaling, StreamInput
from cosgnn.options import Count, Dropout, Flag, checked

MaxNodes = Annotated[int, Field(ge=1, le=100_000)]


class _Encoder(nn.Module):
    """Layers of (A + I) H W + b, each row scaled to length 1, with ReLU and a norm between.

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
        by_outputs: bool,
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
            _, inputs, outputs = weight.shape
            weight.data *= math.sqrt(6 * inputs / outputs if by_outputs else 6)  # Kaiming's bound
        self.biases = nn.ParameterList(torch.zeros(self.streams * size) for size in widths)
        self.register_buffer("key", torch.randint(2**31, (1,)))

    def forward(
        self, x: Any, graph_stats: Tensor | None, layout: Unpadded
    ) -> tuple[Tensor, Tensor]:
        """Returns node and graph vectors."""
        for depth, (linear, bias) in enumerate(zip(self.linears, self.biases, strict=True)):
            if depth:
                noisy = depth == 1 and self.training and self.dropout
                noise = (self.dropout, self.key.add_(1)) if noisy else ()
                x = layout.activate(x, *noise).flatten(1)
            x = ops.neighbour_sum(
                linear(x), layout.adjacency, self_loops=True, cross_streams=self.streams == 2
            )
            x = ops.unit_rows((x + bias).unflatten(1, (self.streams, -1)), 1e-6)
        nodes = x.flatten(1)
        graphs = layout.maximum(nodes)
        if graph_stats is not None:
            first, second = self.graph_linears
            mapped = ops.unit_rows(second(first(graph_stats).relu()), 1e-6)
            graphs = torch.cat([graphs, mapped], dim=1)
        return nodes, graphs


class GLocalKD(Detector):
    """The error is the student's mean squared one on the graph vector, plus that on the nodes.

    With `released` it computes what the authors' code does. Graphs are `Padded` to `max_nodes`, or
    to the largest training graph if that is larger; a weight's bound comes from its layer's output
    width; and the gradient is multiplied by the loss.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 512,
        out_channels: int = 1,
        *,
        num_layers: Count = 3,
        dropout: Dropout = 0.1,
        size_prior: SizePrior = False,
        released: Flag = False,
        max_nodes: MaxNodes = 1,
    ) -> None:
        super().__init__(hidden_channels, num_layers, "max", dropout, size_prior)
        self.released, self.max_nodes = released, max_nodes
        self._build(in_channels, None, dropout)

    def _build(self, in_channels: int, stats: tuple[int, int] | None, dropout: float) -> None:
        shape = in_channels, self.hidden_channels, self.num_layers, stats
        self.teacher = _Encoder(*shape, 0.0, self.released).requires_grad_(False)
        self.student = _Encoder(*shape, dropout, self.released)

    def adapt(self, training: GraphBatch) -> None:
        super().adapt(training)
        if self.released:
            self.max_nodes = max(self.max_nodes, int(training.segments.ptr.diff().max()))

    def sizes(self) -> dict[str, Any]:
        return {"max_nodes": self.max_nodes} if self.released else {}

    def resize(self, sizes: Mapping[str, Any]) -> None:
        self.max_nodes = sizes.get("max_nodes", self.max_nodes)

    def _layout(self, batch: GraphBatch) -> Unpadded:
        return Padded(batch, self.max_nodes, self.training) if self.released else Unpadded(batch)

    def _inputs(self, batch: GraphBatch, layout: Unpadded) -> tuple[Any, Tensor | None]:
        return layout.rows(batch.x), None

    def embed(self, batch: GraphBatch) -> Tensor:
        layout = self._layout(batch)
        return self.student(*self._inputs(batch, layout), layout)[1]

    def error(self, batch: GraphBatch) -> Tensor:
        layout = self._layout(batch)
        inputs = self._inputs(batch, layout)
        pairs = zip(self.student(*inputs, layout), self.teacher(*inputs, layout), strict=True)
        nodes, graphs = (mse_loss(*pair, reduction="none").mean(1, keepdim=True) for pair in pairs)
        return graphs + layout.mean(nodes)

    def loss(self, batch: GraphBatch, criterion: Callable[[Tensor], Tensor]) -> Tensor:
        loss = super().loss(batch, criterion)
        value = loss.detach()
        return value + value * (loss - value) if self.released else loss


class CoSGLocalKD(GLocalKD, ReadsStatistics):
    """`GLocalKD` with both networks in CoS-GCN's two-stream form."""

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 512,
        out_channels: int = 1,
        *,
        num_layers: Count = 3,
        dropout: Dropout = 0.1,
        size_prior: SizePrior = False,
        released: Flag = False,
        max_nodes: MaxNodes = 1,
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        Detector.__init__(self, hidden_channels, num_layers, "max", dropout, size_prior)
        self.released, self.max_nodes = released, max_nodes
        self.add_scalers(scaling, num_node_stats, num_graph_stats)
        self._build(in_channels, (num_node_stats, num_graph_stats), dropout)

    def _inputs(self, batch: GraphBatch, layout: Unpadded) -> tuple[Any, Tensor | None]:
        node_stats, graph_stats = self._statistics(batch)
        streams = layout.rows(batch.x), layout.rows(self.node_scaler(node_stats))
        return streams, self.graph_scaler(graph_stats)
