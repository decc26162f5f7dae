"""Every kernel in PyTorch's own operations: the GPU's reference, and its fallback without Triton.

Sums over edges and graphs are segment reductions, which use no atomics and so repeat bit for bit.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

# The batch's inputs


def locate(
    graph_ids: Tensor,
    ptr: Tensor,
    graph_start: Tensor,
    all_starts: Tensor,
    all_stops: Tensor,
    all_weights: Tensor,
    all_degrees: Tensor,
    rows: Tensor,
    graph: Tensor,
    *gathered: Tensor,
) -> None:
    """Find each row of a batch in the data set, and gather its entries of the four tables.

    Rows after the last graph get the tables' last row.
    """
    position = torch.arange(len(rows), device=rows.device)
    graph.copy_(torch.searchsorted(ptr[1:], position, right=True))
    shift = torch.cat([graph_start[graph_ids] - ptr[:-1], ptr[:1]])
    rows.copy_((position + shift[graph]).where(graph < len(graph_ids), len(all_weights) - 1))
    for table, out in zip((all_starts, all_stops, all_weights, all_degrees), gathered, strict=True):
        out.copy_(table[rows])


def encode(
    attributes: Tensor,
    mean: Tensor,
    scale: Tensor,
    labels: Tensor,
    vocabulary: Tensor,
    bounds: Tensor,
    out: Tensor,
) -> None:
    """Scale the attributes, and code label column k by vocabulary[bounds[k]:bounds[k + 1]]."""
    slot = torch.arange(len(vocabulary), device=out.device)
    column = torch.searchsorted(bounds[1:], slot, right=True)
    out[:, : len(mean)] = (attributes - mean) * scale
    out[:, len(mean) :] = labels[:, column] == vocabulary


# Edges


class _Edges(NamedTuple):
    place: Tensor
    near: Tensor
    far: Tensor
    counts: Tensor

    def reduce(self, values: Tensor, how: str = "sum") -> Tensor:
        """From a row for each edge to one for each node."""
        return _segments(values, self.counts, how)


def _edges(start: Tensor, stop: Tensor, offset: Tensor) -> _Edges:
    counts = stop - start
    near = torch.repeat_interleave(counts)
    place = (stop - counts.cumsum(0))[near] + torch.arange(len(near), device=near.device)
    return _Edges(place, near, near + offset[place], counts)


def _segments(values: Tensor, lengths: Tensor, how: str) -> Tensor:
    nothing = 0.0 if how == "sum" else -torch.inf
    if not values.numel():
        return values.new_full((len(lengths), *values.shape[1:]), nothing)
    return torch.segment_reduce(values, how, lengths=lengths, unsafe=True, initial=nothing)


def neighbour_sum(
    x: Tensor,
    start: Tensor,
    stop: Tensor,
    offset: Tensor,
    weight: Tensor,
    before: Tensor | None,
    after: Tensor | None,
    self_loops: bool,
    cross_streams: bool,
    out: Tensor,
) -> None:
    edges = _edges(start, stop, offset)
    sent = x if before is None else before[:, None] * x
    total = edges.reduce(weight[edges.place, None] * sent[edges.far])
    if self_loops:
        total += sent
    if cross_streams:
        total += sent.roll(x.shape[1] // 2, 1)
    out.copy_(total if after is None else after[:, None] * total)


def attend(
    x: Tensor,
    scores: Tensor,
    start: Tensor,
    stop: Tensor,
    offset: Tensor,
    weight: Tensor,
    negative_slope: float,
    out: Tensor,
    log_total: Tensor,
) -> None:
    edges, (receive, send) = _edges(start, stop, offset), scores.unbind(2)
    own = leaky_relu(receive + send, negative_slope)
    others = leaky_relu(receive[edges.near] + send[edges.far], negative_slope)
    peak = edges.reduce(others, "max").maximum(own)
    own, others = (own - peak).exp(), weight[edges.place, None] * (others - peak[edges.near]).exp()
    total = own + edges.reduce(others)
    mixed = own[..., None] * x + edges.reduce(others[..., None] * x[edges.far])
    out.copy_(mixed / total[..., None])
    log_total.copy_(peak + total.log())


def attend_backward(
    grad: Tensor,
    x: Tensor,
    scores: Tensor,
    log_total: Tensor,
    baseline: Tensor,
    start: Tensor,
    stop: Tensor,
    offset: Tensor,
    weight: Tensor,
    reverse_weight: Tensor,
    negative_slope: float,
    grad_x: Tensor,
    grad_scores: Tensor,
) -> None:
    def pull(receiver: Tensor, sender: Tensor, count: Tensor | float) -> tuple[Tensor, Tensor]:
        """The gradients of the sent values and of the scores, for each of these pairs."""
        score = scores[receiver, :, 0] + scores[sender, :, 1]
        gain = torch.ones_like(score).where(score > 0, negative_slope)
        attention = count * (gain * score - log_total[receiver]).exp()
        along = (grad[receiver] * x[sender]).sum(dim=2) - baseline[receiver]
        return attention[..., None] * grad[receiver], gain * attention * along

    edges, row = _edges(start, stop, offset), torch.arange(len(x), device=x.device)
    own_values, own_scores = pull(row, row, 1.0)
    _, received = pull(edges.near, edges.far, weight[edges.place, None])
    values, sent = pull(edges.far, edges.near, reverse_weight[edges.place, None])
    grad_x.copy_(own_values + edges.reduce(values))
    grad_scores.copy_(own_scores[..., None] + edges.reduce(torch.stack([received, sent], dim=2)))


# Edge rows


def gather(
    near: Tensor,
    far: Tensor,
    from_near: Tensor | None,
    from_far: Tensor | None,
    own: Tensor | None,
    factor: Tensor | None,
    floor: float,
    out: Tensor,
) -> None:
    out.zero_()
    for values, index in ((from_near, near), (from_far, far), (own, slice(None))):
        if values is not None:
            out += values[index]
    out.clamp_(min=floor)
    if factor is not None:
        out *= factor[:, None]


def edge_sum(
    values: Tensor, ptr: Tensor, order: Tensor | None, count: Tensor | None, out: Tensor
) -> None:
    values = values if order is None else values[order]
    values = values if count is None else count[:, None] * values
    out.copy_(_segments(values[: int(ptr[-1])], ptr.diff(), "sum"))


def edge_statistics(
    values: Tensor, ptr: Tensor, count: Tensor, epsilon: float, out: Tensor, ties: Tensor
) -> None:
    sizes, channels = ptr.diff(), values.shape[1]
    values, count = values[: int(ptr[-1])], count[: int(ptr[-1]), None]

    def total(terms: Tensor) -> Tensor:
        return _segments(count * terms, sizes, "sum")

    degree = total(torch.ones_like(count)).clamp(min=1)
    mean = total(values) / degree
    variance = total((values - mean.repeat_interleave(sizes, 0)).square()) / degree
    least, most = -_segments(-values, sizes, "max"), _segments(values, sizes, "max")
    extremes = torch.cat([least, most], dim=1).where(sizes[:, None] > 0, 0)
    ties.copy_(total(values.repeat(1, 2) == extremes.repeat_interleave(sizes, 0)))
    out[:, :channels], out[:, channels:-channels] = mean, extremes
    out[:, -channels:] = (variance + epsilon).sqrt()


def edge_statistics_backward(
    grad: Tensor,
    values: Tensor,
    near: Tensor,
    count: Tensor,
    degree: Tensor,
    out: Tensor,
    ties: Tensor,
    grad_values: Tensor,
) -> None:
    mean, least, most, deviation = out[near].chunk(4, dim=1)
    to_mean, to_least, to_most, to_deviation = grad[near].chunk(4, dim=1)
    at_least, at_most = ties[near].clamp(min=1).chunk(2, dim=1)
    total = (to_mean + to_deviation * (values - mean) / deviation) / degree[near, None].clamp(min=1)
    total += (values == least) * to_least / at_least + (values == most) * to_most / at_most
    grad_values.copy_(count[:, None] * total)


# Graphs


def pool(
    x: Tensor, ptr: Tensor, weight: Tensor, is_max: bool, is_mean: bool, out: Tensor, share: Tensor
) -> None:
    sizes, rows = ptr.diff(), int(ptr[-1])
    x, counted = x[:rows], weight[:rows, None]
    pooled = _segments(x if is_max else counted * x, sizes, "max" if is_max else "sum")
    if is_max:
        counted = counted * (x == pooled.repeat_interleave(sizes, 0))
    nodes = _segments(counted, sizes, "sum")
    part = nodes.reciprocal() if is_max or is_mean else torch.ones_like(nodes)
    share.copy_(part.where(nodes > 0, 0))
    out.copy_((pooled * part if is_mean else pooled).where(nodes > 0, 0))


def pool_backward(
    grad: Tensor,
    x: Tensor,
    out: Tensor,
    graph: Tensor,
    weight: Tensor,
    is_max: bool,
    grad_x: Tensor,
) -> None:
    graph, counted = graph.clamp(max=len(out) - 1), weight[:, None]
    chosen = (counted > 0) & (x == out[graph]) if is_max else counted > 0
    grad_x.copy_((counted * grad[graph]).where(chosen, 0))


# Rows


def _streams(x: Tensor, streams: int) -> Tensor:
    """View [R, S * C] as [S, R, C]."""
    return x.unflatten(1, (streams, x.shape[1] // streams)).transpose(0, 1)


def linear(x: Tensor, weight: Tensor, transpose: bool, bf16: bool, out: Tensor) -> None:
    """`bf16` only allows rounding. Here torch's own setting for TF32 decides."""
    streams = len(weight)
    torch.bmm(_streams(x, streams), weight.mT if transpose else weight, out=_streams(out, streams))


