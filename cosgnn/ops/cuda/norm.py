"""Each direction takes two launches: sums for each chunk of rows, then their use."""

import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.tiles import (
    CHANNELS,
    MAX_CHUNKS,
    ROWS,
    channel_tiles,
    chunks,
    own_channels,
    own_chunk,
    tile,
)

_jit = triton.jit(do_not_specialize=["rows"])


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
    count, chunk_rows = chunks(x)
    grid, sums = (count, channel_tiles(x)), x.new_empty((count, 3, x.shape[1]))
    if training:
        _chunk_moments[grid](x, weight, sums, *x.shape, chunk_rows)
    _normalise[grid](
        x, sums, affine, running, momentum, epsilon, floor, out, moments, *x.shape, chunk_rows,
        training,
    )  # fmt: skip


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
    count, chunk_rows = chunks(x)
    grid, sums = (count, channel_tiles(x)), x.new_empty((count, 3, x.shape[1]))
    _chunk_gradients[grid](grad, x, weight, affine, moments, floor, sums, *x.shape, chunk_rows)
    _input_gradient[grid](
        grad, x, weight, affine, moments, floor, sums, grad_x, grad_affine, *x.shape, chunk_rows,
        training,
    )  # fmt: skip


@triton.jit
def _load_pair(pair: tl.tensor, c: tl.tensor, channels: tl.tensor) -> tuple:
    return tl.load(pair + c, c < channels, 0.0), tl.load(pair + channels + c, c < channels, 0.0)


@triton.jit
def _store_pair(
    pair: tl.tensor, a: tl.tensor, b: tl.tensor, c: tl.tensor, channels: tl.tensor
) -> None:
    """Every chunk has the same values, so only the first stores them."""
    if tl.program_id(0) == 0:
        tl.store(pair + c, a, c < channels)
        tl.store(pair + channels + c, b, c < channels)


@triton.jit
def _store_sums(
    sums: tl.tensor, nodes: tl.tensor, a: tl.tensor, b: tl.tensor, c: tl.tensor, channels: tl.tensor
) -> None:
    target = sums + tl.program_id(0) * 3 * channels + c
    tl.store(target, nodes, c < channels)
    tl.store(target + channels, a, c < channels)
    tl.store(target + 2 * channels, b, c < channels)


@triton.jit
def _load_sums(sums: tl.tensor, c: tl.tensor, channels: tl.tensor) -> tuple:
    chunk = tl.arange(0, MAX_CHUNKS)[:, None]
    source = sums + chunk * 3 * channels + c[None, :]
    inside = (chunk < tl.num_programs(0)) & (c < channels)[None, :]
    return (
        tl.load(source, inside, 0.0),
        tl.load(source + channels, inside, 0.0),
        tl.load(source + 2 * channels, inside, 0.0),
    )


@_jit
def _chunk_moments(
    x: tl.tensor,
    weight: tl.tensor,
    sums: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    chunk_rows: tl.tensor,
) -> None:
    c = own_channels()
    start, stop = own_chunk(rows, chunk_rows)
    # Welford's update in each row of the tile, so that a large mean does not swamp the variance.
    nodes = tl.zeros((ROWS, CHANNELS), tl.float32)
    mean, squares = tl.zeros_like(nodes), tl.zeros_like(nodes)
    for first in range(start, stop, ROWS):
        r, at, inside = tile(first, stop, c, channels)
        value, count = tl.load(x + at, inside, 0.0), tl.load(weight + r, r < stop, 0.0)[:, None]
        nodes += count
        step = value - mean
        mean += step * count / tl.where(nodes > 0, nodes, 1.0)
        squares += count * step * (value - mean)
    all_nodes, all_mean, all_squares = _combine(nodes, mean, squares)
    _store_sums(sums, all_nodes, all_mean, all_squares, c, channels)


@triton.jit
def _combine(nodes: tl.tensor, mean: tl.tensor, squares: tl.tensor) -> tuple:
    """From groups' sizes, means and sums of squared deviations to those of their union."""
    total = tl.sum(nodes, 0)
    centre = tl.sum(nodes * mean, 0) / tl.where(total > 0, total, 1.0)
    step = mean - centre[None, :]
    return total, centre, tl.sum(squares + nodes * step * step, 0)


