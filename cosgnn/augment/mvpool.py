"""MVPool (Zhang et al., 2021), without its optional structure learning."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from cosgnn import ops
from cosgnn.augment.combine import AddOn
from cosgnn.nn.batch import GraphBatch
from cosgnn.options import checked

TELEPORT, PAGE_RANK_STEPS = 0.1, 10


class MultiViewScore(nn.Module):
    """Rates each node by its degree, its features and their PageRank, and weighs the three."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.degree_map = nn.Parameter(torch.ones(2))
        self.directions = nn.Parameter(nn.init.xavier_uniform_(torch.empty(channels, 2)))
        self.rank_bias = nn.Parameter(torch.zeros(1))
        self.attention = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, 3, 3)))
        self.attention_bias = nn.Parameter(torch.zeros(3))

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        """Returns [R, 1], between 1/2 and 1. It reads the leading channels of `x`."""
        slope, intercept = self.degree_map
        by_degree = slope * (batch.degree[:, None] + 1e-16).log() + intercept
        # Zeros for the other channels cost less than cutting them off and their gradient back in.
        directions = pad(self.directions, (0, 0, 0, x.shape[1] - len(self.directions)))
        along, seed = ops.linear(x, directions[None]).split(1, dim=1)
        by_features = along / self.directions[:, 0].norm()

        factor = torch.where(batch.degree > 0, batch.degree.rsqrt(), 0)
        seed = ops.neighbour_sum(seed, batch.adjacency, before=factor, after=factor)
        by_rank = _PageRank.apply(seed + self.rank_bias, batch.adjacency, factor)

        views = torch.cat([by_degree, by_features, by_rank], dim=1).sigmoid()
        views = views * batch.segments.weight[:, None]
        largest = ops.spread(ops.pool(views, batch.segments, "max"), batch.segments)
        views = views / largest.clamp(min=1e-18)
        weights = (ops.linear(views, self.attention) + self.attention_bias).sigmoid().exp()
        return ((weights * views).sum(1, keepdim=True) / weights.sum(1, keepdim=True)).sigmoid()


class _PageRank(torch.autograd.Function):
    """A polynomial in a symmetric matrix, and so its own transpose."""

    @staticmethod
    def forward(ctx: Any, seed: Tensor, adjacency: ops.Adjacency, factor: Tensor) -> Tensor:
        ctx.matrix = adjacency, factor
        rank, after = seed, (1 - TELEPORT) * factor
        for _ in range(PAGE_RANK_STEPS):
            rank = ops.neighbour_sum(rank, adjacency, before=factor, after=after)
            rank.add_(seed, alpha=TELEPORT)
        return rank

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _PageRank.apply(grad, *ctx.matrix), None, None


def best_rows(score: Tensor, segments: ops.Segments, ratio: float) -> Tensor:
    """Mark each graph's ceil(ratio * n) best nodes with 1; of equal ones, the earlier.

    Scores are [R], above 0 and at most 1. Rows of weight 0 are not nodes.
    """
    ptr, graph, weight = segments
    order = (2 * graph - (score * weight).double()).sort(stable=True).indices
    nodes = ops.spread(ops.pool(torch.ones_like(score)[:, None], segments, "sum"), segments)
    # Sorting keeps each graph in its own rows, so a row's place in its graph is also a rank.
    place = torch.arange(len(score), device=score.device) - ptr.index_select(0, graph)
    rank = torch.empty_like(place).index_copy_(0, order, place)
    return (rank < ratio * nodes[:, 0].double() - 1e-9).to(score.dtype)


class MVPool(AddOn):
    """After each layer, keeps each graph's best nodes and multiplies them by their scores.

    Of two streams, the first (the original features) decides for both. Removed nodes keep their
    rows, at 0, so shapes are static; the layers' outputs must not be negative.

    Args:
        pool_ratio: The share of nodes that each layer keeps.
    """

    merges_twins = False

    @checked
    def __init__(
        self, *sizes: int, pool_ratio: Annotated[float, Field(ge=0.01, le=1)] = 0.8, **options: Any
    ) -> None:
        super().__init__(*sizes, **options)
        self.pool_ratio = pool_ratio
        self.scores = nn.ModuleList(
            MultiViewScore(self.hidden_channels) for _ in range(self.num_layers)
        )

    def coarsen(self, depth: int, x: Tensor, batch: GraphBatch) -> tuple[Tensor, GraphBatch]:
        score = self.scores[depth](x, batch)
        present = best_rows(score.detach()[:, 0], batch.segments, self.pool_ratio)
        return x * (score * present[:, None]), batch.induced(present)
