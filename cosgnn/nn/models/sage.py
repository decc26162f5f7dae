"""GraphSAGE with the mean aggregator (Hamilton, Ying and Leskovec, 2017)."""

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.backbone import OptionalNormBackbone
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, activation


class SAGELayer(nn.Module):
    """ReLU(x_i W1 + mean_j x_j W2 + b), with batch norm in place of b if asked."""

    def __init__(self, in_channels: int, out_channels: int, *, norm: bool = False) -> None:
        super().__init__()
        self.own = Linear(in_channels, out_channels)
        self.neighbours = Linear(in_channels, out_channels)
        self.activation = activation(out_channels, norm)

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        share = batch.degree.reciprocal().nan_to_num_(posinf=0)
        mean = ops.neighbour_sum(x, batch.adjacency, after=share)
        return self.activation(self.own(x).add_(self.neighbours(mean)), batch)


class GraphSAGE(OptionalNormBackbone):
    """A `Backbone` of `SAGELayer`s."""

    layer_class = SAGELayer
