"""What the kernels need from the machine and Numba does not offer: bit counts and wide words.

A `Wide` is 512 bits in registers, as 8 words or 8 doubles. LLVM splits it into whatever vectors the
processor has.

Numba's cache notices changes only to a kernel's own file. After editing this one, delete the
__pycache__ folder beside it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from cosgnn.jit import call_llvm

WIDE_WORDS = 8
WIDE_BITS = 64 * WIDE_WORDS

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, WIDE_WORDS)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDE_WORDS)


class _WideType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Wide")


@register_model(_WideType)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_WIDE = _WideType()


def _data(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, arguments[0]).data


def _wide_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = builder.bitcast(_data(context, builder, signature, arguments), _VECTOR.as_pointer())
    return builder.gep(data, [arguments[1]])


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """The number of ones in a 64-bit word."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest one in a word that is not zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), build


@intrinsic
def is_set(_: Any, flag: Any) -> Any:
    """Whether flag[0] is non-zero, read afresh each time because another thread sets it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load_atomic(_data(context, builder, signature, arguments), "monotonic", 1)
        return cgutils.is_not_null(builder, value)

    return types.boolean(flag), build


@intrinsic
def load_wide(_: Any, words: Any, index: Any) -> Any:
    """words[8 * index : 8 * index + 8]."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_wide_address(context, builder, signature, arguments), align=8)

    return _WIDE(words, types.int64), build


@intrinsic
def store_wide(_: Any, words: Any, index: Any, wide: Any) -> Any:
    """words[8 * index : 8 * index + 8] = wide."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _wide_address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.void(words, types.int64, _WIDE), build


@intrinsic
def empty_wide(_: Any) -> Any:
    return _WIDE(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def either(_: Any, one: Any, other: Any) -> Any:
    return _WIDE(_WIDE, _WIDE), lambda context, builder, signature, pair: builder.or_(*pair)


@intrinsic
def both(_: Any, one: Any, other: Any) -> Any:
    return _WIDE(_WIDE, _WIDE), lambda context, builder, signature, pair: builder.and_(*pair)


@intrinsic
def count_wide(_: Any, wide: Any) -> Any:
    """The number of ones in a wide word."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counts = call_llvm(builder, f"llvm.ctpop.v{WIDE_WORDS}i64", _VECTOR, arguments[0])
        return call_llvm(builder, f"llvm.vector.reduce.add.v{WIDE_WORDS}i64", _WORD, counts)

    return types.int64(_WIDE), build


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """A wide word with this double in each place."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubles = ir.Constant(_DOUBLES, None)
        for place in range(WIDE_WORDS):
            doubles = builder.insert_element(doubles, arguments[0], _WORD(place))
        return builder.bitcast(doubles, _VECTOR)

    return _WIDE(types.float64), build


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, for wide words that hold doubles."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c = (builder.bitcast(argument, _DOUBLES) for argument in arguments)
        return builder.bitcast(builder.fadd(builder.fmul(a, b), c), _VECTOR)

    return _WIDE(_WIDE, _WIDE, _WIDE), build
