"""DGCNN (Zhang et al., 2018)."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch, node_counts
from cosgnn.nn.hierarchical.layers import Convolution, SizedNetwork, first_rows, head
from cosgnn.options import Count, Dropout, Proportion, checked

MIN_NODES = 10
"""The second convolution needs five pairs of nodes."""


def sort_pool(x: Tensor, segments: ops.Segments, count: int) -> Tensor:
    """Each graph's `count` rows with the largest last channel, [G, count, channels].

    The channel before it breaks ties, and a smaller graph is padded with zeros.
    """
    keys = x.detach()
    order = keys[:, -2].argsort(descending=True, stable=True)
    order = order[keys[order, -1].argsort(descending=True, stable=True)]
    order = order[segments.graph[order].argsort(stable=True)]
    return first_rows(x, segments.ptr, count, order)


class DGCNN(SizedNetwork):
    """Layers tanh((D + I)^-1 (A + I) X W + b), sort pooling, and two 1-D convolutions.

    Args:
        num_layers: The wide layers; one of a single channel follows, and gives the order.
        size_quantile: Sort pooling keeps as many nodes as this quantile of the training graphs has.
    """

    capturable = True

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 32,
        out_channels: int = 2,
        *,
        num_layers: Count = 3,
        size_quantile: Proportion = 0.6,
        dropout: Dropout = 0.5,
    ) -> None:
        super().__init__(hidden_channels, num_layers, "max", dropout)
        self.size_quantile, self.out_channels, self.dropout = size_quantile, out_channels, dropout
        widths = [in_channels, *[hidden_channels] * num_layers, 1]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.first, self.second = Convolution(sum(widths[1:]), 16, 1), Convolution(16, 32, 5)

    def measure(self, training: GraphBatch) -> dict[str, Any]:
        sizes = node_counts(training).sort().values
        return {"kept": max(int(sizes[math.ceil(self.size_quantile * len(sizes)) - 1]), MIN_NODES)}

    def add_layers(self, sizes: Mapping[str, Any]) -> None:
        self.kept = sizes["kept"]
        self.classifier = head(32 * (self.kept // 2 - 4), 128, self.out_channels, self.dropout)

    def embed(self, batch: GraphBatch) -> Tensor:
        x, outputs, factor = batch.x, [], (batch.degree + 1).reciprocal_()
        for layer in self.layers:
            x = ops.neighbour_sum(layer(x), batch.adjacency, after=factor, self_loops=True).tanh()
            outputs.append(x)
        # Pooling in pairs would leave out an odd last node.
        nodes = self.first(sort_pool(torch.cat(outputs, dim=1), batch.segments, self.kept // 2 * 2))
        return self.second(nodes.unflatten(1, (-1, 2)).amax(dim=2)).flatten(1)
