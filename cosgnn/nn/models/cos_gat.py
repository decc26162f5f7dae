"""The CoS scheme on GAT."""

from torch import nn

from cosgnn.nn.cos import CoSNetwork, stream_linears
from cosgnn.nn.models.gat import GATLayer


class CoSGAT(CoSNetwork):
    """Paired `GATLayer`s whose readouts are joined. `CoSNetwork` explains the arguments."""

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
        scaling: str = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        width = hidden_channels
        super().__init__(
            width, out_channels, num_layers, readout, dropout, scaling,
            num_node_stats, num_graph_stats, pooled_channels=2 * num_layers * width,
        )  # fmt: skip
        self.layers = nn.ModuleList(
            GATLayer(linear, width, heads=heads, norm=norm, paired=True)
            for linear in stream_linears(
                in_channels, num_node_stats, width, num_layers, glorot=True
            )
        )