def linear_weight_gradient(grad: Tensor, x: Tensor, bf16: bool, out: Tensor) -> None:
    # A product a stream: cuBLAS splits the long sum over rows better than it does in a batch.
    for a, b, target in zip(_streams(x, len(out)), _streams(grad, len(out)), out, strict=True):
        torch.mm(a.T, b, out=target)


def _mix(value: Tensor) -> Tensor:
    """MurmurHash3's 32-bit finaliser."""
    value = value & 0xFFFFFFFF
    value = ((value ^ (value >> 16)) * 0x85EBCA6B) & 0xFFFFFFFF
    value = ((value ^ (value >> 13)) * 0xC2B2AE35) & 0xFFFFFFFF
    return value ^ (value >> 16)


def bias_relu(
    x: Tensor, bias: Tensor, key: Tensor, threshold: int, scale: float, out: Tensor
) -> None:
    torch.add(x, bias, out=out).relu_()
    if threshold:
        dropout(out, key, threshold, scale, None, out)


def dropout(
    x: Tensor, key: Tensor, threshold: int, scale: float, addend: Tensor | None, out: Tensor
) -> None:
    position = torch.arange(x.numel(), device=x.device).view(x.shape)
    kept = x * (_mix(_mix(position) ^ _mix(key)) >> 8 >= threshold) * scale
    out.copy_(kept if addend is None else kept + addend)


