"""GCN with edge features in its messages, as in OGB's baselines (Hu et al., 2020)."""

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.edges.stack import BlockNetwork


class GCNELayer(nn.Module):
    """ReLU(h_i + r) / d_i + sum_j ReLU(h_j + W e_ij) / sqrt(d_i d_j).

    Here h is a linear map of x, d is the degree plus 1, and r is learnt.
    """

    def __init__(self, channels: int, edge_channels: int) -> None:
        super().__init__()
        self.linear = Linear(channels, channels)
        self.bias = nn.Parameter(torch.zeros(channels))
        self.root = nn.Parameter(torch.randn(channels))
        self.edge = Linear(edge_channels, channels, glorot=True) if edge_channels else None

    def forward(self, x: Tensor, e: Tensor, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        h, factor = self.linear(x), (batch.degree + 1).rsqrt_()
        if self.edge and (edges := batch.edge_rows):
            messages = ops.gather(edges, far=h + self.bias, own=self.edge(e), relu=True)
            scale = factor.index_select(0, edges.near) * factor.index_select(0, edges.far)
            total = ops.edge_sum(messages, edges._replace(multiplicity=scale * edges.multiplicity))
        else:
            messages = ops.bias_relu(h, self.bias)
            total = ops.neighbour_sum(messages, batch.adjacency, before=factor, after=factor)
        own = ops.bias_relu(h, self.bias + self.root)
        return total.addcmul(own, factor.square()[:, None]), e


class GCNE(BlockNetwork):
    """A `BlockNetwork` of `GCNELayer`s."""

    needs_edge_rows = False

    def make_conv(self, depth: int) -> nn.Module:
        return GCNELayer(self.hidden_channels, self.edge_in_channels)
