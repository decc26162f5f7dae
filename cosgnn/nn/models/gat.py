"""GAT (Veličković et al., 2018)."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.errors import InputError
from cosgnn.nn.backbone import Backbone
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, activation
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag, checked

MASKED_SCORE = -1e4
"""A score that takes a removed node out of its neighbours' softmax."""


class GATLayer(nn.Module):
    """ReLU(sum_j softmax_j(LeakyReLU(a . [x_i W, x_j W])) x_j W + b), j over i and its neighbours.

    The heads divide `out_channels` among them. Batch norm takes the place of b if asked.
    With `paired`, `linear` returns two streams side by side, each with its own heads, and a node
    also attends to its counterpart in the other stream.
    """

    @checked
    def __init__(
        self,
        linear: nn.Module,
        out_channels: int,
        *,
        heads: Count,
        norm: Flag,
        paired: bool = False,
    ) -> None:
        super().__init__()
        if out_channels % heads:
            raise InputError(f"heads ({heads}) must divide hidden_channels ({out_channels}).")
        streams = 2 if paired else 1
        self.heads, self.paired, self.linear = streams * heads, paired, linear
        self.scores = Linear(out_channels // heads, 2, self.heads, glorot=True)
        self.activation = activation(streams * out_channels, norm)

    def forward(self, x: Any, batch: GraphBatch) -> Tensor:
        x = self.linear(x)
        by_head = (self.heads, -1)
        scores = self.scores(x).unflatten(1, by_head)
        if batch.present is not None:
            scores = scores + MASKED_SCORE * (1 - batch.present)[:, None, None]
        x = ops.attend(x.unflatten(1, by_head), scores, batch.adjacency, cross_streams=self.paired)
        return self.activation(x.flatten(1), batch)


def gat_layer(in_channels: int, out_channels: int, *, heads: int, norm: bool) -> GATLayer:
    linear = Linear(in_channels, out_channels, glorot=True)
    return GATLayer(linear, out_channels, heads=heads, norm=norm)


class GAT(Backbone):
    """A `Backbone` of `GATLayer`s."""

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
        heads: Count = 4,
    ) -> None:
        layer = partial(gat_layer, heads=heads, norm=norm)
        super().__init__(
            layer, in_channels, hidden_channels, out_channels, num_layers, readout, dropout
        )
