"""GCN (Kipf and Welling, 2017)."""

from functools import partial

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.backbone import Backbone
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, activation
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class GCNLayer(nn.Module):
    """ReLU((D + I)^-1/2 (A + I) (D + I)^-1/2 X W + b), with batch norm in place of b if asked."""

    def __init__(self, in_channels: int, out_channels: int, *, norm: bool = False) -> None:
        super().__init__()
        self.linear = Linear(in_channels, out_channels, glorot=True)
        self.activation = activation(out_channels, norm)

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        factor = (batch.degree + 1).rsqrt_()
        x = ops.neighbour_sum(
            self.linear(x), batch.adjacency, before=factor, after=factor, self_loops=True
        )
        return self.activation(x, batch)


class GCN(Backbone):
    """A `Backbone` of `GCNLayer`s."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 3,
        readout: Readout = "max",
        dropout: Dropout = 0.5,
        norm: Flag = False,
    ) -> None:
        layer = partial(GCNLayer, norm=norm)
        super().__init__(
            layer, in_channels, hidden_channels, out_channels, num_layers, readout, dropout
        )
