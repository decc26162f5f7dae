"""The base class of networks that are a stack of message-passing layers."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from torch import Tensor, nn

from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import classifier
from cosgnn.nn.network import GraphNetwork
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, Flag


class Backbone(GraphNetwork):
    """A stack of layers, read out at every depth, under a three-layer classifier.

    Args:
        make_layer: Builds a layer from its input and output widths. The layer is called as
            layer(x, batch), with a `GraphBatch`.
        in_channels: Width of the node features.
        hidden_channels: Width of every layer.
        out_channels: Number of classes.
        num_layers: Number of layers.
        readout: "mean", "max" or "sum".
        dropout: Probability of dropout in the classifier.

    Example:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> path = Data(x=torch.ones(3, 4), edge_index=torch.tensor([[0, 1], [1, 2]]))
        >>> from cosgnn.nn.models.gcn import GCNLayer
        >>> Backbone(GCNLayer, 4, 16, 3, num_layers=2, readout="mean", dropout=0.5)(path).shape
        torch.Size([1, 3])
    """

    merges_twins = True
    capturable = True
    reads_input = False
    """Whether the node features themselves are read out too."""

    def __init__(
        self,
        make_layer: Callable[[int, int], nn.Module],
        in_channels: int,
        hidden_channels: Count,
        out_channels: int,
        num_layers: Count,
        readout: Readout,
        dropout: Dropout,
    ) -> None:
        super().__init__(hidden_channels, num_layers, readout, dropout)
        self.make_layer = make_layer
        widths = [in_channels] + [hidden_channels] * (num_layers - 1)
        self.layers = nn.ModuleList(make_layer(width, hidden_channels) for width in widths)
        self.pooled_channels = num_layers * hidden_channels + self.reads_input * in_channels
        self.classifier = classifier(self.pooled_channels, hidden_channels, out_channels, dropout)

    def embed(self, batch: GraphBatch) -> Tensor:
        return self.pool_layers(self.layers, batch.x, batch, with_input=self.reads_input)


class OptionalNormBackbone(Backbone):
    """A `Backbone` of `layer_class`, in which `norm` puts batch norm in place of each bias."""

    layer_class: ClassVar[type[nn.Module]]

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
    ) -> None:
        layer = partial(self.layer_class, norm=norm)
        super().__init__(
            layer, in_channels, hidden_channels, out_channels, num_layers, readout, dropout
        )
