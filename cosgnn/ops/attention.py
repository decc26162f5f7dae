"""Graph attention over each row's neighbours and itself."""

from typing import Any

import torch
from torch import Tensor

from cosgnn.ops.backend import kernels
from cosgnn.ops.layout import Adjacency

NEGATIVE_SLOPE = 0.2


def attend(x: Tensor, scores: Tensor, adjacency: Adjacency) -> Tensor:
    """Compute out_i = sum_j softmax_j(LeakyReLU(receive_i + send_j)) x_j, for each head.

    An edge of weight w counts as w neighbours.

    Args:
        x: [R, heads, C].
        scores: [R, heads, 2]; a row's score as receiver, then as sender.
        adjacency: Without self-loops; each row attends to itself anyway.

    Returns:
        [R, heads, C].
    """
    return _Attend.apply(x.contiguous(), scores.contiguous(), adjacency)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scores: Tensor, adjacency: Adjacency) -> Tensor:
        out = torch.empty_like(x)
        log_total = x.new_empty(x.shape[:2])
        kernels(x).attend(x, scores, *adjacency[:4], NEGATIVE_SLOPE, out, log_total)
        ctx.save_for_backward(x, scores, out, log_total)
        ctx.adjacency = adjacency
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        x, scores, out, log_total = ctx.saved_tensors
        grad = grad.contiguous()
        baseline = (grad * out).sum(dim=2)
        grad_x, grad_scores = torch.empty_like(x), torch.empty_like(scores)
        kernels(x).attend_backward(
            grad, x, scores, log_total, baseline, *ctx.adjacency, NEGATIVE_SLOPE,
            grad_x, grad_scores,
        )  # fmt: skip
        return grad_x, grad_scores, None
