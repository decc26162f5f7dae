"""GraphGPS (Rampášek et al., 2022): GINE beside attention over each whole graph."""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from cosgnn.errors import InputError
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.blocks import BatchNorm, Linear, RowDropout
from cosgnn.nn.edges.block import FeedForward
from cosgnn.nn.edges.gine import GINE
from cosgnn.options import Count, Flag, checked

MAX_WASTED_PAIRS = 20_000
"""Graphs are padded to one size for as long as that adds no more pairs of rows than this."""


class PaddedGroups(NamedTuple):
    """A batch's graphs in groups of similar size, each padded to its largest."""

    rows: list[Tensor]
    """For each group, [graphs, size]; the batch's row in each place."""
    log_weights: list[Tensor]
    """For each group, [graphs, 1, 1, size]. Twins count in full, and padding not at all."""
    place: Tensor
    """[R]; where each row lies when the groups are flattened and joined."""


class GlobalAttention(nn.Module):
    """Multi-head attention among the nodes of each graph."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.into, self.out = (
            Linear(channels, 3 * channels, glorot=True),
            Linear(channels, channels),
        )

    def forward(self, x: Tensor, groups: PaddedGroups) -> Tensor:
        projected, parts = self.into(x), []
        for rows, log_weight in zip(groups.rows, groups.log_weights, strict=True):
            padded = projected.index_select(0, rows.flatten()).view(*rows.shape, 3, self.heads, -1)
            query, key, value = padded.permute(2, 0, 3, 1, 4)
            mixed = scaled_dot_product_attention(query, key, value, log_weight)
            parts.append(mixed.transpose(1, 2).reshape(rows.numel(), -1))
        return self.out(torch.cat(parts).index_select(0, groups.place))


class GPSBlock(nn.Module):
    """FeedForward(BatchNorm(x + conv(x)) + BatchNorm(x + attention(x))), with dropout on both."""

    def __init__(self, conv: nn.Module, channels: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.conv, self.attention = conv, GlobalAttention(channels, heads)
        self.conv_norm, self.attention_norm = BatchNorm(channels), BatchNorm(channels)
        self.dropout, self.feed_forward = RowDropout(dropout), FeedForward(channels, 1, dropout)

    def forward(self, x: Tensor, e: tuple, batch: GraphBatch) -> tuple[Tensor, tuple]:
        (features, groups), weight = e, batch.segments.weight
        local = self.conv_norm(self.dropout(self.conv(x, features, batch)[0], x), weight)
        whole = self.attention_norm(self.dropout(self.attention(x, groups), x), weight)
        return self.feed_forward(local + whole, weight), e


class GPS(GINE):
    """`GINE` with a `GPSBlock` in place of each block, so it always has residuals and MLPs.

    Args:
        heads: The number of attention heads, which must divide `hidden_channels`.
    """

    capturable = False

    @checked
    def __init__(
        self, *sizes: Any, heads: Count = 4, feed_forward: Flag = True, **options: Any
    ) -> None:
        self.heads = heads
        super().__init__(*sizes, feed_forward=feed_forward, **options)

    def make_block(self, depth: int) -> nn.Module:
        if not (self.residual and self.has_feed_forward and self.last_relu):
            raise InputError("residual, feed_forward and last_relu cannot be turned off for GPS.")
        if self.hidden_channels % self.heads:
            raise InputError(
                f"heads ({self.heads}) must divide hidden_channels ({self.hidden_channels})."
            )
        return GPSBlock(self.make_conv(depth), self.hidden_channels, self.heads, self.node_dropout)

    def embed_edges(self, batch: GraphBatch) -> tuple:
        return batch.edge_attr, _group_by_size(batch)


def _group_by_size(batch: GraphBatch) -> PaddedGroups:
    """One large graph would otherwise make the whole batch pay for its square."""
    ptr, _, weight = batch.segments
    sizes, order = ptr.diff().sort(descending=True, stable=True)
    counts, cuts, wasted = [size for size in sizes.tolist() if size], [0], 0
    for index, size in enumerate(counts):
        wasted += counts[cuts[-1]] ** 2 - size**2
        if wasted > MAX_WASTED_PAIRS:
            cuts.append(index)
            wasted = 0
    groups, start = PaddedGroups([], [], ptr.new_zeros(len(weight))), 0
    for first, end in pairwise([*cuts, len(counts)]):
        column = torch.arange(counts[first], device=ptr.device)
        is_real = column < sizes[first:end, None]
        rows = ptr[order[first:end], None] + column * is_real
        groups.rows.append(rows)
        groups.log_weights.append((weight[rows] * is_real).log()[:, None, None])
        groups.place[rows[is_real]] = start + is_real.flatten().nonzero()[:, 0]
        start += rows.numel()
    return groups
