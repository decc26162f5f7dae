"""OCGIN and OCGCN (Zhao and Akoglu, 2021): anomalies lie far from the normal graphs' centre."""

from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from cosgnn.nn.anomaly.detector import Detector, SizePrior
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.models.gcn import GCNLayer
from cosgnn.nn.models.gin import GINLayer
from cosgnn.ops import Readout
from cosgnn.options import Count


class OneClass(Detector):
    """The error is |g - c|^2, where g adds the readouts of every depth.

    The centre c is the mean g of the untrained network over the training graphs, and never moves.
    """

    merges_twins = True
    make_layer: ClassVar[Any]

    centre: Tensor

    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 128,
        out_channels: int = 1,
        *,
        num_layers: Count = 5,
        readout: Readout = "mean",
        size_prior: SizePrior = False,
    ) -> None:
        super().__init__(hidden_channels, num_layers, readout, 0.0, size_prior)
        self.input = Linear(in_channels, hidden_channels)
        make_layer = type(self).make_layer
        self.layers = nn.ModuleList(
            make_layer(hidden_channels, hidden_channels) for _ in range(num_layers)
        )
        self.register_buffer("centre", torch.zeros(hidden_channels))

    def embed(self, batch: GraphBatch) -> Tensor:
        pooled = self.pool_layers(self.layers, self.input(batch.x), batch, with_input=True)
        return pooled.unflatten(1, (-1, self.hidden_channels)).sum(dim=1)

    def error(self, batch: GraphBatch) -> Tensor:
        return (self.embed(batch) - self.centre).square().sum(dim=1, keepdim=True)

    @torch.no_grad()
    def adapt(self, training: GraphBatch) -> None:
        super().adapt(training)
        self.centre.copy_(self.embed(training).mean(dim=0))


class OCGIN(OneClass):
    make_layer = GINLayer


class OCGCN(OneClass):
    make_layer = partial(GCNLayer, norm=True)
