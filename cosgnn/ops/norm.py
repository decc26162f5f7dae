"""Batch normalisation over weighted rows, alone or fused with ReLU."""

from typing import Any

import torch
from torch import Tensor

from cosgnn.errors import InputError
from cosgnn.ops.backend import launch

MOMENTUM = 0.1
EPSILON = 1e-5


def norm_relu(
    x: Tensor, row_weight: Tensor, affine: Tensor, running: Tensor, training: bool
) -> Tensor:
    """Compute ReLU(BatchNorm(x)), each row counting as often as its weight says.

    Args:
        x: [R, C].
        row_weight: [R].
        affine: [2, C]; the learned scale and shift.
        running: [3, C]; the running mean and variance, and the nodes seen, updated in place when
            training. A batch counts by its share of those nodes, and by at least MOMENTUM.
        training: Normalise by the batch's moments instead of the running ones.

    Returns:
        [R, C].

    Example:
        >>> affine, running = torch.tensor([[1.0], [0.0]]), torch.tensor([[0.0], [1.0], [0.0]])
        >>> x, row_weight = torch.tensor([[1.0], [5.0], [99.0]]), torch.tensor([1.0, 1.0, 0.0])
        >>> norm_relu(x, row_weight, affine, running, training=True)[:2].round().tolist()
        [[0.0], [1.0]]
    """
    return _Norm.apply(x.contiguous(), affine, (row_weight, running, training, 0.0))


def batch_norm(
    x: Tensor, row_weight: Tensor, affine: Tensor, running: Tensor, training: bool
) -> Tensor:
    """Compute BatchNorm(x). This is `norm_relu` without the ReLU, and takes the same arguments.

    Example:
        >>> affine, running = torch.tensor([[1.0], [0.0]]), torch.tensor([[0.0], [1.0], [0.0]])
        >>> x = torch.tensor([[1.0], [5.0]])
        >>> batch_norm(x, torch.ones(2), affine, running, training=True).round().tolist()
        [[-1.0], [1.0]]
    """
    return _Norm.apply(x.contiguous(), affine, (row_weight, running, training, -torch.inf))


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, affine: Tensor, constants: tuple) -> Tensor:
        ctx.row_weight, running, ctx.training, ctx.floor = constants
        if not running.is_contiguous():
            raise InputError("A norm updates `running` in place, so that must be contiguous.")
        out = torch.empty_like(x)
        moments = affine.new_empty(affine.shape)  # mean and reciprocal standard deviation
        inputs = x, ctx.row_weight, affine, running, ctx.training, MOMENTUM, EPSILON, ctx.floor
        launch("batch_norm", *inputs, out, moments)
        ctx.save_for_backward(x, affine, moments)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, affine, moments = ctx.saved_tensors
        grad_x, grad_affine = torch.empty_like(x), affine.new_empty(affine.shape)
        inputs = grad, x, ctx.row_weight, affine, moments, ctx.training, ctx.floor
        launch("batch_norm_backward", *inputs, grad_x, grad_affine)
        return grad_x, grad_affine, None
