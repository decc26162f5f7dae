"""What the CoS networks share: a stream of features, one of statistics, and their fusion."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from cosgnn.errors import InputError
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear, classifier, mlp
from cosgnn.nn.network import GraphNetwork
from cosgnn.nn.scaling import Scaler
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, checked

Scaling = Literal["log", "raw"]


class StreamInput(nn.Module):
    """Brings features and statistics to one width, side by side: [R, 2 * out_channels]."""

    def __init__(
        self, in_channels: int, num_stats: int, out_channels: int, *, glorot: bool = False
    ) -> None:
        super().__init__()
        self.features = Linear(in_channels, out_channels, glorot=glorot)
        self.statistics = Linear(num_stats, out_channels, glorot=glorot)

    def forward(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        return torch.cat([self.features(inputs[0]), self.statistics(inputs[1])], dim=1)


def stream_linears(
    in_channels: int, num_stats: int, width: int, num_layers: int, *, glorot: bool = False
) -> list[nn.Module]:
    """Return a linear map for each layer, with a matrix for each of the two streams."""
    first = StreamInput(in_channels, num_stats, width, glorot=glorot)
    return [first, *(Linear(width, width, 2, glorot=glorot) for _ in range(num_layers - 1))]


class ReadsStatistics(GraphNetwork):
    """A network that scales the node and graph statistics; see `scaling` of `CoSNetwork`."""

    uses_structure = True

    @checked
    def add_scalers(self, scaling: Scaling, num_node_stats: int, num_graph_stats: int) -> None:
        self.scaling = scaling
        self.node_scaler = Scaler(num_node_stats, log=scaling == "log")
        self.graph_scaler = Scaler(num_graph_stats, log=scaling == "log")

    def fit_scalers(self, data: Any) -> None:
        super().fit_scalers(data)
        if self.scaling == "log":
            batch = self.convert(data)
            node_stats, graph_stats = self._statistics(batch)
            self.node_scaler.fit(node_stats, batch.real_weight())
            self.graph_scaler.fit(graph_stats)

    def _statistics(self, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        if batch.node_stats is None or batch.graph_stats is None:
            raise InputError(
                f"{type(self).__name__} needs `node_stats` and `graph_stats`. "
                "Apply the transform cosgnn.AddStructure() to the graphs."
            )
        if batch.node_stats.shape[0] != batch.x.shape[0]:
            raise InputError(
                f"`node_stats` has {len(batch.node_stats)} rows and `x` has {len(batch.x)}. "
                "Apply cosgnn.AddStructure() after any transform that adds or removes nodes."
            )
        return batch.node_stats, batch.graph_stats


class FusesStatistics(ReadsStatistics):
    """Joins what `pass_messages` returns with the graph statistics (Eq. 9 and 10)."""

    layers: nn.ModuleList

    def add_fusion(self, pooled_channels: int, num_graph_stats: int) -> None:
        """The embedding then has twice `hidden_channels`."""
        width = self.hidden_channels
        self.learned_mlp = mlp([pooled_channels, width, width])
        self.statistics_mlp = mlp([num_graph_stats, width, width])

    def pass_messages(self, inputs: tuple[Tensor, Tensor], batch: GraphBatch) -> Tensor:
        """From node features and scaled node statistics to h_l, one row a graph."""
        return self.pool_layers(self.layers, inputs, batch)

    def embed(self, batch: GraphBatch) -> Tensor:
        node_stats, graph_stats = self._statistics(batch)
        learned = self.pass_messages((batch.x, self.node_scaler(node_stats)), batch)
        return torch.cat(
            [self.learned_mlp(learned), self.statistics_mlp(self.graph_scaler(graph_stats))], dim=1
        )


class CoSNetwork(FusesStatistics):
    """Fuses a subclass's `layers` with the graph statistics, and classifies.

    Args:
        hidden_channels: Width of each stream.
        out_channels: Number of classes.
        num_layers: Number of message-passing layers.
        readout: "mean", "max" or "sum".
        dropout: Probability of dropout in the classifier.
        scaling: "log" takes log(1 + x) of the statistics and, after `fit_scalers`, standardises
            them. "raw" leaves them as they are.
        num_node_stats: Columns of `node_stats`.
        num_graph_stats: Columns of `graph_stats`.
        pooled_channels: Width of what `pass_messages` returns; by default that of the readouts of
            both streams at every layer.
    """

    merges_twins = True
    capturable = True

    def __init__(
        self,
        hidden_channels: Count,
        out_channels: int,
        num_layers: Count,
        readout: Readout,
        dropout: Dropout,
        scaling: Scaling,
        num_node_stats: int,
        num_graph_stats: int,
        pooled_channels: int | None = None,
    ) -> None:
        super().__init__(hidden_channels, num_layers, readout, dropout)
        self.add_scalers(scaling, num_node_stats, num_graph_stats)
        pooled_channels = pooled_channels or 2 * num_layers * hidden_channels
        self.add_fusion(pooled_channels, num_graph_stats)
        self.classifier = classifier(2 * hidden_channels, hidden_channels, out_channels, dropout)
