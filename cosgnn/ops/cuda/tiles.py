"""How the kernels divide a matrix of rows and channels among their programs."""

import os

import triton
import triton.language as tl
from torch import Tensor

from cosgnn.ops.cuda.cache import CheckedCache

# Fused multiply-adds, which Triton 3.9 warns that it will stop using unless asked.
os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")
triton.knobs.cache.manager_class = triton.knobs.cache.manager_class or CheckedCache

CHANNELS = tl.constexpr(64)
"""Channels in a tile. One size for all widths, so that a sweep compiles each kernel once."""
ROWS = tl.constexpr(32)
MAX_CHUNKS = tl.constexpr(64)
"""A sum over rows is taken in at most this many chunks, which are then added in a fixed order."""


def channel_tiles(x: Tensor) -> int:
    return triton.cdiv(x.shape[1], CHANNELS.value)


def row_tiles(x: Tensor) -> int:
    return triton.cdiv(x.shape[0], ROWS.value)


def chunks(x: Tensor, min_tiles: int = 2) -> tuple[int, int]:
    """Return the number of chunks, and the rows in each."""
    tiles = max(triton.cdiv(row_tiles(x), MAX_CHUNKS.value), min_tiles)
    return max(triton.cdiv(row_tiles(x), tiles), 1), tiles * ROWS.value


@triton.jit
def own_channels() -> tl.tensor:
    return tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)


@triton.jit
def own_chunk(rows: tl.tensor, chunk_rows: tl.tensor) -> tuple:
    """The first row of this program's chunk, and the one after its last."""
    first = tl.program_id(0).to(tl.int64) * chunk_rows
    return first, tl.minimum(first + chunk_rows, rows)


@triton.jit
def tile(
    first: tl.tensor,
    stop: tl.tensor,
    c: tl.tensor,
    channels: tl.tensor,
    height: tl.constexpr = ROWS,
) -> tuple:
    """The rows from `first`, their elements' positions, and which of those exist."""
    r = first + tl.arange(0, height)
    return r, r[:, None] * channels + c[None, :], (r < stop)[:, None] & (c < channels)[None, :]
