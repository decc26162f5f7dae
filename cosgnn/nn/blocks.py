"""Small layers that the models share."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.options import Flag, checked


class Linear(nn.Module):
    """A linear map without bias, on the fast kernels.

    Args:
        in_channels: Input width of one stream.
        out_channels: Output width of one stream.
        streams: How many inputs lie side by side. Each has its own weights.
        glorot: Whether to initialise as Glorot does, and not as `torch.nn.Linear` does.

    Example:
        >>> Linear(4, 8, streams=2)(torch.ones(5, 2 * 4)).shape
        torch.Size([5, 16])
    """

    def __init__(
        self, in_channels: int, out_channels: int, streams: int = 1, *, glorot: bool = False
    ) -> None:
        super().__init__()
        bound = math.sqrt(6 / (in_channels + out_channels) if glorot else 1 / max(in_channels, 1))
        weight = torch.empty(streams, in_channels, out_channels).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight)

    def forward(self, x: Tensor) -> Tensor:
        return ops.linear(x, self.weight)


class BatchNorm(nn.Module):
    """Batch norm over rows that each count as often as their weight says.

    Args:
        channels: Width of the input.
        relu: Whether ReLU follows, in the same kernel.

    Example:
        >>> BatchNorm(1)(torch.tensor([[3.0], [5.0]]), torch.ones(2)).round().tolist()
        [[-1.0], [1.0]]
    """

    running: Tensor

    def __init__(self, channels: int, *, relu: bool = False) -> None:
        super().__init__()
        self.affine = nn.Parameter(torch.stack([torch.ones(channels), torch.zeros(channels)]))
        self.register_buffer("running", torch.tensor([[0.0], [1.0], [0.0]]).repeat(1, channels))
        self.relu = relu

    @property
    def nodes_seen(self) -> Tensor:
        """The count behind the running moments. Setting it to zero restarts them."""
        return self.running[2]

    def forward(self, x: Tensor, row_weight: Any) -> Tensor:
        norm = ops.norm_relu if self.relu else ops.batch_norm
        return norm(x, row_weight, self.affine, self.running, self.training)


class NormRelu(BatchNorm):
    """Batch norm over the nodes, then ReLU. It ignores padding, and counts merged twins in full.

    Args:
        channels: Width of the input.

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn.nn.batch import from_pyg
        >>> batch = from_pyg(Data(x=torch.tensor([[-1.0], [1.0]])))
        >>> NormRelu(1)(batch.x, batch).round().tolist()
        [[0.0], [1.0]]
    """

    def __init__(self, channels: int) -> None:
        super().__init__(channels, relu=True)

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return super().forward(x, batch.segments.weight)


class BiasRelu(nn.Module):
    """A bias that starts at zero, then ReLU. It is called like `NormRelu`, and can replace it.

    Args:
        channels: Width of the input.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        return ops.bias_relu(x, self.bias)


@checked
def activation(channels: int, norm: Flag) -> nn.Module:
    """Return a `NormRelu` if `norm` is true, and otherwise a `BiasRelu`."""
    return NormRelu(channels) if norm else BiasRelu(channels)


class Dense(Linear):
    """A linear map with bias, ReLU and dropout. Dropout on node rows tells twins apart.

    Args:
        in_channels: Width of the input.
        out_channels: Width of the output.
        dropout: Probability of dropping an output in training.
        streams: As for `Linear`.
    """

    key: Tensor

    def __init__(
        self, in_channels: int, out_channels: int, dropout: float, streams: int = 1
    ) -> None:
        super().__init__(in_channels, out_channels, streams)
        bound = math.sqrt(1 / max(in_channels, 1))
        self.bias = nn.Parameter(torch.empty(streams * out_channels).uniform_(-bound, bound))
        self.dropout = dropout
        self.register_buffer("key", torch.randint(2**31, (1,)))

    def forward(self, x: Tensor) -> Tensor:
        x = ops.linear(x, self.weight)
        if self.training and self.dropout:
            return ops.bias_relu(x, self.bias, self.dropout, self.key.add_(1))
        return ops.bias_relu(x, self.bias)


class RowDropout(nn.Module):
    """Dropout that can be recorded, followed by the addition of a residual if one is given.

    Args:
        rate: Probability of dropping an element in training.

    Example:
        >>> RowDropout(0.5).eval()(torch.ones(1, 2), torch.ones(1, 2)).tolist()
        [[2.0, 2.0]]
    """

    key: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.register_buffer("key", torch.randint(2**31, (1,)))

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if self.training and self.rate:
            return ops.dropout(x, self.rate, self.key.add_(1), residual)
        return x if residual is None else x + residual


def mlp(channels: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Stack `Dense` layers.

    Args:
        channels: The width of the input, followed by that of each layer.
        dropout: Probability of dropout after each layer.

    Example:
        >>> mlp([4, 16, 8])(torch.ones(5, 4)).shape
        torch.Size([5, 8])
    """
    return nn.Sequential(*(Dense(a, b, dropout) for a, b in pairwise(channels)))


def classifier(in_channels: int, width: int, out_channels: int, dropout: float) -> nn.Sequential:
    """Build the CoS-GNN paper's three-layer head, which maps graph embeddings to logits.

    Args:
        in_channels: Width of the embeddings.
        width: Width of the first hidden layer. The second has half, and at least `out_channels`.
        out_channels: Number of classes or targets.
        dropout: Probability of dropout after each hidden layer.

    Example:
        >>> classifier(4, 16, 3, dropout=0.5)(torch.ones(5, 4)).shape
        torch.Size([5, 3])
    """
    narrow = max(width // 2, out_channels)
    return mlp([in_channels, width, narrow], dropout).append(nn.Linear(narrow, out_channels))