@_jit
def _normalise(
    x: tl.tensor,
    sums: tl.tensor,
    affine: tl.tensor,
    running: tl.tensor,
    momentum: tl.tensor,
    epsilon: tl.tensor,
    floor: tl.tensor,
    out: tl.tensor,
    moments: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    chunk_rows: tl.tensor,
    training: tl.constexpr,
) -> None:
    c = own_channels()
    mean, variance = _load_pair(running, c, channels)
    if training:
        chunk_nodes, chunk_mean, chunk_squares = _load_sums(sums, c, channels)
        nodes, centre, squares = _combine(chunk_nodes, chunk_mean, chunk_squares)
        squares = tl.maximum(squares, 0.0)
        seen = tl.load(running + 2 * channels + c, c < channels, 0.0) + nodes
        uptake = tl.maximum(momentum, nodes / tl.maximum(seen, 1.0))
        mean += uptake * (centre - mean)
        variance += uptake * (squares / tl.maximum(nodes - 1, 1.0) - variance)
        tl.debug_barrier()  # Every thread reads the old values before any is replaced.
        _store_pair(running, mean, variance, c, channels)
        if tl.program_id(0) == 0:
            tl.store(running + 2 * channels + c, seen, c < channels)
        mean, variance = centre, squares / tl.maximum(nodes, 1.0)
    reciprocal = 1 / tl.sqrt(variance + epsilon)
    _store_pair(moments, mean, reciprocal, c, channels)
    scale, shift = _load_pair(affine, c, channels)
    start, stop = own_chunk(rows, chunk_rows)
    for first in range(start, stop, ROWS):
        _, at, inside = tile(first, stop, c, channels)
        value = (tl.load(x + at, inside, 0.0) - mean[None, :]) * reciprocal[None, :]
        value = tl.fma(value, scale[None, :], shift[None, :])
        tl.store(out + at, tl.where(value <= floor, floor, value), inside)


@triton.jit
def _through_relu(
    grad: tl.tensor,
    x: tl.tensor,
    affine: tl.tensor,
    moments: tl.tensor,
    floor: tl.tensor,
    at: tl.tensor,
    inside: tl.tensor,
    c: tl.tensor,
    channels: tl.tensor,
) -> tuple:
    """A tile's normalised input, and the gradient that the ReLU lets through."""
    mean, reciprocal = _load_pair(moments, c, channels)
    scale, shift = _load_pair(affine, c, channels)
    normal = (tl.load(x + at, inside, 0.0) - mean[None, :]) * reciprocal[None, :]
    blocked = tl.fma(normal, scale[None, :], shift[None, :]) <= floor
    return normal, tl.where(blocked, 0.0, tl.load(grad + at, inside, 0.0))


@_jit
def _chunk_gradients(
    grad: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    affine: tl.tensor,
    moments: tl.tensor,
    floor: tl.tensor,
    sums: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    chunk_rows: tl.tensor,
) -> None:
    c = own_channels()
    start, stop = own_chunk(rows, chunk_rows)
    nodes = tl.zeros((ROWS, CHANNELS), tl.float32)
    product, total = tl.zeros_like(nodes), tl.zeros_like(nodes)
    for first in range(start, stop, ROWS):
        r, at, inside = tile(first, stop, c, channels)
        normal, passed = _through_relu(grad, x, affine, moments, floor, at, inside, c, channels)
        nodes += tl.load(weight + r, r < stop, 0.0)[:, None]
        product += passed * normal
        total += passed
    _store_sums(sums, tl.sum(nodes, 0), tl.sum(product, 0), tl.sum(total, 0), c, channels)


@_jit
def _input_gradient(
    grad: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    affine: tl.tensor,
    moments: tl.tensor,
    floor: tl.tensor,
    sums: tl.tensor,
    grad_x: tl.tensor,
    grad_affine: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    chunk_rows: tl.tensor,
    training: tl.constexpr,
) -> None:
    c = own_channels()
    chunk_nodes, chunk_product, chunk_total = _load_sums(sums, c, channels)
    product, total = tl.sum(chunk_product, 0), tl.sum(chunk_total, 0)
    _store_pair(grad_affine, product, total, c, channels)
    nodes = tl.maximum(tl.sum(chunk_nodes, 0), 1.0)
    slope, flat = (product / nodes)[None, :], (total / nodes)[None, :]
    gain = tl.load(affine + c, c < channels, 0.0)
    gain *= tl.load(moments + channels + c, c < channels, 0.0)
    start, stop = own_chunk(rows, chunk_rows)
    for first in range(start, stop, ROWS):
        r, at, inside = tile(first, stop, c, channels)
        normal, passed = _through_relu(grad, x, affine, moments, floor, at, inside, c, channels)
        if training:
            passed -= tl.load(weight + r, r < stop, 0.0)[:, None] * (flat + slope * normal)
        tl.store(grad_x + at, gain[None, :] * passed, inside)
