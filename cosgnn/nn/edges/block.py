"""What surrounds a convolution in OGB's baselines and in GNN+ (Luo et al., 2025)."""

from typing import Any

from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import BatchNorm, Dense, Linear, RowDropout


class ConvBlock(nn.Module):
    """x + dropout(ReLU(BatchNorm(conv(x)))), and then perhaps a norm and a `FeedForward`.

    Args:
        conv: Called as conv(x, e, batch). It returns x and e, the edges' features or states.
        channels: Width of one stream.
        streams: How many copies of the graph lie side by side in x.
        dropout: Probability of dropout on the nodes.
        residual: Whether x is added.
        feed_forward: Whether the second part follows.
        relu: Whether the ReLU is there.
    """

    def __init__(
        self,
        conv: nn.Module,
        channels: int,
        streams: int,
        dropout: float,
        *,
        residual: bool,
        feed_forward: bool,
        relu: bool,
    ) -> None:
        super().__init__()
        self.conv, self.residual = conv, residual
        self.norm, self.dropout = BatchNorm(streams * channels, relu=relu), RowDropout(dropout)
        self.middle_norm = BatchNorm(streams * channels) if feed_forward else None
        self.feed_forward = FeedForward(channels, streams, dropout) if feed_forward else None

    def forward(self, x: Tensor, e: Any, batch: GraphBatch) -> tuple[Tensor, Any]:
        (h, e), weight = self.conv(x, e, batch), batch.segments.weight
        x = self.dropout(self.norm(h, weight), x if self.residual else None)
        if self.middle_norm and self.feed_forward:
            x = self.feed_forward(self.middle_norm(x, weight), weight)
        return x, e


class FeedForward(nn.Module):
    """BatchNorm(x + MLP(x)), where the MLP has twice the width and dropout after both layers."""

    def __init__(self, channels: int, streams: int, dropout: float) -> None:
        super().__init__()
        self.first = Dense(channels, 2 * channels, dropout, streams)
        self.second = Linear(2 * channels, channels, streams)
        self.dropout, self.norm = RowDropout(dropout), BatchNorm(streams * channels)

    def forward(self, x: Tensor, row_weight: Tensor) -> Tensor:
        return self.norm(self.dropout(self.second(self.first(x)), x), row_weight)


class VirtualNode(nn.Module):
    """One round of OGB's virtual node: v' = dropout(MLP(v + sum_i x_i)), a row for each graph."""

    def __init__(self, channels: int, streams: int, dropout: float, *, residual: bool) -> None:
        super().__init__()
        self.first = Linear(channels, 2 * channels, streams)
        self.first_norm = BatchNorm(2 * streams * channels, relu=True)
        self.second = Linear(2 * channels, channels, streams)
        self.second_norm = BatchNorm(streams * channels, relu=True)
        self.dropout, self.residual = RowDropout(dropout), residual

    def forward(self, state: Tensor, x: Tensor, batch: GraphBatch) -> Tensor:
        # A short batch is filled up with graphs without nodes, which the norms must not count.
        is_real = (batch.segments.ptr.diff() > 0).to(x.dtype)
        h = self.first_norm(self.first(ops.pool(x, batch.segments, "sum") + state), is_real)
        h = self.second_norm(self.second(h), is_real)
        return self.dropout(h, state if self.residual else None)
