"""The neighbour sum behind GCN, GIN, GraphSAGE and their CoS forms."""

from typing import Any

import torch
from torch import Tensor

from cosgnn.ops.backend import launch
from cosgnn.ops.layout import Adjacency


def neighbour_sum(
    x: Tensor,
    adjacency: Adjacency,
    *,
    before: Tensor | None = None,
    after: Tensor | None = None,
    self_loops: bool = False,
    cross_streams: bool = False,
) -> Tensor:
    """Compute diag(after) (A + I) diag(before) x, the I only with `self_loops`.

    Args:
        x: [R, C].
        adjacency: The matrix A.
        before: Factors of the sending rows, [R]. They get no gradient.
        after: Factors of the receiving rows, [R]. They get no gradient.
        self_loops: Each row also receives from itself.
        cross_streams: The halves of the channels are two copies of the graph, and each row also
            receives from its counterpart in the other half.

    Returns:
        [R, C].

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn.nn.batch import from_pyg
        >>> path = from_pyg(Data(x=torch.ones(3, 1), edge_index=torch.tensor([[0, 1], [1, 2]])))
        >>> neighbour_sum(path.x, path.adjacency, self_loops=True).tolist()
        [[2.0], [3.0], [2.0]]
    """
    matrix = (adjacency, before, after, self_loops, cross_streams)
    return _NeighbourSum.apply(x, matrix) if torch.is_grad_enabled() else _multiply(x, *matrix)


def _multiply(
    x: Tensor,
    adjacency: Adjacency,
    before: Tensor | None,
    after: Tensor | None,
    self_loops: bool,
    cross_streams: bool,
) -> Tensor:
    x = x.contiguous()
    out = torch.empty_like(x)
    launch("neighbour_sum", x, *adjacency[:4], before, after, self_loops, cross_streams, out)
    return out


class _NeighbourSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: tuple) -> Tensor:
        ctx.matrix = matrix
        return _multiply(x, *matrix)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        adjacency, before, after, *loops = ctx.matrix
        return _multiply(grad, adjacency.transposed(), after, before, *loops), None
