"""From node rows to edge rows and back, for messages that depend on the edge."""

from typing import Any

import torch
from torch import Tensor

from cosgnn.ops.backend import launch
from cosgnn.ops.layout import EdgeRows

VARIANCE_EPSILON = 1e-5


def gather(
    edges: EdgeRows,
    *,
    near: Tensor | None = None,
    far: Tensor | None = None,
    own: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """Compute near_i + far_j + own_ij for each edge from j to i, and then perhaps ReLU.

    Args:
        edges: The batch's `edge_rows`.
        near: [R, C], taken at the receiving end.
        far: [R, C], taken at the sending end.
        own: [E, C]. Any of the three terms may be left out.
        relu: Whether to apply ReLU.

    Returns:
        [E, C].

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn.nn.batch import from_pyg
        >>> data = Data(x=torch.tensor([[1.0], [2.0]]), edge_index=torch.tensor([[0], [1]]))
        >>> pair = from_pyg(data, edge_rows=True)
        >>> gather(pair.edge_rows, far=pair.x).tolist()
        [[2.0], [1.0]]
    """
    return _Gather.apply(near, far, own, (edges, relu))


def edge_sum(values: Tensor, edges: EdgeRows) -> Tensor:
    """Add up the messages that each node receives.

    Args:
        values: [E, C].
        edges: The batch's `edge_rows`.

    Returns:
        [R, C].

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn.nn.batch import from_pyg
        >>> data = Data(x=torch.ones(3, 1), edge_index=torch.tensor([[0, 1], [1, 2]]))
        >>> edge_sum(torch.ones(4, 1), from_pyg(data, edge_rows=True).edge_rows).tolist()
        [[1.0], [2.0], [1.0]]
    """
    return _EdgeSum.apply(values, edges)


def edge_statistics(values: Tensor, edges: EdgeRows, degree: Tensor) -> Tensor:
    """Join the mean, minimum, maximum and standard deviation of each node's messages.

    The deviation is sqrt(variance + VARIANCE_EPSILON). A node without messages has zeros for the
    other three. Messages that tie for an extreme share its gradient equally.

    Args:
        values: [E, C].
        edges: The batch's `edge_rows`.
        degree: The batch's `degree`.

    Returns:
        [R, 4 * C].

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn.nn.batch import from_pyg
        >>> data = Data(x=torch.ones(3, 1), edge_index=torch.tensor([[0, 0], [1, 2]]))
        >>> star = from_pyg(data, edge_rows=True)
        >>> values = torch.tensor([[1.0], [5.0], [0.0], [0.0]])
        >>> edge_statistics(values, star.edge_rows, star.degree)[0].round().tolist()
        [3.0, 1.0, 5.0, 2.0]
    """
    return _EdgeStatistics.apply(values.contiguous(), (edges, degree))


def reverse(values: Tensor, edges: EdgeRows) -> Tensor:
    """Give each edge the values, [E, C], of the same edge in the other direction.

    Example:
        >>> from torch_geometric.data import Data
        >>> from cosgnn.nn.batch import from_pyg
        >>> data = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]))
        >>> reverse(torch.tensor([[1.0], [2.0]]), from_pyg(data, edge_rows=True).edge_rows).tolist()
        [[2.0], [1.0]]
    """
    return _Reverse.apply(values, edges.reverse)


def _gather(
    edges: EdgeRows, terms: tuple, factor: Tensor | None = None, relu: bool = False
) -> Tensor:
    like = next(term for term in terms if term is not None)
    out = like.new_empty((len(edges.near), like.shape[1]))
    launch("gather", edges.near, edges.far, *terms, factor, 0.0 if relu else -torch.inf, out)
    return out


def _sum(values: Tensor, ptr: Tensor, order: Tensor | None, count: Tensor | None) -> Tensor:
    out = values.new_empty((len(ptr) - 1, values.shape[1]))
    launch("edge_sum", values, ptr, order, count, out)
    return out


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, near: Any, far: Any, own: Any, constants: tuple) -> Tensor:
        ctx.edges, relu = constants
        out = _gather(ctx.edges, (near, far, own), relu=relu)
        ctx.save_for_backward(out if relu else None)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (out,), edges, (near, far, own, _) = ctx.saved_tensors, ctx.edges, ctx.needs_input_grad
        if out is not None:
            grad = torch.ops.aten.threshold_backward(grad, out, 0)
        return (
            _sum(grad, edges.ptr, None, None) if near else None,
            # A row sends along the reverses of the edges along which it receives.
            _sum(grad, edges.ptr, edges.reverse, None) if far else None,
            grad if own else None,
            None,
        )


class _EdgeSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, edges: EdgeRows) -> Tensor:
        ctx.edges = edges
        return _sum(values, edges.ptr, None, edges.multiplicity)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _gather(ctx.edges, (grad, None, None), ctx.edges.multiplicity), None


class _EdgeStatistics(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, constants: tuple) -> Tensor:
        edges, degree = ctx.constants = constants
        out, ties = (values.new_empty((len(degree), k * values.shape[1])) for k in (4, 2))
        launch(
            "edge_statistics", values, edges.ptr, edges.multiplicity, VARIANCE_EPSILON, out, ties
        )
        ctx.save_for_backward(values, out, ties)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (values, out, ties), (edges, degree) = ctx.saved_tensors, ctx.constants
        inputs = grad, values, edges.near, edges.multiplicity, degree, out, ties
        launch("edge_statistics_backward", *inputs, grad_values := torch.empty_like(values))
        return grad_values, None


class _Reverse(torch.autograd.Function):
    """Reversing is its own transpose, so the backward pass needs no scatter."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, order: Tensor) -> Tensor:
        ctx.order = order
        return values.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad.index_select(0, ctx.order), None
