"""DiffPool (Ying et al., 2018), on GraphSAGE or GCN layers."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.hierarchical.layers import RowLinear, RowNormRelu, head
from cosgnn.nn.hierarchical.levels import Level
from cosgnn.nn.hierarchical.pooling import SoftPooling
from cosgnn.ops import Readout
from cosgnn.options import Count, Dropout, NonNegative, NonNegativeInt, Proportion, checked


class SAGEStep(nn.Module):
    """X W1 + D^-1 A X W2 + b, with degrees of at least 1."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.own = RowLinear(in_channels, out_channels)
        self.neighbours = RowLinear(in_channels, out_channels)
        self.bias = nn.Parameter(torch.empty(out_channels).uniform_(-0.1, 0.1))

    def forward(self, x: Tensor, level: Level) -> Tensor:
        total = level.neighbour_sum(self.neighbours(x))
        return torch.addcdiv(self.own(x) + self.bias, total, level.degree.clamp(min=1))


class GCNStep(nn.Module):
    """(D + I)^-1/2 (A + I) (D + I)^-1/2 X W + b."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.linear = RowLinear(in_channels, out_channels, glorot=True)
        # The bias does not start at zero, where scaling to unit length has an unbounded gradient.
        self.bias = nn.Parameter(torch.empty(out_channels).uniform_(-0.1, 0.1))

    def forward(self, x: Tensor, level: Level) -> Tensor:
        factor = (level.degree + 1).rsqrt()
        x = self.linear(x) * factor
        return torch.addcmul(self.bias, x + level.neighbour_sum(x), factor)


class Stack(nn.Module):
    """Steps, each followed by unit length, batch norm and ReLU, with their outputs joined.

    With `clusters`, a linear map then turns them into that many logits.
    """

    def __init__(
        self, step: type[nn.Module], in_channels: int, width: int, steps: int, clusters: int = 0
    ) -> None:
        super().__init__()
        self.steps = nn.ModuleList(step(width if k else in_channels, width) for k in range(steps))
        self.norms = nn.ModuleList(RowNormRelu(width) for _ in range(steps))
        self.output = nn.Linear(steps * width, clusters) if clusters else nn.Identity()

    def forward(self, x: Tensor, level: Level) -> Tensor:
        outputs = []
        for step, norm in zip(self.steps, self.norms, strict=True):
            x = norm(ops.unit_rows(step(x, level)), level.weight)
            outputs.append(x)
        return self.output(torch.cat(outputs, dim=3))


class DiffPool(SoftPooling):
    """At each level one stack gives Z and another S; then X' = S^T Z and A' = S^T A S.

    Args:
        num_layers: The number of levels, the input included.
        assign_ratio: A level's nodes as a share of those below, from the largest training graph.
        steps: The layers of each stack.
        max_clusters: The most nodes in a pooled graph; 0 for no limit.
        entropy_weight: The weight in the loss of the assignments' mean row entropy.
        link_weight: The weight in the loss of ||A - S S^T||_F / n^2.
    """

    step: ClassVar[type[nn.Module]] = SAGEStep

    @checked
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Count = 64,
        out_channels: int = 2,
        *,
        num_layers: Count = 2,
        assign_ratio: Proportion = 0.1,
        steps: Count = 3,
        max_clusters: NonNegativeInt = 100,
        entropy_weight: NonNegative = 0.1,
        link_weight: NonNegative = 1.0,
        readout: Readout = "max",
        dropout: Dropout = 0.0,
    ) -> None:
        pooling = (assign_ratio, max_clusters, entropy_weight, link_weight)
        super().__init__(hidden_channels, num_layers, readout, dropout, *pooling)
        self.in_channels, self.width, self.steps = in_channels, hidden_channels, steps
        self.embedders = nn.ModuleList(self.make_assigner(at, 0) for at in range(num_layers))
        joined = num_layers * steps * hidden_channels
        self.classifier = head(joined, hidden_channels, out_channels, dropout)

    def make_assigner(self, depth: int, clusters: int) -> nn.Module:
        in_channels = self.steps * self.width if depth else self.in_channels
        return Stack(self.step, in_channels, self.width, self.steps, clusters)

    def row_floats(self, depth: int) -> int:
        return 7 * self.steps * self.width


class DiffPoolGCN(DiffPool):
    """DiffPool on GCN layers."""

    step = GCNStep
