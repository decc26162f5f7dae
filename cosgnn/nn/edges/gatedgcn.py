"""GatedGCN (Bresson and Laurent, 2017), with the edge states of Dwivedi et al. (2020)."""

from typing import Any

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import BatchNorm, Linear, RowDropout
from cosgnn.nn.edges.stack import BlockNetwork

EPSILON = 1e-6


class GatedGCNLayer(nn.Module):
    """A x_i + sum_j g_ij B x_j / (sum_j g_ij + EPSILON), with gates g_ij = sigmoid(s_ij).

    The score s_ij is D x_i + E x_j + C e_ij. An edge's next state is its score, treated as a
    `ConvBlock` treats nodes. The last layer leaves that out, as nothing would read it.
    """

    def __init__(self, channels: int, dropout: float, *, residual: bool, is_last: bool) -> None:
        super().__init__()
        self.a, self.b, self.c, self.d, self.e = (Linear(channels, channels) for _ in range(5))
        self.bias = nn.Parameter(self.a.weight.new_zeros(channels))
        self.edge_norm = None if is_last else BatchNorm(channels, relu=True)
        self.dropout, self.residual = RowDropout(dropout), residual

    def forward(self, x: Tensor, e: Tensor, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        edges = batch.edge_rows
        assert edges
        score = ops.gather(edges, near=self.d(x) + self.bias, far=self.e(x), own=self.c(e))
        gate = score.sigmoid()
        total = ops.edge_sum(gate * ops.gather(edges, far=self.b(x)), edges)
        x = self.a(x) + total / (ops.edge_sum(gate, edges) + EPSILON)
        if self.edge_norm:
            e = self.dropout(self.edge_norm(score, edges.weight), e if self.residual else None)
        return x, e


class GatedGCN(BlockNetwork):
    """A `BlockNetwork` of `GatedGCNLayer`s. Edges without features start from zeros."""

    def __init__(self, *sizes: Any, **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.edge_input = Linear(self.edge_in_channels, self.hidden_channels, glorot=True)

    def make_conv(self, depth: int) -> nn.Module:
        form = {"residual": self.residual, "is_last": depth == self.num_layers - 1}
        return GatedGCNLayer(self.hidden_channels, self.node_dropout, **form)

    def embed_edges(self, batch: GraphBatch) -> Tensor:
        return self.edge_input(batch.edge_attr)
