"""The structure-blind baseline (Errica et al., 2020)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor, nn

from cosgnn.data.prepared import Preparation, Prepared, node_inputs
from cosgnn.nn.backbone import Backbone
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, NormRelu
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag, checked


class NodeLayer(nn.Module):
    """Linear, batch norm and ReLU, on each node alone."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.linear = Linear(in_channels, out_channels)
        self.norm = NormRelu(out_channels)

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return self.norm(self.linear(x), batch)


class MLP(Backbone):
    """A `Backbone` that passes no messages: it sees a graph as the multiset of its nodes' inputs.

    Args:
        degrees: On graphs without features, read the degrees that every network is given in their
            place. If not, all that it sees of such a graph is the number of nodes.
    """

    reads_input = True

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 1,
        readout: Readout = "sum",
        dropout: Dropout = 0.5,
        degrees: Flag = True,
    ) -> None:
        super().__init__(
            NodeLayer, in_channels, hidden_channels, out_channels, num_layers, readout, dropout
        )

    @classmethod
    def preparation(cls, options: Mapping[str, Any]) -> Preparation:
        return _edgeless if options.get("degrees", True) else _edgeless_without_degrees


def _edgeless_without_degrees(data: Prepared) -> Prepared:
    """Without edges, all nodes of a graph that have equal inputs share one row."""
    graphs = data.graphs
    bare = replace(
        graphs,
        edge_ptr=np.zeros_like(graphs.edge_ptr),
        neighbours=graphs.neighbours[:0],
        edge_labels=graphs.edge_labels[:0],
        edge_attributes=graphs.edge_attributes[:0],
    )
    return Prepared(bare)


def _edgeless(data: Prepared) -> Prepared:
    attributes, labels = node_inputs(data.graphs)
    graphs = replace(data.graphs, node_attributes=attributes, node_labels=labels)
    return _edgeless_without_degrees(Prepared(graphs))
