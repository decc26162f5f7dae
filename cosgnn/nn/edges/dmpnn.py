"""The directed message-passing network of Chemprop (Yang et al., 2019)."""

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Dense, Linear, RowDropout, mlp
from cosgnn.nn.edges.inputs import EdgeNetwork
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, checked

SUM_DIVISOR = 100
"""Chemprop divides a sum over the atoms by this."""


class DMPNN(EdgeNetwork):
    """States live on directed edges, and a message never returns along the edge that it came by.

    The edge from j to i starts at ReLU(s), where s = W_i [x_j, e_ji]. Each further layer, with the
    same weights, gives it ReLU(s + W_h sum_{k != i} h_kj). A node's state is then
    ReLU(W_o [x_i, sum_j h_ji] + b), and an MLP with one hidden layer follows the readout.

    Args:
        in_channels: Width of the node features.
        hidden_channels: Width of the states and of the MLP.
        out_channels: Number of classes or targets.
        edge_in_channels: Width of `edge_attr`; 0 if there is none.
        num_layers: Chemprop's depth, which counts the first states as a layer.
        readout: "mean", "max", or "sum", which is divided by `SUM_DIVISOR`.
        dropout: Probability of dropout in the MLP.
        node_dropout: Probability of dropout on the states of edges and nodes.

    Example:
        >>> from torch_geometric.data import Data
        >>> edges = {"edge_index": torch.tensor([[0, 1], [1, 2]]), "edge_attr": torch.eye(2)}
        >>> DMPNN(4, out_channels=3, edge_in_channels=2)(Data(torch.ones(3, 4), **edges)).shape
        torch.Size([1, 3])
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 300,
        out_channels: int = 2,
        *,
        edge_in_channels: int = 0,
        num_layers: Count = 3,
        readout: Readout = "sum",
        dropout: Dropout = 0.0,
        node_dropout: Dropout = 0.0,
    ) -> None:
        super().__init__(width := hidden_channels, num_layers, readout, dropout)
        self.node_input = Linear(in_channels, width)
        self.edge_input = Linear(edge_in_channels, width) if edge_in_channels else None
        self.hidden, self.dropout = Linear(width, width), RowDropout(node_dropout)
        self.output = Dense(in_channels + width, width, node_dropout)
        self.classifier = mlp([width, width], dropout).append(nn.Linear(width, out_channels))

    def embed(self, batch: GraphBatch) -> Tensor:
        edges = batch.edge_rows
        assert edges
        own = self.edge_input(batch.edge_attr) if self.edge_input else None
        start = ops.gather(edges, far=self.node_input(batch.x), own=own)
        h = start.relu()
        for _ in range(self.num_layers - 1):
            h = self.hidden(h)
            received, returning = ops.edge_sum(h, edges), ops.reverse(h, edges)
            h = self.dropout(ops.gather(edges, far=received, own=start - returning, relu=True))
        x = self.output(torch.cat([batch.x, ops.edge_sum(h, edges)], dim=1))
        return self.read_out(x, batch) / (SUM_DIVISOR if self.readout == "sum" else 1)
