"""CoS-GCN (Section 4.2.1 of the CoS-GNN paper)."""

from typing import Any

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import activation
from cosgnn.nn.cos import CoSNetwork, Scaling, stream_linears
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class CoSGCNLayer(nn.Module):
    """Eq. 4: GCN on two copies of the graph, each node linked to its counterpart.

    With S = (D + 2I)^-1/2, the feature stream becomes
    ReLU(S (A + I) S H_n W_n + S^2 H_ns W_ns + b), and the statistics stream likewise. The paper
    prints D + 2I for S^2; its Eq. 1 and 2 give the inverse, which is used here.

    Args:
        linear: Applies W_n and W_ns, and returns the streams side by side.
        out_channels: Width of one stream.
        norm: Batch norm in place of b.
    """

    def __init__(self, linear: nn.Module, out_channels: int, *, norm: bool = False) -> None:
        super().__init__()
        self.linear = linear
        self.activation = activation(2 * out_channels, norm)

    def forward(self, x: Any, batch: GraphBatch) -> Tensor:
        factor = (batch.degree + 2).rsqrt_()
        x = ops.neighbour_sum(
            self.linear(x),
            batch.adjacency,
            before=factor,
            after=factor,
            self_loops=True,
            cross_streams=True,
        )
        return self.activation(x, batch)


class CoSGCN(CoSNetwork):
    """GCN on two linked streams: one of node features, and one of node statistics.

    The readouts of all layers are joined (Eq. 5), and then joined with the graph statistics.

    Args:
        in_channels: Width of the node features.
        hidden_channels: Width of each of the two streams.
        out_channels: Number of classes or targets.
        num_layers: Number of message-passing layers.
        readout: "mean", "max" or "sum".
        dropout: Probability of dropout in the classifier.
        norm: Whether batch norm takes the place of each layer's bias.
        scaling: "log" takes log(1 + x) of the statistics and, after `fit_scalers`, standardises
            them. "raw" leaves them as they are.
        num_node_stats: Columns of `node_stats`, which `cosgnn.AddStructure` adds to a graph.
        num_graph_stats: Columns of `graph_stats`, which it also adds.

    Example:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> path = Data(x=torch.ones(3, 4), edge_index=torch.tensor([[0, 1], [1, 2]]))
        >>> from cosgnn import AddStructure
        >>> CoSGCN(in_channels=4, out_channels=3)(AddStructure()(path)).shape
        torch.Size([1, 3])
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
        norm: Flag = False,
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        width, stats = hidden_channels, (num_node_stats, num_graph_stats)
        super().__init__(width, out_channels, num_layers, readout, dropout, scaling, *stats)
        linears = stream_linears(in_channels, num_node_stats, width, num_layers, glorot=True)
        self.layers = nn.ModuleList(CoSGCNLayer(linear, width, norm=norm) for linear in linears)
