"""GIN (Xu et al., 2019)."""

from functools import partial

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.backbone import Backbone
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, NormRelu
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag, checked


class GINLayer(nn.Module):
    """MLP((1 + eps) x_i + sum_j x_j), where the MLP is twice linear, batch norm and ReLU.

    With `paired`, this is Eq. 6 of CoS-GNN: the input holds two streams side by side, each has its
    own MLP, and each node also adds its value in the other stream. Widths are those of one stream.
    """

    @checked
    def __init__(
        self, in_channels: int, out_channels: int, *, train_eps: Flag = False, paired: bool = False
    ) -> None:
        super().__init__()
        streams = 2 if paired else 1
        self.paired = paired
        self.eps = nn.Parameter(torch.zeros(1)) if train_eps else None
        self.first = Linear(in_channels, out_channels, streams)
        self.first_norm = NormRelu(streams * out_channels)
        self.second = Linear(out_channels, out_channels, streams)
        self.second_norm = NormRelu(streams * out_channels)

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        total = ops.neighbour_sum(x, batch.adjacency, self_loops=True, cross_streams=self.paired)
        if self.eps is not None:
            total = torch.addcmul(total, self.eps, x)
        x = self.first_norm(self.first(total), batch)
        return self.second_norm(self.second(x), batch)


class GIN(Backbone):
    """A `Backbone` of `GINLayer`s which, as in its paper, also reads out the input."""

    reads_input = True

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 3,
        readout: Readout = "max",
        dropout: Dropout = 0.5,
        train_eps: Flag = False,
    ) -> None:
        layer = partial(GINLayer, train_eps=train_eps)
        super().__init__(
            layer, in_channels, hidden_channels, out_channels, num_layers, readout, dropout
        )
