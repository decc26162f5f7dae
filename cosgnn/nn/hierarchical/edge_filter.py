"""Neighbour sums under several learned edge weights at once."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cosgnn import ops
from cosgnn.jit import jit

Array = np.ndarray

# A dot product becomes vector code only if its sum may be reordered.
_kernel = jit(fastmath={"contract", "reassoc"})


class Edges(NamedTuple):
    """The E edges of R rows, in the order of the rows that receive along them."""

    ptr: Tensor
    """[R + 1]."""
    receiver: Tensor
    """[E]."""
    sender: Tensor
    """[E]."""
    features: Tensor
    """[E, edge channels]."""


def filtered_sums(x: Tensor, weight: Tensor, edges: Edges) -> Tensor:
    """out[i, b] = sum_j weight[ij, b] x[j]: from [R, C] and [E, B] to [R, B * C]."""
    if x.is_cpu:
        return _FilteredSums.apply(x.contiguous(), weight.contiguous(), edges)
    return summed_messages(x, weight, edges)


def summed_messages(x: Tensor, weight: Tensor, edges: Edges) -> Tensor:
    """`filtered_sums` on any device, through a message for each edge."""
    # On CUDA, the gradient of x[...] repeats bit for bit and that of index_select does not.
    messages = (weight[:, :, None] * x[edges.sender][:, None]).flatten(1)
    rows = ops.Segments(edges.ptr, edges.receiver, x.new_ones(len(messages)))
    return ops.pool(messages, rows, "sum")


class _FilteredSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, edges: Edges) -> Tensor:
        out = x.new_zeros((len(x), weight.shape[1], x.shape[1]))
        _forward(*map(Tensor.numpy, (x, weight, edges.receiver, edges.sender, out)))
        ctx.save_for_backward(x, weight, edges.receiver, edges.sender)
        return out.flatten(1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight, receiver, sender = ctx.saved_tensors
        grad = grad.contiguous().view(len(x), weight.shape[1], x.shape[1])
        grad_x, grad_weight = torch.zeros_like(x), torch.zeros_like(weight)
        _backward(*map(Tensor.numpy, (grad, x, weight, receiver, sender, grad_x, grad_weight)))
        return grad_x, grad_weight, None


@_kernel
def _forward(x: Array, weight: Array, receiver: Array, sender: Array, out: Array) -> None:
    for e in range(len(sender)):
        i, j = np.uint64(receiver[e]), np.uint64(sender[e])
        for b in range(weight.shape[1]):
            factor = weight[e, b]
            if factor != 0:
                for c in range(x.shape[1]):
                    out[i, b, c] += factor * x[j, c]


@_kernel
def _backward(
    grad: Array,
    x: Array,
    weight: Array,
    receiver: Array,
    sender: Array,
    grad_x: Array,
    grad_weight: Array,
) -> None:
    for e in range(len(sender)):
        i, j = np.uint64(receiver[e]), np.uint64(sender[e])
        for b in range(weight.shape[1]):
            factor, total = weight[e, b], x.dtype.type(0)
            for c in range(x.shape[1]):
                grad_x[j, c] += factor * grad[i, b, c]
                total += x[j, c] * grad[i, b, c]
            grad_weight[e, b] = total
