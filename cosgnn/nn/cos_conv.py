"""The CoS scheme (Eq. 1 and 2 of the CoS-GNN paper) around any PyG convolution."""

import torch
from torch import Tensor, nn

from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import activation
from cosgnn.nn.cos import CoSNetwork, Scaling, stream_linears
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class CoSConv(CoSNetwork):
    """Runs any PyG convolution on two copies of the graph, each node linked to its counterpart.

    A subclass defines `make_conv`. One copy carries the features and the other the node statistics.
    Before each convolution, each stream is mapped by its own weights. The arguments are those of
    `cosgnn.CoSGCN`, but `norm` is on by default.

    Example:
        >>> from torch_geometric.data import Data
        >>> from torch_geometric.nn import GraphConv
        >>> from cosgnn import AddStructure
        >>> class CoSGraphConv(CoSConv):
        ...     def make_conv(self, channels):
        ...         return GraphConv(channels, channels)
        >>> path = Data(x=torch.ones(3, 4), edge_index=torch.tensor([[0, 1], [1, 2]]))
        >>> CoSGraphConv(in_channels=4, out_channels=3)(AddStructure()(path)).shape
        torch.Size([1, 3])
    """

    merges_twins = False
    capturable = False

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 3,
        readout: Readout = "max",
        dropout: Dropout = 0.5,
        norm: Flag = True,
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
    ) -> None:
        width, stats = hidden_channels, (num_node_stats, num_graph_stats)
        super().__init__(width, out_channels, num_layers, readout, dropout, scaling, *stats)
        linears = stream_linears(in_channels, num_node_stats, width, num_layers, glorot=True)
        self.linears = nn.ModuleList(linears)
        self.convs = nn.ModuleList(self.make_conv(width) for _ in linears)
        self.activations = nn.ModuleList(activation(2 * width, norm) for _ in linears)

    def make_conv(self, channels: int) -> nn.Module:
        """Return a layer that is called as conv(x, edge_index) and keeps the width."""
        raise NotImplementedError

    def pass_messages(self, inputs: tuple[Tensor, Tensor], batch: GraphBatch) -> Tensor:
        # The streams lie side by side, so node v's two copies are rows 2v and 2v + 1.
        edges, copy = 2 * batch.edges()[0], torch.arange(2 * len(batch.x), device=batch.x.device)
        edge_index = torch.cat([edges, edges + 1, torch.stack([copy, copy ^ 1])], dim=1)
        x: Tensor | tuple[Tensor, Tensor] = inputs
        pooled = []
        for linear, conv, activate in zip(self.linears, self.convs, self.activations, strict=True):
            copies = conv(linear(x).view(-1, self.hidden_channels), edge_index)
            x = rows = activate(copies.reshape(len(batch.x), -1), batch)
            pooled.append(self.read_out(rows, batch))
        return torch.cat(pooled, dim=1)
