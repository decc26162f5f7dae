"""GINE (Hu et al., 2020): GIN with edge features in its messages."""

from typing import Any

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, NormRelu
from cosgnn.nn.edges.stack import BlockNetwork
from cosgnn.options import Count, Flag, checked


class GINELayer(nn.Module):
    """MLP((1 + eps) x_i + sum_j ReLU(x_j + W e_ij)). Without edge features, a message is x_j.

    The MLP is linear, batch norm, ReLU and linear. With two streams, each has its own weights, and
    each node also adds its value in the other stream, as in Eq. 6 of CoS-GNN.
    """

    def __init__(
        self, channels: int, inner: int, edge_channels: int, streams: int, *, train_eps: bool
    ) -> None:
        super().__init__()
        self.paired = streams == 2
        self.edge = (
            Linear(edge_channels, streams * channels, glorot=True) if edge_channels else None
        )
        self.eps = nn.Parameter(torch.zeros(1)) if train_eps else None
        self.first, self.norm = Linear(channels, inner, streams), NormRelu(streams * inner)
        self.second = Linear(inner, channels, streams)

    def forward(self, x: Tensor, e: Tensor, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        if self.edge and (edges := batch.edge_rows):
            total = x + ops.edge_sum(ops.gather(edges, far=x, own=self.edge(e), relu=True), edges)
            if self.paired:
                total = total + x.roll(x.shape[1] // 2, 1)
        else:
            total = ops.neighbour_sum(
                x, batch.adjacency, self_loops=True, cross_streams=self.paired
            )
        if self.eps is not None:
            total = torch.addcmul(total, self.eps, x)
        return self.second(self.norm(self.first(total), batch)), e


class GINE(BlockNetwork):
    """A `BlockNetwork` of `GINELayer`s.

    Args:
        inner_ratio: The inner width of each layer's MLP, as a multiple of `hidden_channels`.
        train_eps: Whether to learn each layer's epsilon, which is otherwise 0.

    Example:
        >>> from torch_geometric.data import Data
        >>> edges = {"edge_index": torch.tensor([[0, 1], [1, 2]]), "edge_attr": torch.eye(2)}
        >>> GINE(4, out_channels=3, edge_in_channels=2)(Data(torch.ones(3, 4), **edges)).shape
        torch.Size([1, 3])
    """

    needs_edge_rows = False

    @checked
    def __init__(
        self, *sizes: Any, inner_ratio: Count = 1, train_eps: Flag = False, **options: Any
    ) -> None:
        self.inner_ratio, self.train_eps = inner_ratio, train_eps
        super().__init__(*sizes, **options)

    def make_conv(self, depth: int) -> nn.Module:
        widths = self.hidden_channels, self.inner_ratio * self.hidden_channels
        return GINELayer(*widths, self.edge_in_channels, self.streams, train_eps=self.train_eps)


class GINEWithVirtualNode(GINE):
    """`GINE`, with `virtual_node` on by default."""

    def __init__(self, *sizes: Any, virtual_node: Flag = True, **options: Any) -> None:
        super().__init__(*sizes, virtual_node=virtual_node, **options)
