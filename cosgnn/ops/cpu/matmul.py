"""Matrix products of many rows with a small weight matrix; NumPy's unless there is AVX-512.

Such a matrix stays in the cache, so the packing that a general BLAS does is wasted here. Numba does
not keep a tile of sums in registers by itself, so the innermost loop is written as LLVM vectors.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from cosgnn.ops.cpu.compile import Array, Call

LANES = 16
TILE_ROWS = 6
"""Six rows of four vectors take 24 of the 32 registers."""
DEPTH = 128
"""A longer sum is taken in pieces of this length, whose operands stay in the cache."""

_SUFFIX = f"v{LANES}f32.p0"

HAS_AVX512 = binding.get_process_triple().startswith("x86_64") and bool(
    binding.get_host_cpu_features().get("avx512f")
)


def _tile(vectors: int) -> Callable:
    """Build the routine for one tile of out[s] = a[s] @ b[s], `vectors` vectors wide.

    The last vector is masked, as the matrix may end within it.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, out = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments[:3], strict=False)
        )
        stream, first_row, first_column, first_step, last_step = arguments[3:]
        index, vector = ir.IntType(64), ir.VectorType(ir.FloatType(), LANES)

        def address(array: Any, *position: Any, kind: Any = vector) -> Any:
            at = builder.bitcast(array.data, ir.IntType(8).as_pointer())
            strides = cgutils.unpack_tuple(builder, array.strides)
            for steps, stride in zip((stream, *position), strides, strict=True):
                at = builder.gep(at, [builder.mul(steps, stride)])
            return builder.bitcast(at, kind.as_pointer())

        def spread(scalar: Any) -> Any:
            lanes = ir.VectorType(scalar.type, LANES)(ir.Undefined)
            lanes = builder.insert_element(lanes, scalar, index(0))
            return builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), LANES)(None))

        # Rows past the end repeat the last one, and store the same values again.
        last_row = builder.sub(builder.extract_value(out.shape, 1), index(1))
        rows = [builder.add(first_row, index(r)) for r in range(TILE_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", r, last_row), r, last_row) for r in rows]
        columns = [builder.add(first_column, index(LANES * v)) for v in range(vectors)]
        left_over = builder.sub(builder.extract_value(out.shape, 2), columns[-1])
        lanes = ir.VectorType(index, LANES)(list(range(LANES)))
        mask, alignment = builder.icmp_signed("<", lanes, spread(left_over)), ir.IntType(32)(4)

        def call(name: str, result: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(result, [operand.type for operand in operands])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, name), operands
            )

        def load(array: Any, row: Any, column: Any) -> Any:
            at = address(array, row, column)
            if column is not columns[-1]:
                return builder.load(at, align=4)
            return call(f"llvm.masked.load.{_SUFFIX}", vector, at, alignment, mask, vector(None))

        def store(value: Any, row: Any, column: Any) -> None:
            at = address(out, row, column)
            if column is not columns[-1]:
                builder.store(value, at, align=4)
            else:
                call(f"llvm.masked.store.{_SUFFIX}", ir.VoidType(), value, at, alignment, mask)

        sums = {
            (row, column): cgutils.alloca_once_value(builder, vector(None))
            for row in rows
            for column in columns
        }
        with builder.if_then(builder.icmp_signed(">", first_step, index(0))):
            for position, total in sums.items():
                builder.store(load(out, *position), total)
        with cgutils.for_range(builder, last_step, start=first_step) as loop:
            right = [load(b, loop.index, column) for column in columns]
            for row in rows:
                left = spread(builder.load(address(a, row, loop.index, kind=ir.FloatType())))
                for column, factor in zip(columns, right, strict=True):
                    total = sums[row, column]
                    added = call(f"llvm.fma.v{LANES}f32", vector, left, factor, builder.load(total))
                    builder.store(added, total)
        for position, total in sums.items():
            store(builder.load(total), *position)

    @intrinsic
    def tile(
        _: Any, a: Any, b: Any, out: Any, stream: Any, row: Any, column: Any, start: Any, stop: Any
    ) -> tuple:
        return numba.void(a, b, out, *[numba.int64] * 5), generate

    return tile


_wide_tile, _half_tile, _narrow_tile = _tile(4), _tile(2), _tile(1)


def bind_matmul(a: Array, b: Array, out: Array) -> Call:
    """A call that computes out[s] = a[s] @ b[s] for strided stacks; `out` has contiguous rows."""
    if HAS_AVX512 and a.shape[2] > 0 and a.dtype == b.dtype == np.float32:
        return partial(_compiled(), a, b, out)
    return partial(np.matmul, a, b, out)


@cache
def _compiled() -> Callable:
    # One signature for every memory layout, compiled only where it is used. Calling its entry
    # point saves looking for a conversion of the arguments each time.
    signature = "void(f4[:, :, :], f4[:, :, :], f4[:, :, :])"
    return numba.njit(_multiply, cache=True, nogil=True).compile(signature)


def _multiply(a: Array, b: Array, out: Array) -> None:
    streams, rows, columns = out.shape
    depth = a.shape[2]
    if b.strides[2] != b.itemsize:
        packed = np.empty((streams, depth, columns), np.float32)
        for s in range(streams):
            for first in range(0, columns, LANES):
                for k in range(depth):
                    for c in range(np.uint64(first), np.uint64(min(first + LANES, columns))):
                        packed[s, k, c] = b[s, k, c]
        b = packed
    piece = depth if depth <= 4 * DEPTH else DEPTH
    for start in range(0, depth, piece):
        stop = min(start + piece, depth)
        for block in range(0, rows, 16 * TILE_ROWS):
            for s in range(streams):
                column = 0
                while column < columns:
                    left = columns - column
                    vectors = 4 if left > 3 * LANES else 2 if left > LANES else 1
                    for row in range(block, min(block + 16 * TILE_ROWS, rows), TILE_ROWS):
                        if vectors == 4:
                            _wide_tile(a, b, out, s, row, column, start, stop)
                        elif vectors == 2:
                            _half_tile(a, b, out, s, row, column, start, stop)
                        else:
                            _narrow_tile(a, b, out, s, row, column, start, stop)
                    column += LANES * vectors
