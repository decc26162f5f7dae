"""Graph attention over each row's neighbours and itself."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from cosgnn.ops.backend import launch
from cosgnn.ops.layout import Adjacency

NEGATIVE_SLOPE = 0.2


def attend(
    x: Tensor, scores: Tensor, adjacency: Adjacency, *, cross_streams: bool = False
) -> Tensor:
    """Compute out_i = sum_j softmax_j(LeakyReLU(receive_i + send_j)) x_j, for each head.

    An edge of weight w counts as w neighbours.

    Args:
        x: [R, heads, C].
        scores: [R, heads, 2]; a row's score as receiver, then as sender.
        adjacency: Without self-loops; each row attends to itself anyway.
        cross_streams: The halves of the heads are two copies of the graph, and each row also
            attends to its counterpart in the other half.

    Returns:
        [R, heads, C].

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn.nn.batch import from_pyg
        >>> path = from_pyg(Data(x=torch.ones(3, 1), edge_index=torch.tensor([[0, 1], [1, 2]])))
        >>> x, equal_scores = torch.tensor([0.0, 2.0, 4.0]).view(3, 1, 1), torch.zeros(3, 1, 2)
        >>> attend(x, equal_scores, path.adjacency).flatten().tolist()
        [1.0, 2.0, 3.0]
    """
    out, log_total = _Attend.apply(x.contiguous(), scores.contiguous(), adjacency)
    if not cross_streams:
        return out
    half = x.shape[1] // 2
    receive, send = scores.unbind(2)
    score = leaky_relu(receive + send.roll(half, 1), NEGATIVE_SLOPE)
    return out.lerp(x.roll(half, 1), (score - log_total).sigmoid()[:, :, None])


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scores: Tensor, adjacency: Adjacency) -> tuple[Tensor, Tensor]:
        ctx.set_materialize_grads(False)
        out = torch.empty_like(x)
        log_total = x.new_empty(x.shape[:2])
        launch("attend", x, scores, *adjacency[:4], NEGATIVE_SLOPE, out, log_total)
        ctx.save_for_backward(x, scores, out, log_total)
        ctx.adjacency = adjacency
        return out, log_total

    @staticmethod
    def backward(ctx: Any, grad: Tensor, grad_total: Tensor | None) -> tuple[Tensor, Tensor, None]:
        x, scores, out, log_total = ctx.saved_tensors
        baseline = (grad * out).sum(dim=2)
        if grad_total is not None:
            baseline -= grad_total
        grad_x, grad_scores = torch.empty_like(x), torch.empty_like(scores)
        launch(
            "attend_backward", grad, x, scores, log_total, baseline, *ctx.adjacency, NEGATIVE_SLOPE,
            grad_x, grad_scores,
        )  # fmt: skip
        return grad_x, grad_scores, None
