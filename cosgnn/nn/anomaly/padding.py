"""The two layouts of GLocalKD's nodes: as they are, and padded as in its released code."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, pad

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch, pointers
from cosgnn.ops import Segments

EPSILON = 1e-5


class Unpadded:
    """Each graph has only its own nodes."""

    def __init__(self, batch: GraphBatch) -> None:
        self.adjacency, self.segments = batch.adjacency, batch.segments

    def rows(self, x: Tensor) -> Tensor:
        """The input rows, from those of the nodes."""
        return x

    def activate(self, x: Tensor, *dropout: Any) -> Tensor:
        """ReLU, dropout and a layer norm, on [rows, streams, channels]."""
        return layer_norm(_relu(x, *dropout), x.shape[2:])

    def maximum(self, x: Tensor) -> Tensor:
        return ops.pool(x, self.segments, "max")

    def mean(self, x: Tensor) -> Tensor:
        return ops.pool(x, self.segments, "mean")


class Padded(Unpadded):
    """Each graph is filled up to `size` nodes with isolated ones whose features are zero.

    In training, all the batch's nodes at one position are normalised together, so the filling at
    a position is the same in each graph, and one further row stands for it. In prediction each
    node is normalised alone, and one row stands for all. A graph above `size` nodes then counts a
    negative amount of filling, so that its score follows the same line.
    """

    def __init__(self, batch: GraphBatch, size: int, training: bool) -> None:
        super().__init__(batch)
        self._size, self._training = size, training
        self._real, self._added = len(batch.x), size if training else 1
        start, stop = self.rows(batch.adjacency.start), self.rows(batch.adjacency.stop)
        self.adjacency = batch.adjacency._replace(start=start, stop=stop)
        ptr, graph, weight = batch.segments
        sizes = ptr.diff()[:, None]
        # [graphs, added rows]: how many of each graph's nodes the row stands for.
        self._filling = (size - sizes).to(weight.dtype)
        if training:
            places = torch.arange(size, device=ptr.device)
            self._filling = ((places >= sizes) & (sizes > 0)).to(weight.dtype)
            own = torch.arange(self._real, device=ptr.device) - ptr.index_select(0, graph)
            self._position = torch.cat([torch.where(weight > 0, own, size), places])
            self._weight = torch.cat([weight, self._filling.sum(dim=0)])

    def rows(self, x: Tensor) -> Tensor:
        return pad(x, (0, 0) * (x.dim() - 1) + (0, self._added))

    def activate(self, x: Tensor, *dropout: Any) -> Tensor:
        """Here dropout follows the norm."""
        if not self._training:
            return super().activate(x)
        x = _relu(x)
        moments = torch.cat([x.sum(dim=2), (x * x).sum(dim=2)], dim=1) / x.shape[2]
        mean, square = self._over_position(moments)[..., None].chunk(2, dim=1)
        scale = (square - mean.square() + EPSILON).rsqrt()
        x = (x * scale).add_(-mean * scale)
        return ops.dropout(x.flatten(1), *dropout).view_as(x) if dropout else x

    def _over_position(self, values: Tensor) -> Tensor:
        """Give each row the mean of the values at its position."""
        position, order = self._position.sort(stable=True)
        runs = Segments(pointers(position, self._size), position, self._weight[order])
        means = ops.pool(values.index_select(0, order), runs, "mean")
        spread = ops.spread(means, runs._replace(weight=(position < self._size).to(means.dtype)))
        return spread.index_select(0, order.argsort())

    def maximum(self, x: Tensor) -> Tensor:
        real, added = x.split([self._real, self._added])
        # A row becomes the maximum from its position on. `cummax` has no repeatable gradient.
        for step in (2**power for power in range((self._added - 1).bit_length())):
            added = torch.cat([added[:-step].maximum(added[step:]), added[-step:]])
        filled = (self._filling > 0).to(x.dtype)
        first = filled - pad(filled[:, :-1], (1, 0))
        real = super().maximum(real)
        return torch.where(filled[:, -1:] > 0, real.maximum(first @ added), real)

    def mean(self, x: Tensor) -> Tensor:
        real, added = x.split([self._real, self._added])
        return (ops.pool(real, self.segments, "sum") + self._filling @ added) / self._size


def _relu(x: Tensor, *dropout: Any) -> Tensor:
    return ops.bias_relu(x.flatten(1), x.new_zeros(x.shape[1] * x.shape[2]), *dropout).view_as(x)
