"""Principal neighbourhood aggregation (Corso et al., 2020)."""

from typing import Any

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import Linear
from cosgnn.nn.edges.stack import BlockNetwork


class PNALayer(nn.Module):
    """U x_i + sum_s s(d_i) V_s [mean, min, max, deviation]_j (A x_i + B x_j + W e_ij).

    The three scalers s are 1, log(d + 1) / delta and delta / log(d + 1), where delta is the mean of
    log(d + 1) over the training nodes. There is one tower.
    """

    def __init__(self, channels: int, edge_channels: int) -> None:
        super().__init__()
        self.near, self.far, self.own = (Linear(channels, channels) for _ in range(3))
        self.edge = Linear(edge_channels, channels, glorot=True) if edge_channels else None
        self.scaled = nn.ModuleList(Linear(4 * channels, channels) for _ in range(3))

    def forward(self, x: Tensor, e: tuple, batch: GraphBatch) -> tuple[Tensor, tuple]:
        edges = batch.edge_rows
        assert edges
        features, amplification, attenuation = e
        own = self.edge(features) if self.edge else None
        messages = ops.gather(edges, near=self.near(x), far=self.far(x), own=own)
        statistics = ops.edge_statistics(messages, edges, batch.degree)
        plain, amplified, attenuated = (linear(statistics) for linear in self.scaled)
        x = self.own(x) + plain
        return x.addcmul(amplified, amplification).addcmul(attenuated, attenuation), e


class PNA(BlockNetwork):
    """A `BlockNetwork` of `PNALayer`s. `fit_scalers` finds delta, which is 1 until then."""

    delta: Tensor

    def __init__(self, *sizes: Any, **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.register_buffer("delta", torch.ones(1))

    def make_conv(self, depth: int) -> nn.Module:
        return PNALayer(self.hidden_channels, self.edge_in_channels)

    def fit_scalers(self, data: Any) -> None:
        super().fit_scalers(batch := self.convert(data))
        weight = batch.real_weight().double()
        mean = (weight * batch.degree.log1p()).sum() / weight.sum()
        self.delta[:] = mean.where(mean > 0, 1)

    def embed_edges(self, batch: GraphBatch) -> tuple:
        """The edges' features, and the two scalers that all layers share."""
        degree = batch.degree[:, None]
        return (
            batch.edge_attr,
            degree.log1p() / self.delta,
            self.delta / degree.clamp(min=1).log1p(),
        )
