"""GAT (Veličković et al., 2018)."""

from functools import partial

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.errors import InputError
from cosgnn.nn.backbone import Backbone
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, activation
from cosgnn.nn.network import require_count


class GATLayer(nn.Module):
    """ReLU(sum_j softmax_j(LeakyReLU(a . [x_i W, x_j W])) x_j W + b), j over i and its neighbours.

    The heads divide `out_channels` among them. Batch norm takes the place of b if asked.
    """

    def __init__(
        self, in_channels: int, out_channels: int, *, heads: int = 4, norm: bool = False
    ) -> None:
        super().__init__()
        require_count(heads=heads)
        if out_channels % heads:
            raise InputError(f"heads ({heads}) must divide hidden_channels ({out_channels}).")
        self.heads = heads
        self.linear = Linear(in_channels, out_channels, glorot=True)
        self.scores = Linear(out_channels // heads, 2, heads, glorot=True)
        self.activation = activation(out_channels, norm)

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        x = self.linear(x)
        by_head = (self.heads, -1)
        scores = self.scores(x).unflatten(1, by_head)
        x = ops.attend(x.unflatten(1, by_head), scores, batch.adjacency)
        return self.activation(x.flatten(1), batch)


class GAT(Backbone):
    """A `Backbone` of `GATLayer`s."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int = 64,
        out_channels: int = 2,
        *,
        num_layers: int = 3,
        readout: str = "max",
        dropout: float = 0.5,
        norm: bool = False,
        heads: int = 4,
    ) -> None:
        layer = partial(GATLayer, heads=heads, norm=norm)
        super().__init__(
            layer, in_channels, hidden_channels, out_channels, num_layers, readout, dropout
        )
