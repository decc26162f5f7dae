"""Readouts: from node rows to one row a graph."""

from typing import Any, Literal, get_args

import torch
from torch import Tensor

from cosgnn.ops.backend import launch
from cosgnn.ops.layout import Segments

Readout = Literal["mean", "max", "sum"]
READOUTS = get_args(Readout)


def pool(x: Tensor, segments: Segments, readout: str) -> Tensor:
    """Pool each graph's rows, each row counting as often as its weight says.

    Args:
        x: [R, C].
        segments: Which rows belong to which graph.
        readout: "mean", "max" or "sum". Nodes that tie for a maximum share its gradient equally.

    Returns:
        [G, C]. A graph without nodes gives zeros.

    Example:
        >>> segments = Segments(torch.tensor([0, 2, 3]), torch.tensor([0, 0, 1]), torch.ones(3))
        >>> pool(torch.tensor([[1.0], [3.0], [5.0]]), segments, "mean").tolist()
        [[2.0], [5.0]]
    """
    return _Pool.apply(x.contiguous(), segments, readout)


def spread(x: Tensor, segments: Segments) -> Tensor:
    """Give each row its graph's values, times the row's weight. This is a sum's transpose.

    Args:
        x: [G, C].
        segments: Which rows belong to which graph.

    Returns:
        [R, C].

    Example:
        >>> segments = Segments(torch.tensor([0, 2, 3]), torch.tensor([0, 0, 1]), torch.ones(3))
        >>> spread(torch.tensor([[2.0], [5.0]]), segments).tolist()
        [[2.0], [2.0], [5.0]]
    """
    return _Spread.apply(x.contiguous(), segments)


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, segments: Segments) -> Tensor:
        ctx.segments = segments
        out = x.new_empty((len(segments.graph), x.shape[1]))
        launch("pool_backward", x, out, x, segments.graph, segments.weight, False, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return pool(grad, ctx.segments, "sum"), None


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, segments: Segments, readout: str) -> Tensor:
        out = x.new_empty((segments.ptr.shape[0] - 1, x.shape[1]))
        # The part of an output's gradient that goes to each node that contributed to it.
        share = torch.empty_like(out)
        ctx.segments, ctx.is_max = segments, readout == "max"
        launch("pool", x, segments.ptr, segments.weight, ctx.is_max, readout == "mean", out, share)
        ctx.save_for_backward(x, out, share)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        x, out, share = ctx.saved_tensors
        _, graph, weight = ctx.segments
        grad_x = torch.empty_like(x)
        launch("pool_backward", grad * share, x, out, graph, weight, ctx.is_max, grad_x)
        return grad_x, None, None
