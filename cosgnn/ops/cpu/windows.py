"""Matrices for kernels to work on, which cost no allocation and no reference counting.

Numba's own slices would do, but take several times as long to compile.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_INDEX = ir.IntType(64)


def _matrix(context: Any, builder: Any, kind: Any, data: Any, shape: list, strides: list) -> Any:
    matrix = context.make_array(kind)(context, builder)
    populate_array(matrix, builder.bitcast(data, matrix.data.type), shape, strides, 4, None)
    return matrix._getvalue()


@intrinsic
def window(_: Any, stack: Any, s: Any, row: Any, rows: Any, column: Any, columns: Any) -> tuple:
    """stack[s, row : row + rows, column : column + columns], of 32-bit elements."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(stack)(context, builder, arguments[0])
        strides, shape = (cgutils.unpack_tuple(builder, t) for t in (array.strides, array.shape))
        s, row, rows, column, columns = arguments[1:]
        data, sizes = builder.bitcast(array.data, ir.IntType(8).as_pointer()), []
        for steps, stride in zip((s, row, column), strides, strict=True):
            data = builder.gep(data, [builder.mul(steps, stride)])
        for first, wanted, size in ((row, rows, shape[1]), (column, columns, shape[2])):
            left = builder.sub(size, first)
            sizes.append(builder.select(builder.icmp_signed("<", wanted, left), wanted, left))
        return _matrix(context, builder, signature.return_type, data, sizes, strides[1:])

    return stack.dtype[:, :](stack, *[numba.int64] * 5), generate


def scratch(dtype: Any, max_rows: int, max_columns: int) -> Callable:
    """Build a function from rows and columns to an aligned matrix on its caller's stack."""

    def generate(context: Any, builder: Any, signature: Any, shape: Any) -> Any:
        # The spare cache line keeps the rows from falling on the same few sets of the cache.
        width = max_columns + 16
        data = cgutils.alloca_once(builder, ir.IntType(32), size=max_rows * width)
        data.align = 64
        return _matrix(context, builder, dtype[:, :], data, shape, [_INDEX(4 * width), _INDEX(4)])

    @intrinsic
    def matrix(_: Any, rows: Any, columns: Any) -> tuple:
        return dtype[:, :](numba.int64, numba.int64), generate

    return matrix


@intrinsic
def transposed(_: Any, matrix: Any) -> tuple:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        shape, strides = (cgutils.unpack_tuple(builder, t) for t in (array.shape, array.strides))
        return _matrix(context, builder, matrix, array.data, shape[::-1], strides[::-1])

    return matrix(matrix), generate
