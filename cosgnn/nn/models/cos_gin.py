"""CoS-GIN (Section 4.2.2 of the CoS-GNN paper)."""

from torch import Tensor, nn

from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.cos import CoSNetwork, Scaling, StreamInput
from cosgnn.nn.models.gin import GINLayer
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class CoSGIN(CoSNetwork):
    """GIN on two linked streams: one of node features, and one of node statistics.

    Eq. 6 adds the two streams, so both are first brought to `hidden_channels`. The layers' readouts
    are projected and added (Eq. 7 and 8), and then joined with the graph statistics.

    Args:
        in_channels: Width of the node features.
        hidden_channels: Width of each of the two streams.
        out_channels: Number of classes or targets.
        num_layers: Number of message-passing layers.
        readout: "mean", "max" or "sum".
        dropout: Probability of dropout in the classifier.
        train_eps: Whether to learn each layer's epsilon, which is otherwise 0.
        scaling: "log" takes log(1 + x) of the statistics and, after `fit_scalers`, standardises
            them. "raw" leaves them as they are.
        num_node_stats: Columns of `node_stats`, which `cosgnn.AddStructure` adds to a graph.
        num_graph_stats: Columns of `graph_stats`, which it also adds.

    Example:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> path = Data(x=torch.ones(3, 4), edge_index=torch.tensor([[0, 1], [1, 2]]))
        >>> from cosgnn import AddStructure
        >>> CoSGIN(in_channels=4, out_channels=3)(AddStructure()(path)).shape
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
