"""PyG's common layers, computed by our kernels wherever that is the same mathematics.

A batch's graphs are simple and undirected, so its `edge_index` and its adjacency are one matrix.
Batch norm and the sum and mean readouts have no route, as torch's own are as fast. Nor has the
maximum, whose gradient torch divides in its own way where the maximum is zero.
"""

from contextlib import AbstractContextManager
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.utils import add_self_loops, softmax

from cosgnn import ops
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.pyg import higher_order
from cosgnn.nn.pyg.routing import Route, routed
from cosgnn.ops.attention import NEGATIVE_SLOPE

MIN_PRODUCT = 2**21
"""In a matrix product of fewer multiplications, calling our kernel costs more than it saves."""
MIN_MASK = 2**12
"""For a dropout mask of fewer elements, our way of drawing it saves nothing."""

_STEPS = ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
_STEP_HOOKS = [f"_{step}_forward{when}_hooks" for step in _STEPS for when in ("_pre", "")]
_MODULE_HOOKS = [f"_{way}{when}_hooks" for way in ("forward", "backward") for when in ("_pre", "")]
_OVERRIDES = frozenset({*_STEPS[1:], "update", "edge_updater"})
_LIBRARIES = ("torch.", "torch_geometric.")


class FusedLayers:
    """The routes of those layer types that nobody had patched when this was made."""

    def __init__(self) -> None:
        self._routes = {kind: route for kind, route in ROUTES.items() if _is_unpatched(kind)}

    def active(self, module: nn.Module, batch: GraphBatch, data: Any) -> AbstractContextManager:
        """Within this, the module's layers use our kernels on `data`, the PyG form of `batch`."""
        return routed(module, self._routes, _Graphs(batch, data))


def _is_unpatched(kind: type) -> bool:
    """Whether the class still has the methods that torch and PyG gave it."""
    methods = (getattr(kind, name, None) for name in ("forward", "propagate", *_OVERRIDES))
    return all(
        getattr(method, "__globals__", {}).get("__name__", "").startswith(_LIBRARIES)
        for method in methods
        if method is not None
    )


class _Graphs:
    """A batch's edges in both forms, and the factors that its layers share."""

    def __init__(self, batch: GraphBatch, data: Any) -> None:
        self.batch, self.degree = batch, batch.degree
        # The edges or weights that a transform or the user's graphs bring are not the adjacency's.
        self._edge_index, self._ones = (
            None if name in batch.fields else getattr(data, name)
            for name in ("edge_index", "edge_weight")
        )
        # A tensor's version would not do, as it misses a write through `.data` or `.numpy()`.
        self._edges_before = data.edge_index.clone()

    def match(self, x: Any, edge_index: Any, edge_weight: Any = None) -> bool:
        """Whether these are features of the batch's nodes, and its own edges, unchanged."""
        return (
            edge_index is self._edge_index
            and edge_index is not None
            and torch.equal(edge_index, self._edges_before)
            and (edge_weight is None or self._is_ones(edge_weight))
            and _is_matrix(x)
            and x.shape[0] == self.degree.shape[0]
            and x.device == self.degree.device
        )

    def _is_ones(self, weight: Tensor) -> bool:
        return weight is self._ones and not weight.requires_grad and bool((weight == 1).all())

    @cached_property
    def mean_factor(self) -> Tensor:
        return self.degree.clamp(min=1).reciprocal_()

    @cached_property
    def looped_factor(self) -> Tensor:
        return (self.degree + 1).rsqrt_()


def _is_matrix(x: Any) -> bool:
    return (
        type(x) in (Tensor, nn.Parameter)
        and x.dtype is torch.float32
        and x.layout is torch.strided
        and not x.is_nested
        and x.dim() == 2
        and x.numel() > 0
    )


def _is_unhooked(part: Any, kind: type) -> bool:
    """Whether a layer's part is of that exact type, and no hook watches or changes it."""
    return type(part) is kind and not any(map(vars(part).get, _MODULE_HOOKS))


def _aggregates_by(conv: Any, kind: type) -> bool:
    """Whether the layer passes messages as its type does, unwatched, and with this aggregation."""
    state = vars(conv)
    return (
        _is_unhooked(conv.aggr_module, kind)
        and not conv.explain
        and conv.decomposed_layers == 1
        and conv.flow == "source_to_target"
        and conv.node_dim in (0, -2)
        and not any(map(state.get, _STEP_HOOKS))
        and _OVERRIDES.isdisjoint(state)
    )


def _sums(conv: Any) -> bool:
    """Whether a route may take the place of the layer's `propagate` as well as its `forward`."""
    return "propagate" not in vars(conv) and _aggregates_by(conv, pyg.SumAggregation)


def _propagate(
    conv: Any,
    graphs: _Graphs,
    edge_index: Any,
    *,
    x: Any,
    edge_weight: Any = None,
    size: Any = None,
) -> Tensor | None:
    """The sum or mean of the neighbours' rows. The rest of the layer stays PyG's."""
    senders, receivers = x if isinstance(x, tuple) else (x, x)
    rows_agree = isinstance(receivers, Tensor) and receivers.shape[:-1] == graphs.degree.shape
    if size is not None or not rows_agree or not graphs.match(senders, edge_index, edge_weight):
        return None
    if _aggregates_by(conv, pyg.SumAggregation):
        return higher_order.neighbour_sum(senders, graphs.batch)
    if _aggregates_by(conv, pyg.MeanAggregation):
        return higher_order.neighbour_sum(senders, graphs.batch, after=graphs.mean_factor)
    return None


