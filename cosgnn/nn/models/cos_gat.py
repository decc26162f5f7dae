"""The CoS scheme on GAT."""

from torch import nn

from cosgnn.nn.cos import CoSNetwork, Scaling, stream_linears
from cosgnn.nn.models.gat import GATLayer
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class CoSGAT(CoSNetwork):
    """Paired `GATLayer`s whose readouts are joined. `CoSNetwork` explains the arguments."""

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
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        width, stats = hidden_channels, (num_node_stats, num_graph_stats)
        super().__init__(width, out_channels, num_layers, readout, dropout, scaling, *stats)
        linears = stream_linears(in_channels, num_node_stats, width, num_layers, glorot=True)
        self.layers = nn.ModuleList(
            GATLayer(linear, width, heads=heads, norm=norm, paired=True) for linear in linears
        )