def bias_relu_backward(
    grad: Tensor, out: Tensor, scale: float, grad_x: Tensor, grad_bias: Tensor
) -> None:
    grad_x.copy_((scale * grad).masked_fill_(out <= 0, 0))
    torch.sum(grad_x, 0, out=grad_bias)


def batch_norm(
    x: Tensor,
    weight: Tensor,
    affine: Tensor,
    running: Tensor,
    training: bool,
    momentum: float,
    epsilon: float,
    floor: float,
    out: Tensor,
    moments: Tensor,
) -> None:
    mean, variance, seen = running
    if training:
        counted, nodes = weight[:, None], weight.sum().clamp(min=1)
        centre = (counted * x).sum(0) / nodes
        squares = (counted * (x - centre).square()).sum(0)
        uptake = (nodes / seen.add_(nodes)).clamp(min=momentum)
        mean.lerp_(centre, uptake)
        variance.lerp_(squares / (nodes - 1).clamp(min=1), uptake)
        mean, variance = centre, squares / nodes
    moments[0], moments[1] = mean, (variance + epsilon).rsqrt()
    torch.addcmul(affine[1], (x - moments[0]) * moments[1], affine[0], out=out).clamp_(min=floor)


def batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    affine: Tensor,
    moments: Tensor,
    training: bool,
    floor: float,
    grad_x: Tensor,
    grad_affine: Tensor,
) -> None:
    normal = (x - moments[0]) * moments[1]
    passed = grad.masked_fill(torch.addcmul(affine[1], normal, affine[0]) <= floor, 0)
    grad_affine[0], grad_affine[1] = (passed * normal).sum(0), passed.sum(0)
    if training:
        share = weight[:, None] / weight.sum().clamp(min=1)
        passed -= share * (grad_affine[1] + grad_affine[0] * normal)
    grad_x.copy_(affine[0] * moments[1] * passed)


def adam(
    grad: Tensor,
    rates: Tensor,
    step: Tensor,
    beta1: float,
    beta2: float,
    epsilon: float,
    share: float,
    mean: Tensor,
    square: Tensor,
    state: Tensor,
    average: Tensor,
) -> None:
    """Update the first len(grad) of `state`, then the `average` of all, unless that is empty.

    `rates` holds the learning rate, the L2 penalty, and the share by which AdamW shrinks weights.
    """
    parameters, steps = state[: len(grad)], step.double()
    first, second = ((1 - beta**steps).to(grad.dtype) for beta in (beta1, beta2))
    value = torch.addcmul(grad, rates[1], parameters)
    mean.lerp_(value, 1 - beta1)
    square.lerp_(value.square(), 1 - beta2)
    parameters *= 1 - rates[2]
    parameters -= rates[0] / first * mean / ((square / second).sqrt() + epsilon)
    if len(average):
        average.lerp_(state, (share * step).reciprocal().clamp(max=1))