def _gcn(
    conv: Any, graphs: _Graphs, x: Any, edge_index: Any, edge_weight: Any = None
) -> Tensor | None:
    """D^-1/2 (A + I) D^-1/2 X W + b, without the I or the D if the layer's options say so."""
    if (
        conv.improved
        or conv.cached
        or conv._cached_edge_index is not None
        or not graphs.match(x, edge_index, edge_weight)
        or not _is_unhooked(conv.lin, pyg.Linear)
        or not _sums(conv)
    ):
        return None
    factor, loops = None, conv.normalize and conv.add_self_loops
    if conv.normalize:
        factor = graphs.looped_factor if loops else graphs.mean_factor.sqrt()
    out = higher_order.neighbour_sum(conv.lin(x), graphs.batch, factor, factor, loops)
    return out if conv.bias is None else out.add_(conv.bias)


def _gin(conv: Any, graphs: _Graphs, x: Any, edge_index: Any, size: Any = None) -> Tensor | None:
    """The layer's network, applied to (A + (1 + eps) I) X."""
    if size is not None or not graphs.match(x, edge_index) or not _sums(conv):
        return None
    eps = conv.eps
    # Reading eps from a GPU would wait for all the work that is queued there.
    if eps.is_cpu and not eps.requires_grad and not eps.any():
        return conv.nn(higher_order.neighbour_sum(x, graphs.batch, self_loops=True))
    return conv.nn(higher_order.neighbour_sum(x, graphs.batch).addcmul(x, 1 + eps))


def _gat(
    conv: Any,
    graphs: _Graphs,
    x: Any,
    edge_index: Any,
    edge_attr: Any = None,
    size: Any = None,
    return_attention_weights: Any = None,
) -> Tensor | None:
    """Attention over each node and its neighbours. Without `lin_edge`, PyG ignores `edge_attr`."""
    if (
        size is not None
        or return_attention_weights is not None
        or (edge_attr is not None and conv.lin_edge is not None)
        or (conv.dropout and conv.training)
        or not conv.add_self_loops
        or conv.negative_slope != NEGATIVE_SLOPE
        or not graphs.match(x, edge_index)
        or not _is_unhooked(conv.lin, pyg.Linear)
        or not _sums(conv)
    ):
        return None
    residual = None if conv.res is None else conv.res(x)
    out = higher_order.with_fallback(
        partial(_attend, graphs.batch.adjacency),
        partial(_attend_plainly, edge_index),
        conv.lin(x),
        torch.stack([conv.att_dst[0], conv.att_src[0]], dim=2),
    )
    out = out.flatten(1) if conv.concat else out.mean(dim=1)
    out = out if residual is None else out + residual
    # The backward pass reads the kernel's output, which the model may go on to change in place.
    return out.clone() if conv.bias is None else out + conv.bias


def _attend(adjacency: ops.Adjacency, x: Tensor, attention: Tensor) -> Tensor:
    """From x, [R, heads * C], and the vectors that score it, [heads, C, 2], to [R, heads, C]."""
    by_head = (x.shape[0], attention.shape[0], -1)
    return ops.attend(x.reshape(by_head), ops.linear(x, attention).view(by_head), adjacency)


def _attend_plainly(edge_index: Tensor, x: Tensor, attention: Tensor) -> Tensor:
    x = x.unflatten(1, attention.shape[:2])
    sender, receiver = add_self_loops(edge_index, num_nodes=len(x))[0]
    receive, send = torch.einsum("rhc,hcs->srh", x, attention)
    scores = nn.functional.leaky_relu(receive[receiver] + send[sender], NEGATIVE_SLOPE)
    messages = softmax(scores, receiver, num_nodes=len(x))[:, :, None] * x[sender]
    return torch.zeros_like(x).index_add(0, receiver, messages)


def _linear(layer: Any, _: _Graphs, x: Any, /) -> Tensor | None:
    """Multiply with our kernel on one CPU thread. Elsewhere, torch's own product is faster."""
    weight = layer.weight
    if (
        not _is_matrix(x)
        or x.shape[0] * weight.numel() < MIN_PRODUCT
        or not (x.is_cpu and _is_matrix(weight) and weight.is_cpu)
        or x.shape[1] != weight.shape[1]
        or torch.get_num_threads() > 1
    ):
        return None
    return higher_order.linear(x, weight, layer.bias)


def _dropout(layer: Any, _: _Graphs, x: Any, /) -> Tensor | None:
    """Torch's own mask, from uniform numbers, which a CPU draws faster than Bernoulli ones."""
    if (
        not (layer.training and 0 < layer.p < 1)
        or layer.inplace
        or not (_is_matrix(x) and x.is_cpu and x.is_contiguous())
        or x.numel() < MIN_MASK
        or not _masks_agree()
    ):
        return None
    keep = 1 - layer.p
    return x * _mask(x, keep).div_(keep)


def _mask(like: Tensor, keep: float, generator: torch.Generator | None = None) -> Tensor:
    uniform = torch.empty_like(like, dtype=torch.float64).uniform_(generator=generator)
    return uniform.lt_(keep).float()


@cache
def _masks_agree() -> bool:
    """Whether torch draws its masks as `_mask` does. Builds that leave them to MKL do not."""
    ours, theirs = torch.Generator().manual_seed(0), torch.Generator().manual_seed(0)
    expected = torch.empty(4096, device="cpu").bernoulli_(0.7, generator=theirs)
    return _mask(expected, 0.7, ours).equal(expected) and ours.get_state().equal(theirs.get_state())


ROUTES = {
    pyg.GCNConv: Route("forward", _gcn),
    pyg.GATConv: Route("forward", _gat),
    pyg.GINConv: Route("forward", _gin),
    pyg.SAGEConv: Route("propagate", _propagate),
    pyg.GraphConv: Route("propagate", _propagate),
    pyg.Linear: Route("forward", _linear),
    nn.Linear: Route("forward", _linear),
    nn.Dropout: Route("forward", _dropout),
}
