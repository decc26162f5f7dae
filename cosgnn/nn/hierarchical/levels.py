"""The levels of a soft hierarchy: the sparse input graphs, and the dense ones pooled from them.

Features are [B, C, n, d]: C channels of n nodes. Above the input, B counts graphs. At the input,
B = C = 1 and n counts the batch's rows, so that no graph is padded or made dense. Assignments and
the embeddings that they pool are [B, C * T, n, .], the T children of each channel side by side.
"""

from functools import cached_property

import torch
from torch import Tensor

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch, node_counts
from cosgnn.nn.hierarchical.layers import first_rows

CALL_COST = 500_000
"""About as many multiplications as starting one more matrix product costs."""


class InputLevel:
    """A batch's own graphs."""

    channels = 1

    def __init__(self, batch: GraphBatch) -> None:
        self._batch = batch
        self.weight = batch.segments.weight
        self.degree = batch.degree[:, None]

    @cached_property
    def nodes(self) -> Tensor:
        return node_counts(self._batch).clamp(min=1)

    def neighbour_sum(self, x: Tensor) -> Tensor:
        return ops.neighbour_sum(x.flatten(end_dim=2), self._batch.adjacency).view(x.shape)

    def across_channels(self, x: Tensor) -> None:
        """There is no other channel."""

    def read(self, z: Tensor, readout: str) -> Tensor:
        """Read out each child and add the results, [G, d]."""
        pooled = ops.pool(_side_by_side(z), self._batch.segments, readout)
        return pooled.unflatten(1, (z.shape[1], -1)).sum(dim=1)

    def coarsen(self, assignment: Tensor, z: Tensor) -> tuple[Tensor, "PooledLevel"]:
        """X^j = S^jT Z^j, and A^{j,j'} = S^jT A S^j' for all children j and j'."""
        children, clusters = assignment.shape[1], assignment.shape[3]
        s = _side_by_side(assignment)
        counted = s * self.weight[:, None]
        x = self._products(counted, _side_by_side(z), children)
        adjacency = self._products(counted, ops.neighbour_sum(s, self._batch.adjacency))
        return x, PooledLevel(adjacency.view(-1, children, clusters, children, clusters))

    def gram(self, assignment: Tensor) -> Tensor:
        """S^T S for one child, [G, 1, clusters, clusters]."""
        s = _side_by_side(assignment)
        return self._products(s * self.weight[:, None], s)

    def squared_norm(self) -> Tensor:
        """Of each graph's adjacency matrix, [G]."""
        return ops.pool(self.degree, self._batch.segments, "sum")[:, 0]

    def _products(self, left: Tensor, right: Tensor, groups: int = 1) -> Tensor:
        """left^T right over each graph's rows, for each group of columns: [G, groups, a, b]."""

        def multiply(a: Tensor, b: Tensor) -> Tensor:
            a, b = a.unflatten(-1, (groups, -1)), b.unflatten(-1, (groups, -1))
            return a.movedim(-3, -1) @ b.transpose(-3, -2)

        ptr, sizes = self._batch.segments.ptr, self._sizes
        padding = max(sizes) - len(left) / len(sizes)
        if padding * left.shape[1] * right.shape[1] < CALL_COST * groups:
            return multiply(first_rows(left, ptr, max(sizes)), first_rows(right, ptr, max(sizes)))
        return torch.stack(list(map(multiply, left.split(sizes), right.split(sizes))))

    @cached_property
    def _sizes(self) -> list[int]:
        return self._batch.segments.ptr.diff().tolist()


class PooledLevel:
    """Channels of equal size, with adjacency[g, i, :, c, :] joining channel i to channel c."""

    weight = None

    def __init__(self, adjacency: Tensor) -> None:
        self.adjacency = adjacency
        self.channels, self.nodes = adjacency.shape[1:3]
        self._within = adjacency.diagonal(dim1=1, dim2=3).movedim(-1, 1).contiguous()

    @cached_property
    def degree(self) -> Tensor:
        return self._within.sum(dim=3, keepdim=True)

    def neighbour_sum(self, x: Tensor) -> Tensor:
        """A^i x^i for each channel i."""
        return self._within @ x

    def across_channels(self, x: Tensor) -> Tensor | None:
        """A^{i,c} x^c for each i and each other c in turn, [G, C, C - 1, n, d]."""
        if (count := self.channels) == 1:
            return None
        by_source = self.adjacency.flatten(1, 2).transpose(1, 2) @ x
        pairs = by_source.unflatten(2, (count, -1)).transpose(1, 2).flatten(1, 2)
        # Without the first pair, each pair (i, i) ends a run of count + 1.
        others = pairs[:, 1:].unflatten(1, (count - 1, count + 1))[:, :, :-1]
        return others.reshape(len(x), count, count - 1, *x.shape[2:])

    def read(self, z: Tensor, readout: str) -> Tensor:
        reduce = {"max": torch.amax, "mean": torch.mean, "sum": torch.sum}[readout]
        return reduce(z, 2).sum(dim=1)  # type: ignore[operator]

    def coarsen(self, assignment: Tensor, z: Tensor) -> tuple[Tensor, "PooledLevel"]:
        """X^j = S^jT Z^j, and A^{j,j'} = S^jT A^{i,i'} S^j' for children of i and i'."""
        children, clusters = assignment.shape[1], assignment.shape[3]
        s = assignment.unflatten(1, (self.channels, -1))
        half = torch.einsum("gincm,gcumb->gincub", self.adjacency, s)
        adjacency = torch.einsum("gitna,gincub->gitacub", s, half)
        shape = (-1, children, clusters, children, clusters)
        return assignment.mT @ z, PooledLevel(adjacency.reshape(shape))

    def gram(self, assignment: Tensor) -> Tensor:
        return assignment.mT @ assignment

    def squared_norm(self) -> Tensor:
        return self.adjacency.square().flatten(1).sum(dim=1)


Level = InputLevel | PooledLevel


def _side_by_side(z: Tensor) -> Tensor:
    return z.squeeze(0).transpose(0, 1).flatten(1)
