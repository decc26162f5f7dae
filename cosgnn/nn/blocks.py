"""Small layers that the models share."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.options import Flag, checked


class Linear(nn.Module):
    """A linear map without bias, with its own weights for each of `streams` side-by-side inputs."""

    def __init__(
        self, in_channels: int, out_channels: int, streams: int = 1, *, glorot: bool = False
    ) -> None:
        super().__init__()
        bound = math.sqrt(6 / (in_channels + out_channels) if glorot else 1 / max(in_channels, 1))
        weight = torch.empty(streams, in_channels, out_channels).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight)

    def forward(self, x: Tensor) -> Tensor:
        return ops.linear(x, self.weight)


class NormRelu(nn.Module):
    """Batch norm over nodes, then ReLU."""

    running: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.affine = nn.Parameter(torch.stack([torch.ones(channels), torch.zeros(channels)]))
        self.register_buffer("running", torch.tensor([[0.0], [1.0], [0.0]]).repeat(1, channels))

    @property
    def nodes_seen(self) -> Tensor:
        """Set to zero, it lets the coming batches alone decide the running moments."""
        return self.running[2]

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return ops.norm_relu(x, batch.segments.weight, self.affine, self.running, self.training)


class BiasRelu(nn.Module):
    """A bias that starts at zero, then ReLU; takes the place of `NormRelu`."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return ops.bias_relu(x, self.bias)


@checked
def activation(channels: int, norm: Flag) -> nn.Module:
    return NormRelu(channels) if norm else BiasRelu(channels)


class Dense(Linear):
    """Linear, ReLU and dropout, for rows that are whole graphs."""

    key: Tensor

    def __init__(self, in_channels: int, out_channels: int, dropout: float) -> None:
        super().__init__(in_channels, out_channels)
        bound = math.sqrt(1 / max(in_channels, 1))
        self.bias = nn.Parameter(torch.empty(out_channels).uniform_(-bound, bound))
        self.dropout = dropout
        self.register_buffer("key", torch.randint(2**31, (1,)))

    def forward(self, x: Tensor) -> Tensor:
        x = ops.linear(x, self.weight)
        if self.training and self.dropout:
            return ops.bias_relu(x, self.bias, self.dropout, self.key.add_(1))
        return ops.bias_relu(x, self.bias)


def mlp(channels: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """`Dense` layers from channels[0] to channels[-1]."""
    return nn.Sequential(*(Dense(a, b, dropout) for a, b in pairwise(channels)))


def classifier(in_channels: int, width: int, out_channels: int, dropout: float) -> nn.Sequential:
    """The paper's three-layer head."""
    narrow = max(width // 2, out_channels)
    return mlp([in_channels, width, narrow], dropout).append(nn.Linear(narrow, out_channels))
