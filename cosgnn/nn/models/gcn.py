"""GCN (Kipf and Welling, 2017)."""

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.backbone import OptionalNormBackbone
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, activation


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


class GCN(OptionalNormBackbone):
    """A `Backbone` of `GCNLayer`s."""

    layer_class = GCNLayer
