import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.tiles import CHANNELS, ROWS, channel_tiles, own_channels, row_tiles, tile

# A tile's rows take their first edges together, one each at a time. A hub then takes the rest of
# its own many at a time, so that it does not hold the tile up for thousands of steps.
SHARED_EDGES = tl.constexpr(16)
HUB_EDGES = tl.constexpr(64)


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
    _neighbour_sum[row_tiles(x), channel_tiles(x)](
        x, start, stop, offset, weight, before, after, out, *x.shape, x.shape[1] // 2,
        self_loops, cross_streams,
    )  # fmt: skip


@triton.jit
def _messages(
    x: tl.tensor,
    offset: tl.tensor,
    weight: tl.tensor,
    before: tl.tensor,
    receiver: tl.tensor,
    edge: tl.tensor,
    exists: tl.tensor,
    c: tl.tensor,
    channels: tl.tensor,
) -> tl.tensor:
    """One weighted row for each edge. Edges come as a column: Triton 3.6 fails on a vector."""
    sender = receiver + tl.load(offset + edge, exists, 0)
    factor = tl.load(weight + edge, exists, 0.0)
    if before is not None:
        factor *= tl.load(before + sender, exists, 0.0)
    inside = exists & (c < channels)[None, :]
    return factor * tl.load(x + sender * channels + c[None, :], inside, 0.0)


@triton.jit(do_not_specialize=["rows"])
def _neighbour_sum(
    x: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    offset: tl.tensor,
    weight: tl.tensor,
    before: tl.tensor,
    after: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    half: tl.tensor,
    self_loops: tl.constexpr,
    cross_streams: tl.constexpr,
) -> None:
    c, first = own_channels(), tl.program_id(0).to(tl.int64) * ROWS
    r, at, inside = tile(first, rows, c, channels)
    r = r[:, None]
    total = tl.zeros((ROWS, CHANNELS), tl.float32)
    if self_loops:
        total += tl.load(x + at, inside, 0.0)
    if cross_streams:
        total += tl.load(x + at + tl.where(c < half, half, -half)[None, :], inside, 0.0)
    if before is not None:
        total *= tl.load(before + r, r < rows, 0.0)

    edge_start = tl.load(start + r, r < rows, 0)
    degree = tl.load(stop + r, r < rows, 0) - edge_start
    most = tl.max(degree)
    for k in range(0, tl.minimum(most, SHARED_EDGES)):
        total += _messages(x, offset, weight, before, r, edge_start + k, k < degree, c, channels)

    for hub in range(first, tl.where(most > SHARED_EDGES, tl.minimum(first + ROWS, rows), first)):
        rest_start, rest_stop = tl.load(start + hub) + SHARED_EDGES, tl.load(stop + hub)
        if rest_start < rest_stop:
            rest = tl.zeros((HUB_EDGES, CHANNELS), tl.float32)
            for next_edge in range(rest_start, rest_stop, HUB_EDGES):
                edge = next_edge + tl.arange(0, HUB_EDGES)[:, None]
                exists = edge < rest_stop
                rest += _messages(x, offset, weight, before, hub, edge, exists, c, channels)
            total += tl.where(r == hub, tl.sum(rest, 0)[None, :], 0.0)

    if after is not None:
        total *= tl.load(after + r, r < rows, 0.0)
    tl.store(out + at, total, inside)
