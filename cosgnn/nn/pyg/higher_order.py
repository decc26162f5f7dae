"""Kernels whose backward pass can be differentiated or vectorised, as a gradient penalty needs.

Those of `cosgnn.ops` cannot be, and a user's model does not say beforehand whether it will try.
Such a backward pass runs on torch's own operations.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch


def neighbour_sum(
    x: Tensor,
    batch: GraphBatch,
    before: Tensor | None = None,
    after: Tensor | None = None,
    self_loops: bool = False,
) -> Tensor:
    """Equals `ops.neighbour_sum` over a batch whose edges all have weight 1."""
    return _DifferentiableSum.apply(x, (batch, before, after, self_loops))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Equals `torch.nn.functional.linear` for x of shape [R, I] and a weight of shape [O, I]."""
    return _DifferentiableLinear.apply(x, weight, bias)


def with_fallback(
    fused: Callable[..., Tensor], plain: Callable[..., Tensor], *inputs: Tensor
) -> Tensor:
    """Compute fused(*inputs). `plain` computes the same with torch's own operations.

    The result must not be changed in place.
    """
    if torch.is_grad_enabled():
        return _WithFallback.apply(fused, plain, *inputs)
    return fused(*inputs)


def _needs_torch(grad: Tensor) -> bool:
    """Whether this backward pass is itself being recorded, or runs under `vmap`."""
    return torch.is_grad_enabled() or not torch._C._has_storage(grad)


class _DifferentiableSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: tuple) -> Tensor:
        ctx.matrix = matrix
        return _sum(x, *matrix)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        # The adjacency is symmetric, so the transpose only swaps the factors.
        batch, after, before, loops = ctx.matrix
        multiply = _sum_plainly if _needs_torch(grad) else _sum
        return multiply(grad, batch, before, after, loops), None


def _sum(
    x: Tensor, batch: GraphBatch, before: Tensor | None, after: Tensor | None, loops: bool
) -> Tensor:
    return ops.neighbour_sum(x, batch.adjacency, before=before, after=after, self_loops=loops)


def _sum_plainly(
    x: Tensor, batch: GraphBatch, before: Tensor | None, after: Tensor | None, loops: bool
) -> Tensor:
    receiver, sender = batch.edges()[0]
    x = x if before is None else x * before[:, None]
    total = (x * loops).index_add(0, receiver, x.index_select(0, sender))
    return total if after is None else total * after[:, None]


class _DifferentiableLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        out = _product(x, weight.T)
        return out if bias is None else out.add_(bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        product = torch.mm if _needs_torch(grad) else _product
        return (
            product(grad, weight) if for_x else None,
            product(grad.t(), x) if for_weight else None,
            grad.sum(0) if for_bias else None,
        )


def _product(a: Tensor, b: Tensor) -> Tensor:
    return ops.linear(a, b[None])


class _WithFallback(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, fused: Callable, plain: Callable, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        ctx.plain, ctx.leaves = plain, [t.detach().requires_grad_(t.requires_grad) for t in inputs]
        with torch.enable_grad():
            ctx.out = fused(*ctx.leaves)
        return ctx.out.detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, out, again = ctx.leaves, ctx.out, torch.is_grad_enabled()
        if _needs_torch(grad):
            with torch.enable_grad():
                # Through views, an input that depends on another adds nothing to that one's share.
                inputs = [t.view_as(t) for t in ctx.saved_tensors]
                out = ctx.plain(*inputs)
        wanted = [t for t in inputs if t.requires_grad]
        grads = iter(torch.autograd.grad(out, wanted, grad, retain_graph=True, create_graph=again))
        return None, None, *(next(grads) if t.requires_grad else None for t in inputs)
