"""Eight float32 lanes as one Numba value.

Numba's own vectoriser cannot keep a block of accumulators in registers across two loops, which is what
a fast FIR needs. These are generic LLVM vectors, so they compile for any processor. Nothing checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Callable[[Any], Any] = extending.intrinsic  # its own annotation keeps the context argument
LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    """The Numba type."""


_lanes = _Lanes("float32x8")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _is_flat_float32(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, LANES), order))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """array.flat[index : index + 8]"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=_VECTOR)

    return (_lanes(array, types.intp), generate) if _is_flat_float32(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """array.flat[index : index + 8] = value"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.none(array, types.intp, _lanes), generate) if _is_flat_float32(array) else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch the cache line of array.flat[index]. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[_INDEX] * 3])
        for_reading, into_every_level, of_data = map(_INDEX, (0, 3, 1))
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, into_every_level, of_data])

    return types.none(array, types.intp), generate


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """One value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = builder.insert_element(ir.Constant(_VECTOR, None), args[0], _INDEX(0))
        return _shuffle(builder, single, single, [0] * LANES)

    return _lanes(types.float32), generate


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, total: Any) -> Any:
    """first * second + total"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v8f32"), args)

    return _lanes(_lanes, _lanes, _lanes), generate


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, args: builder.fadd(*args)


@intrinsic
def totals(_: Any, vectors: Any) -> Any:
    """Lane k holds the sum of the lanes of the k-th of a tuple of eight vectors."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        level = cgutils.unpack_tuple(builder, args[0])
        neighbours = ([0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15])
        halves = ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15])
        for orders in (neighbours, neighbours, halves):
            pairs = zip(level[::2], level[1::2], strict=True)
            level = [builder.fadd(*(_shuffle(builder, a, b, order) for order in orders)) for a, b in pairs]
        return level[0]

    return _lanes(types.UniTuple(_lanes, LANES)), generate


@intrinsic
def first_pair(_: Any, vector: Any) -> Any:
    """Lanes 0 and 1, and the other lanes moved down into their place with zeros behind."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = [builder.extract_element(args[0], _INDEX(lane)) for lane in (0, 1)]
        rest = _shuffle(builder, args[0], ir.Constant(_VECTOR, None), list(range(2, LANES + 2)))
        return context.make_tuple(builder, signature.return_type, [*pair, rest])

    return types.Tuple((types.float32, types.float32, _lanes))(_lanes), generate
