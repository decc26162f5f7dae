import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.tiles import CHANNELS, ROWS, channel_tiles, own_channels, row_tiles, tile


def pool(
    x: Tensor, ptr: Tensor, weight: Tensor, is_max: bool, is_mean: bool, out: Tensor, share: Tensor
) -> None:
    # A graph's rows are read by one program, so large graphs get taller tiles and more threads.
    height, warps = (256, 16) if len(x) > 128 * len(out) else (ROWS.value, 4)
    _pool[len(out), channel_tiles(x)](
        x, ptr, weight, out, share, x.shape[1], is_max, is_mean, height, num_warps=warps
    )


def pool_backward(
    grad: Tensor,
    x: Tensor,
    out: Tensor,
    graph: Tensor,
    weight: Tensor,
    is_max: bool,
    grad_x: Tensor,
) -> None:
    _pool_backward[row_tiles(x), channel_tiles(x)](
        grad, x, out, graph, weight, grad_x, *x.shape, is_max
    )


@triton.jit
def _pool(
    x: tl.tensor,
    ptr: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    share: tl.tensor,
    channels: tl.tensor,
    is_max: tl.constexpr,
    is_mean: tl.constexpr,
    height: tl.constexpr,
) -> None:
    graph, c = tl.program_id(0).to(tl.int64), own_channels()
    start, stop = tl.load(ptr + graph), tl.load(ptr + graph + 1)
    empty: tl.constexpr = float("-inf") if is_max else 0.0
    # Each row of the tile keeps its own result and node count, and they are combined at the end.
    result = tl.full((height, CHANNELS), empty, tl.float32)
    nodes = tl.zeros((height, CHANNELS), tl.float32)
    for first in range(start, stop, height):
        r, at, inside = tile(first, stop, c, channels, height)
        value, count = tl.load(x + at, inside, empty), tl.load(weight + r, r < stop, 0.0)[:, None]
        if is_max:
            nodes = tl.where(value > result, count, tl.where(value == result, nodes + count, nodes))
            result = tl.maximum(result, value)
        else:
            nodes += count
            result += count * value
    if is_max:
        pooled = tl.max(result, 0)
        nodes = tl.where(result == pooled[None, :], nodes, 0.0)
    else:
        pooled = tl.sum(result, 0)
    total = tl.sum(nodes, 0)
    part = tl.full((CHANNELS,), 1.0, tl.float32)
    if is_max or is_mean:
        part /= tl.where(total > 0, total, 1.0)
    if is_mean:
        pooled *= part
    tl.store(out + graph * channels + c, tl.where(total > 0, pooled, 0.0), c < channels)
    tl.store(share + graph * channels + c, part, c < channels)


@triton.jit(do_not_specialize=["rows"])
def _pool_backward(
    grad: tl.tensor,
    x: tl.tensor,
    out: tl.tensor,
    graph: tl.tensor,
    weight: tl.tensor,
    grad_x: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    is_max: tl.constexpr,
) -> None:
    c = own_channels()
    r, at, inside = tile(tl.program_id(0).to(tl.int64) * ROWS, rows, c, channels)
    count = tl.load(weight + r, r < rows, 0.0)[:, None]
    source = tl.load(graph + r, r < rows, 0)[:, None] * channels + c[None, :]
    real = inside & (count > 0)
    value = count * tl.load(grad + source, real, 0.0)
    if is_max:
        value = tl.where(tl.load(x + at, real, 0.0) == tl.load(out + source, real, 0.0), value, 0.0)
    tl.store(grad_x + at, value, inside)
