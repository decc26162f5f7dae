"""The diffusion-convolutional network (Atwood and Towsley, 2016)."""

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.network import GraphNetwork
from cosgnn.options import Count, checked


class DCNN(GraphNetwork):
    """Z[h] = tanh(W[h] * mean(P^h X)) for h up to `hops`, with P = A (D + I)^-1.

    One dense layer classifies Z.
    """

    merges_twins = True
    capturable = True

    @checked
    def __init__(self, in_channels: int, out_channels: int = 2, *, hops: Count = 3) -> None:
        super().__init__(1, hops, "mean", 0.0)
        self.weight = nn.Parameter(torch.randn(hops + 1, in_channels))
        self.classifier = nn.Linear(self.weight.numel(), out_channels)

    def embed(self, batch: GraphBatch) -> Tensor:
        # 1^T P^h X is cheapest from the left: one number a node diffuses, not all its features.
        factor = (batch.degree + 1).reciprocal_()
        reach, means = torch.ones_like(factor)[:, None], [ops.pool(batch.x, batch.segments, "mean")]
        for _ in range(len(self.weight) - 1):
            reach = ops.neighbour_sum(reach, batch.adjacency, after=factor)
            means.append(ops.pool(reach * batch.x, batch.segments, "mean"))
        return (self.weight * torch.stack(means, dim=1)).tanh().flatten(1)
