"""Operations that treat each row alone."""

from typing import Any

import torch
from torch import Tensor

from cosgnn.errors import InputError
from cosgnn.ops.backend import launch
from cosgnn.ops.precision import may_round


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """Multiply each of S side-by-side streams by its own matrix.

    Args:
        x: [R, S * I].
        weight: [S, I, O]. An ordinary linear map has S = 1.

    Returns:
        [R, S * O].

    Example:
        >>> linear(torch.ones(1, 2), torch.tensor([[[2.0]], [[3.0]]])).tolist()
        [[2.0, 3.0]]
    """
    streams, in_channels, out_channels = weight.shape
    if x.shape[1] != streams * in_channels:
        raise InputError(
            f"A layer built for {streams * in_channels} input channels got {x.shape[1]}. "
            "Set in_channels to the width of `x`."
        )
    bf16 = may_round(x.shape[0], in_channels, out_channels)
    return (_Linear.apply if torch.is_grad_enabled() else _multiply)(x, weight, bf16)


def bias_relu(x: Tensor, bias: Tensor, dropout: float = 0.0, key: Tensor | None = None) -> Tensor:
    """Compute dropout(ReLU(x + bias)).

    The mask is a hash of `key` and the element's position. It needs no random generator, so it is
    the same on every device and whatever else is running.

    Args:
        x: [R, C].
        bias: [C].
        dropout: The probability of dropping an element.
        key: One int64, which should change at every step. Without it, nothing is dropped.

    Example:
        >>> bias_relu(torch.tensor([[-3.0, 1.0]]), torch.ones(2)).tolist()
        [[0.0, 2.0]]
    """
    return _BiasRelu.apply(x.contiguous(), bias, dropout, key)


def dropout(x: Tensor, rate: float, key: Tensor, addend: Tensor | None = None) -> Tensor:
    """Compute dropout(x) + addend, with a mask like that of `bias_relu`.

    Args:
        x: [R, C].
        rate: The probability of dropping an element.
        key: One int64, which should change at every step.
        addend: [R, C], such as a residual.

    Example:
        >>> dropout(torch.ones(10, 10), 0.5, torch.tensor([1])).unique().tolist()
        [0.0, 2.0]
    """
    # The backward pass makes the mask again, so it needs the key as it is now.
    return _Dropout.apply(x, addend, (key.clone(), _threshold(rate), 1 / (1 - rate)))


def unit_rows(x: Tensor, eps: float = 1e-12) -> Tensor:
    """Scale the last axis to length 1, as `torch.nn.functional.normalize` does, in fewer passes.

    Args:
        x: [..., C].
        eps: The least length that a row is divided by.

    Example:
        >>> unit_rows(torch.tensor([[0.0, 2.0], [0.0, 0.0]])).tolist()
        [[0.0, 1.0], [0.0, 0.0]]
    """
    return _UnitRows.apply(x, eps)


def _threshold(rate: float) -> int:
    """An element is dropped if its 24 random bits are below this."""
    return int(rate * 2**24)


def _multiply(x: Tensor, weight: Tensor, bf16: bool) -> Tensor:
    out = x.new_empty((x.shape[0], weight.shape[0] * weight.shape[2]))
    launch("linear", x, weight, False, bf16, out)
    return out


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bf16: bool) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.bf16 = bf16
        return _multiply(x, weight, bf16)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, None]:
        x, weight = ctx.saved_tensors
        grad_x, grad_weight = None, weight.new_empty(weight.shape)
        launch("linear_weight_gradient", grad, x, ctx.bf16, grad_weight)
        if ctx.needs_input_grad[0]:
            grad_x = x.new_empty(x.shape)
            launch("linear", grad, weight, True, ctx.bf16, grad_x)
        return grad_x, grad_weight, None


class _BiasRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, bias: Tensor, dropout: float, key: Tensor | None) -> Tensor:
        out = torch.empty_like(x)
        ctx.scale = 1.0 if key is None else 1 / (1 - dropout)
        threshold = 0 if key is None else _threshold(dropout)
        # Without dropout the key is not read, and any will do. A None would be compiled apart.
        key = x.new_empty(1, dtype=torch.int64) if key is None else key
        launch("bias_relu", x, bias, key, threshold, ctx.scale, out)
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (out,) = ctx.saved_tensors
        grad_x, grad_bias = torch.empty_like(out), out.new_empty(out.shape[1])
        launch("bias_relu_backward", grad, out, ctx.scale, grad_x, grad_bias)
        return grad_x, grad_bias, None, None


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, addend: Tensor | None, mask: tuple) -> Tensor:
        ctx.mask, out = mask, x.new_empty(x.shape)
        launch("dropout", x, *mask, addend, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None, None]:
        grad_x = grad.new_empty(grad.shape)
        launch("dropout", grad, *ctx.mask, None, grad_x)
        return grad_x, grad if ctx.needs_input_grad[1] else None, None


class _UnitRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, eps: float) -> Tensor:
        scale = torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp_(min=eps).reciprocal_()
        out = x * scale
        ctx.save_for_backward(out, scale)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        out, scale = ctx.saved_tensors
        along = (grad * out).sum(dim=-1, keepdim=True)
        return torch.addcmul(grad, out, along, value=-1).mul_(scale), None
