import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.tiles import CHANNELS, ROWS, channel_tiles, own_channels, row_tiles, tile

_jit = triton.jit(do_not_specialize=["rows"])


def gather(near: Tensor, far: Tensor, *arguments: Tensor) -> None:
    """The arguments are those of `cosgnn.ops.plain.gather`."""
    out = arguments[-1]
    _gather[row_tiles(out), channel_tiles(out)](near, far, *arguments, *out.shape)


def edge_sum(
    values: Tensor, ptr: Tensor, order: Tensor | None, count: Tensor | None, out: Tensor
) -> None:
    _edge_sum[row_tiles(out), channel_tiles(out)](values, ptr, order, count, out, *out.shape)


def edge_statistics(
    values: Tensor, ptr: Tensor, count: Tensor, epsilon: float, out: Tensor, ties: Tensor
) -> None:
    _edge_statistics[row_tiles(out), channel_tiles(values)](
        values, ptr, count, epsilon, out, ties, len(out), values.shape[1]
    )


def edge_statistics_backward(grad: Tensor, values: Tensor, *arguments: Tensor) -> None:
    """The arguments are those of `cosgnn.ops.plain.edge_statistics_backward`."""
    _edge_statistics_backward[row_tiles(values), channel_tiles(values)](
        grad, values, *arguments, *values.shape
    )


@triton.jit
def _own_tile(rows: tl.tensor, channels: tl.tensor) -> tuple:
    """The program's rows as a column, its channels as a row, and which elements exist."""
    c = own_channels()
    r, _, inside = tile(tl.program_id(0).to(tl.int64) * ROWS, rows, c, channels)
    return r[:, None], c[None, :], inside


@_jit
def _gather(
    near: tl.tensor,
    far: tl.tensor,
    from_near: tl.tensor,
    from_far: tl.tensor,
    own: tl.tensor,
    factor: tl.tensor,
    floor: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
) -> None:
    e, c, inside = _own_tile(rows, channels)
    value = tl.zeros((ROWS, CHANNELS), tl.float32)
    if from_near is not None:
        value += tl.load(from_near + tl.load(near + e, e < rows, 0) * channels + c, inside, 0.0)
    if from_far is not None:
        value += tl.load(from_far + tl.load(far + e, e < rows, 0) * channels + c, inside, 0.0)
    if own is not None:
        value += tl.load(own + e * channels + c, inside, 0.0)
    value = tl.where(value <= floor, floor, value)
    if factor is not None:
        value *= tl.load(factor + e, e < rows, 0.0)
    tl.store(out + e * channels + c, value, inside)


@triton.jit
def _own_edges(ptr: tl.tensor, r: tl.tensor, rows: tl.tensor) -> tuple:
    first = tl.load(ptr + r, r < rows, 0)
    return first, tl.load(ptr + r + 1, r < rows, 0) - first


@_jit
def _edge_sum(
    values: tl.tensor,
    ptr: tl.tensor,
    order: tl.tensor,
    count: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
) -> None:
    r, c, inside = _own_tile(rows, channels)
    first, edges = _own_edges(ptr, r, rows)
    total = tl.zeros((ROWS, CHANNELS), tl.float32)
    for k in range(0, tl.max(edges)):
        source = first + k
        if order is not None:
            source = tl.load(order + source, k < edges, 0)
        value = tl.load(values + source * channels + c, inside & (k < edges), 0.0)
        if count is not None:
            value *= tl.load(count + first + k, k < edges, 0.0)
        total += value
    tl.store(out + r * channels + c, total, inside)


@_jit
def _edge_statistics(
    values: tl.tensor,
    ptr: tl.tensor,
    count: tl.tensor,
    epsilon: tl.tensor,
    out: tl.tensor,
    ties: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
) -> None:
    r, c, inside = _own_tile(rows, channels)
    first, edges = _own_edges(ptr, r, rows)
    degree = tl.zeros((ROWS, CHANNELS), tl.float32)
    mean, least, most = tl.zeros_like(degree), tl.zeros_like(degree), tl.zeros_like(degree)
    for k in range(0, tl.max(edges)):
        exists = inside & (k < edges)
        value = tl.load(values + (first + k) * channels + c, exists, 0.0)
        times = tl.load(count + first + k, k < edges, 0.0)
        least = tl.where(exists & ((degree == 0) | (value < least)), value, least)
        most = tl.where(exists & ((degree == 0) | (value > most)), value, most)
        mean += times * value
        degree += times
    degree = tl.maximum(degree, 1.0)
    mean /= degree
    squares, at_least, at_most = tl.zeros_like(mean), tl.zeros_like(mean), tl.zeros_like(mean)
    for k in range(0, tl.max(edges)):
        value = tl.load(values + (first + k) * channels + c, inside & (k < edges), 0.0)
        times = tl.load(count + first + k, k < edges, 0.0)
        squares += times * (value - mean) * (value - mean)
        at_least += tl.where(value == least, times, 0.0)
        at_most += tl.where(value == most, times, 0.0)
    target = out + r * 4 * channels + c
    tl.store(target, mean, inside)
    tl.store(target + channels, least, inside)
    tl.store(target + 2 * channels, most, inside)
    tl.store(target + 3 * channels, tl.sqrt(squares / degree + epsilon), inside)
    tl.store(ties + r * 2 * channels + c, at_least, inside)
    tl.store(ties + (r * 2 + 1) * channels + c, at_most, inside)


@_jit
def _edge_statistics_backward(
    grad: tl.tensor,
    values: tl.tensor,
    near: tl.tensor,
    count: tl.tensor,
    degree: tl.tensor,
    out: tl.tensor,
    ties: tl.tensor,
    grad_values: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
) -> None:
    e, c, inside = _own_tile(rows, channels)
    i, value = tl.load(near + e, e < rows, 0), tl.load(values + e * channels + c, inside, 0.0)
    at = i * 4 * channels + c
    slope = value - tl.load(out + at, inside, 0.0)
    slope /= tl.load(out + at + 3 * channels, inside, 1.0)
    total = tl.load(grad + at, inside, 0.0) + slope * tl.load(grad + at + 3 * channels, inside, 0.0)
    total /= tl.maximum(tl.load(degree + i, e < rows, 0.0), 1.0)
    for k in tl.static_range(1, 3):
        tied = tl.maximum(tl.load(ties + (2 * i + k - 1) * channels + c, inside, 0.0), 1.0)
        part = tl.load(grad + at + k * channels, inside, 0.0) / tied
        total += tl.where(value == tl.load(out + at + k * channels, inside, 0.0), part, 0.0)
    tl.store(grad_values + e * channels + c, tl.load(count + e, e < rows, 0.0) * total, inside)
