"""The innermost loops of a matrix product, as AVX-512 vectors.

Numba does not keep a tile of sums in registers by itself. A factor is either a float32, or an int32
that holds two bfloat16 numbers from consecutive steps of the sum.

Numba's cache notices changes only to a kernel's own file. After editing this one, delete the
__pycache__ folder beside it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from cosgnn.jit import call_llvm

LANES = 16
TILE_ROWS = 6
"""Six rows of four vectors take 24 of the 32 registers."""

_INDEX, _WORD = ir.IntType(64), ir.IntType(32)
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_WORD, LANES)


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat)

    def __hash__(self) -> int:
        return hash(_BFloat)


class _Code:
    """Emits vector instructions on two-dimensional arrays of 32-bit elements."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder, self.call = builder, partial(call_llvm, builder)
        self.arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, numba.types.Array)
            else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def size(self, array: Any, axis: int) -> Any:
        return self.builder.extract_value(array.shape, axis)

    def plus(self, index: Any, number: int) -> Any:
        return self.builder.add(index, _INDEX(number))

    def address(self, array: Any, row: Any, column: Any, kind: Any = _FLOATS) -> Any:
        builder = self.builder
        at = builder.bitcast(array.data, ir.IntType(8).as_pointer())
        strides = cgutils.unpack_tuple(builder, array.strides)
        for steps, stride in zip((row, column), strides, strict=True):
            at = builder.gep(at, [builder.mul(steps, stride)])
        return builder.bitcast(at, kind.as_pointer())

    def spread(self, scalar: Any) -> Any:
        lanes = ir.VectorType(scalar.type, LANES)(ir.Undefined)
        lanes = self.builder.insert_element(lanes, scalar, _INDEX(0))
        return self.builder.shuffle_vector(lanes, lanes, _WORDS(None))

    def mask(self, column: Any, columns: Any) -> Any:
        """The lanes from `column` on that lie before `columns`."""
        left = self.builder.trunc(self.builder.sub(columns, column), _WORD)
        return self.builder.icmp_signed("<", _WORDS(list(range(LANES))), self.spread(left))

    def load(self, array: Any, row: Any, column: Any, mask: Any) -> Any:
        at = self.address(array, row, column)
        if mask is None:
            return self.builder.load(at, align=4)
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return self.call(name, _FLOATS, at, _WORD(4), mask, _FLOATS(None))

    def store(self, value: Any, array: Any, row: Any, column: Any, mask: Any) -> None:
        value, at = self.builder.bitcast(value, _FLOATS), self.address(array, row, column)
        if mask is None:
            self.builder.store(value, at, align=4)
        else:
            self.call(f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), value, at, _WORD(4), mask)

    def multiply_add(self, left: Any, right: Any, total: Any, paired: bool) -> Any:
        if not paired:
            return self.call(f"llvm.fma.v{LANES}f32", _FLOATS, left, right, total)
        pairs = ir.VectorType(_BFloat(), 2 * LANES)
        left, right = (self.builder.bitcast(factor, pairs) for factor in (left, right))
        return self.call("llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, total, left, right)

    def rounded(self, *vectors: Any) -> Any:
        """Two vectors' numbers as bfloat16, the first's before the second's."""
        pairs = ir.VectorType(_BFloat(), 2 * LANES)
        return self.call("llvm.x86.avx512bf16.cvtne2ps2bf16.512", pairs, *reversed(vectors))


def _tile(vectors: int) -> Callable:
    """Build the routine for one tile of out = a @ b, whose last vector may be cut short."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        paired = signature.args[0].dtype == numba.int32
        a, b, out, first_row, first_column, accumulate = code.arguments
        # Rows past the end repeat the last one, and store the same values again.
        last_row = code.plus(code.size(out, 0), -1)
        rows = [code.plus(first_row, r) for r in range(TILE_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", r, last_row), r, last_row) for r in rows]
        columns = [code.plus(first_column, LANES * v) for v in range(vectors)]
        masks = dict.fromkeys(columns) | {columns[-1]: code.mask(columns[-1], code.size(out, 1))}
        sums = {
            (row, column): cgutils.alloca_once_value(builder, _FLOATS(None))
            for row in rows
            for column in columns
        }
        with builder.if_then(accumulate):
            for (row, column), total in sums.items():
                builder.store(code.load(out, row, column, masks[column]), total)
        with cgutils.for_range(builder, code.size(a, 1)) as loop:
            right = {column: code.load(b, loop.index, column, masks[column]) for column in columns}
            for row in rows:
                left = code.spread(builder.load(code.address(a, row, loop.index, ir.FloatType())))
                for column in columns:
                    total = sums[row, column]
                    added = code.multiply_add(left, right[column], builder.load(total), paired)
                    builder.store(added, total)
        for (row, column), total in sums.items():
            code.store(builder.load(total), out, row, column, masks[column])

    @intrinsic
    def tile(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any, accumulate: Any) -> tuple:
        return numba.void(a, b, out, numba.int64, numba.int64, numba.boolean), generate

    return tile


wide_tile, half_tile, narrow_tile = _tile(4), _tile(2), _tile(1)


@intrinsic
def pair_columns(_: Any, source: Any, target: Any) -> tuple:
    """target[i, k] = (source[i, 2k], source[i, 2k + 1]). Both have contiguous rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        source, target = code.arguments
        with (
            cgutils.for_range(builder, code.size(source, 0)) as row,
            cgutils.for_range_slice(builder, _INDEX(0), code.size(target, 1), _INDEX(LANES)) as (
                k,
                _,
            ),
        ):
            columns = [code.plus(builder.add(k, k), shift) for shift in (0, LANES)]
            halves = (
                code.load(source, row.index, column, code.mask(column, code.size(source, 1)))
                for column in columns
            )
            mask = code.mask(k, code.size(target, 1))
            code.store(code.rounded(*halves), target, row.index, k, mask)

    return numba.void(source, target), generate


@intrinsic
def pair_rows(_: Any, source: Any, target: Any) -> tuple:
    """target[k, j] = (source[2k, j], source[2k + 1, j]). Both have contiguous rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        source, target = code.arguments
        columns, order = code.size(source, 1), [n for k in range(LANES) for n in (k, LANES + k)]
        with (
            cgutils.for_range(builder, code.size(target, 0)) as pair,
            cgutils.for_range_slice(builder, _INDEX(0), columns, _INDEX(LANES)) as (j, _),
        ):
            first, mask = builder.add(pair.index, pair.index), code.mask(j, columns)
            second = code.plus(first, 1)
            exists = builder.icmp_signed("<", second, code.size(source, 0))
            both = code.rounded(
                code.load(source, first, j, mask),
                code.load(source, second, j, builder.and_(mask, code.spread(exists))),
            )
            both = builder.bitcast(both, ir.VectorType(ir.IntType(16), 2 * LANES))
            zipped = builder.shuffle_vector(both, both, ir.VectorType(_WORD, 2 * LANES)(order))
            code.store(zipped, target, pair.index, j, mask)

    return numba.void(source, target), generate
