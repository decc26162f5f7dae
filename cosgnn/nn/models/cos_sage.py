"""The CoS scheme on GraphSAGE."""

from typing import Any

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import activation
from cosgnn.nn.cos import CoSNetwork, Scaling, stream_linears
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class CoSSAGELayer(nn.Module):
    """GraphSAGE on two copies of the graph, each node linked to its counterpart.

    The feature stream becomes ReLU(H_n U_n + (D + I)^-1 (A H_n W_n + H_ns W_ns) + b), and the
    statistics stream likewise. As in CoS-GCN, a message is mapped by its sender's weights.

    Args:
        own: Applies U_n and U_ns, and returns the streams side by side.
        messages: Likewise for W_n and W_ns.
        out_channels: Width of one stream.
        norm: Batch norm in place of b.
    """

    def __init__(self, own: nn.Module, messages: nn.Module, out_channels: int, norm: bool) -> None:
        super().__init__()
        self.own, self.messages = own, messages
        self.activation = activation(2 * out_channels, norm)

    def forward(self, x: Any, batch: GraphBatch) -> Tensor:
        share = (batch.degree + 1).reciprocal_()
        mean = ops.neighbour_sum(self.messages(x), batch.adjacency, after=share, cross_streams=True)
        return self.activation(self.own(x).add_(mean), batch)


class CoSSAGE(CoSNetwork):
    """`CoSSAGELayer`s whose readouts are joined. `CoSNetwork` explains the arguments."""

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
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        width, stats = hidden_channels, (num_node_stats, num_graph_stats)
        super().__init__(width, out_channels, num_layers, readout, dropout, scaling, *stats)
        sizes = in_channels, num_node_stats, width, num_layers
        pairs = zip(stream_linears(*sizes), stream_linears(*sizes), strict=True)
        self.layers = nn.ModuleList(CoSSAGELayer(*pair, width, norm) for pair in pairs)
