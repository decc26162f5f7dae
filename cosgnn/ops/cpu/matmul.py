"""Matrix products of many rows with a small weight matrix; NumPy's unless there is AVX-512.

Such a matrix stays in the cache, so most of the packing that a general BLAS does is wasted here.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numba import float32, int32

from cosgnn.jit import helper, jit
from cosgnn.ops.cpu.compile import Array, Call
from cosgnn.ops.cpu.processor import HAS_AVX512, HAS_FAST_BF16
from cosgnn.ops.cpu.tiles import (
    LANES,
    TILE_ROWS,
    half_tile,
    narrow_tile,
    pair_columns,
    pair_rows,
    wide_tile,
)
from cosgnn.ops.cpu.windows import scratch, transposed, window

BLOCK_ROWS, BLOCK_COLUMNS, DEPTH = 16 * TILE_ROWS, 256, 256
"""A product is taken in blocks of this size, whose operands stay in the cache."""

_floats = scratch(float32, DEPTH, BLOCK_COLUMNS)
_right_pairs = scratch(int32, DEPTH // 2, BLOCK_COLUMNS)
_left_pairs = scratch(int32, DEPTH // 2, DEPTH // 2)


def bind_matmul(a: Array, b: Array, out: Array, bf16: bool = False) -> Call:
    """A call that computes out[s] = a[s] @ b[s] for strided stacks; `out` has contiguous rows.

    With `bf16` the factors are rounded to bfloat16, if that is faster on this processor.
    """
    if not (HAS_AVX512 and a.shape[2] > 0 and a.dtype == b.dtype == np.float32):
        return partial(np.matmul, a, b, out)
    rounds = bf16 and HAS_FAST_BF16 and a.itemsize in a.strides[1:]
    return partial(_compiled(_multiply_rounded if rounds else _multiply), a, b, out)


@cache
def _compiled(function: Callable) -> Callable:
    # One signature for every memory layout, compiled only where it is used. Calling its entry
    # point saves looking for a conversion of the arguments each time.
    return jit()(function).compile("void(f4[:, :, :], f4[:, :, :], f4[:, :, :])")


@helper
def _with_contiguous_rows(source: Array, spare: Array) -> Array:
    if source.strides[1] == source.itemsize:
        return source
    rows, columns = source.shape
    for first in range(0, columns, LANES):
        for i in range(rows):
            for j in range(np.uint64(first), np.uint64(min(first + LANES, columns))):
                spare[i, j] = source[i, j]
    return spare


@helper
def _tiles(a: Array, b: Array, out: Array, accumulate: bool) -> None:
    rows, columns = out.shape
    column = 0
    while column < columns:
        left = columns - column
        vectors = 4 if left > 3 * LANES else 2 if left > LANES else 1
        for row in range(0, rows, TILE_ROWS):
            if vectors == 4:
                wide_tile(a, b, out, row, column, accumulate)
            elif vectors == 2:
                half_tile(a, b, out, row, column, accumulate)
            else:
                narrow_tile(a, b, out, row, column, accumulate)
        column += LANES * vectors


def _multiply(a: Array, b: Array, out: Array) -> None:
    streams, rows, depth = a.shape
    piece = DEPTH if depth <= DEPTH else DEPTH // 2
    for start in range(0, depth, piece):
        for s in range(streams):
            for column in range(0, out.shape[2], BLOCK_COLUMNS):
                right = window(b, s, start, piece, column, BLOCK_COLUMNS)
                right = _with_contiguous_rows(right, _floats(right.shape[0], right.shape[1]))
                for row in range(0, rows, BLOCK_ROWS):
                    target = window(out, s, row, BLOCK_ROWS, column, BLOCK_COLUMNS)
                    _tiles(window(a, s, row, BLOCK_ROWS, start, piece), right, target, start > 0)


def _multiply_rounded(a: Array, b: Array, out: Array) -> None:
    streams, rows, depth = a.shape
    for start in range(0, depth, DEPTH):
        for s in range(streams):
            for column in range(0, out.shape[2], BLOCK_COLUMNS):
                factor = window(b, s, start, DEPTH, column, BLOCK_COLUMNS)
                steps, columns = factor.shape
                right = _right_pairs((steps + 1) // 2, columns)
                pair_rows(_with_contiguous_rows(factor, _floats(steps, columns)), right)
                for row in range(0, rows, BLOCK_ROWS):
                    factor = window(a, s, row, BLOCK_ROWS, start, DEPTH)
                    left = _left_pairs(factor.shape[0], right.shape[0])
                    if a.strides[2] == a.itemsize:
                        pair_columns(factor, left)
                    else:
                        left = transposed(_left_pairs(right.shape[0], factor.shape[0]))
                        pair_rows(transposed(factor), transposed(left))
                    target = window(out, s, row, BLOCK_ROWS, column, BLOCK_COLUMNS)
                    _tiles(left, right, target, start > 0)
