"""The CoS scheme on GINE."""

from typing import Any

import torch
from torch import Tensor

from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.cos import FusesStatistics, Scaling
from cosgnn.nn.edges.gine import GINE


class CoSGINE(FusesStatistics, GINE):
    """`GINE` on two linked streams: one of node features, and one of node statistics.

    Both streams see the edge features, and the readout is joined with the graph statistics. The
    further arguments are those of `cosgnn.CoSGIN`.

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn import AddStructure
        >>> edges = {"edge_index": torch.tensor([[0, 1], [1, 2]]), "edge_attr": torch.eye(2)}
        >>> path = AddStructure()(Data(torch.ones(3, 4), **edges))
        >>> CoSGINE(4, out_channels=3, edge_in_channels=2)(path).shape
        torch.Size([1, 3])
    """

    streams = 2

    def __init__(
        self,
        *sizes: Any,
        scaling: Scaling = "log",
        num_node_stats: int = 7,
        num_graph_stats: int = 6,
        **options: Any,
    ) -> None:
        super().__init__(*sizes, **options)
        self.add_scalers(scaling, num_node_stats, num_graph_stats)
        self.statistics_input = Linear(num_node_stats, self.hidden_channels)
        self.add_fusion(self.pooled_channels, num_graph_stats)

    @property
    def embedding_channels(self) -> int:
        return 2 * self.hidden_channels

    def pass_messages(self, inputs: tuple[Tensor, Tensor], batch: GraphBatch) -> Tensor:
        streams = [self.embed_nodes(batch), self.statistics_input(inputs[1])]
        return self.run_blocks(torch.cat(streams, dim=1), batch)
