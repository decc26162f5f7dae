"""CoS-GIN (Section 4.2.2 of the CoS-GNN paper)."""

from torch import Tensor, nn

from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.cos import CoSNetwork, Scaling, StreamInput
from cosgnn.nn.models.gin import GINLayer
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class CoSGIN(CoSNetwork):
    """Paired `GINLayer`s (Eq. 6) whose readouts are projected and added (Eq. 7 and 8).

    Eq. 6 adds the two streams, so both are first brought to `hidden_channels`. `train_eps` learns
    each layer's epsilon, which is otherwise 0. `CoSNetwork` explains the other arguments.
    """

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
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        width = hidden_channels
        super().__init__(
            width, out_channels, num_layers, readout, dropout, scaling,
            num_node_stats, num_graph_stats, pooled_channels=width,
        )  # fmt: skip
        self.input = StreamInput(in_channels, num_node_stats, width)
        self.layers = nn.ModuleList(
            GINLayer(width, width, train_eps=train_eps, paired=True) for _ in range(num_layers)
        )
        # One map over the joined readouts is the sum of one map for each.
        self.projection = Linear(2 * num_layers * width, width)

    def pass_messages(self, inputs: tuple[Tensor, Tensor], batch: GraphBatch) -> Tensor:
        return self.projection(self.pool_layers(self.layers, self.input(inputs), batch))
