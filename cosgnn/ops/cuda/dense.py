import torch
import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.tiles import (
    CHANNELS,
    ROWS,
    channel_tiles,
    chunks,
    own_channels,
    own_chunk,
    row_tiles,
    tile,
)


def bias_relu(
    x: Tensor, bias: Tensor, key: Tensor, threshold: int, scale: float, out: Tensor
) -> None:
    _bias_relu[row_tiles(x), channel_tiles(x)](x, bias, key, threshold, scale, out, *x.shape)


def dropout(
    x: Tensor, key: Tensor, threshold: int, scale: float, addend: Tensor | None, out: Tensor
) -> None:
    _dropout[row_tiles(x), channel_tiles(x)](x, key, threshold, scale, addend, out, *x.shape)


def bias_relu_backward(
    grad: Tensor, out: Tensor, scale: float, grad_x: Tensor, grad_bias: Tensor
) -> None:
    count, chunk_rows = chunks(out, min_tiles=8)
    sums = grad_bias if count == 1 else out.new_empty((count, out.shape[1]))
    _bias_relu_backward[count, channel_tiles(out)](
        grad, out, scale, grad_x, sums, *out.shape, chunk_rows
    )
    if count > 1:
        torch.sum(sums, 0, out=grad_bias)


@triton.jit
def _mix(value: tl.tensor) -> tl.tensor:
    """MurmurHash3's 32-bit finaliser."""
    value = (value ^ (value >> 16)) * 0x85EBCA6B
    value = (value ^ (value >> 13)) * 0xC2B2AE35
    return value ^ (value >> 16)


@triton.jit
def _mask(at: tl.tensor, key: tl.tensor, threshold: tl.tensor, scale: tl.tensor) -> tl.tensor:
    noise = _mix(_mix(at.to(tl.uint32)) ^ _mix(tl.load(key).to(tl.uint32))) >> 8
    return tl.where(noise.to(tl.int32) < threshold, 0.0, scale)


@triton.jit(do_not_specialize=["threshold", "rows"])
def _dropout(
    x: tl.tensor,
    key: tl.tensor,
    threshold: tl.tensor,
    scale: tl.tensor,
    addend: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
) -> None:
    _, at, inside = tile(tl.program_id(0).to(tl.int64) * ROWS, rows, own_channels(), channels)
    value = tl.load(x + at, inside, 0.0) * _mask(at, key, threshold, scale)
    if addend is not None:
        value += tl.load(addend + at, inside, 0.0)
    tl.store(out + at, value, inside)


@triton.jit(do_not_specialize=["threshold", "rows"])
def _bias_relu(
    x: tl.tensor,
    bias: tl.tensor,
    key: tl.tensor,
    threshold: tl.tensor,
    scale: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
) -> None:
    c = own_channels()
    _, at, inside = tile(tl.program_id(0).to(tl.int64) * ROWS, rows, c, channels)
    value = tl.load(x + at, inside, 0.0) + tl.load(bias + c, c < channels, 0.0)[None, :]
    value = tl.where(value <= 0, 0.0, value)
    if threshold > 0:
        value *= _mask(at, key, threshold, scale)
    tl.store(out + at, value, inside)


@triton.jit(do_not_specialize=["rows"])
def _bias_relu_backward(
    grad: tl.tensor,
    out: tl.tensor,
    scale: tl.tensor,
    grad_x: tl.tensor,
    sums: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    chunk_rows: tl.tensor,
) -> None:
    c = own_channels()
    start, stop = own_chunk(rows, chunk_rows)
    total = tl.zeros((ROWS, CHANNELS), tl.float32)
    for first in range(start, stop, ROWS):
        _, at, inside = tile(first, stop, c, channels)
        passed = scale * tl.load(grad + at, inside, 0.0)
        passed = tl.where(tl.load(out + at, inside, 0.0) <= 0, 0.0, passed)
        tl.store(grad_x + at, passed, inside)
        total += passed
    tl.store(sums + tl.program_id(0) * channels + c, tl.sum(total, 0), c < channels)
