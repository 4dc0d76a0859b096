"""A SIMD register as a Numba type.

LLVM vectorises only an innermost loop, so it cannot keep a tile of sums in registers. With this type a kernel says so
itself. Arithmetic works as on a float32, which lets one formula serve both.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = binding.get_host_cpu_features()
SIMD_WIDTH = 16 if _FEATURES.get("avx512f") else 8 if _FEATURES.get("avx") else 4

Simd = Any
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, SIMD_WIDTH)
_OF_ONE = (operator.neg, abs, np.sqrt)
_IN_ORDER = ("contract",)  # multiplications may fuse with additions, but no sum is reordered


class _SimdType(types.Type):
    def __init__(self) -> None:
        super().__init__("simd")


@register_model(_SimdType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_SIMD = _SimdType()


def _shuffled(builder: Any, first: Any, second: Any, places: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(places)), list(places)))


def _widened(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _SIMD:
        return value
    one = builder.insert_element(_VECTOR(None), context.cast(builder, value, kind, types.float32), _INT(0))
    return _shuffled(builder, one, one, [0] * SIMD_WIDTH)


def _address(context: Any, builder: Any, signature: Any, args: Any, of: Any = _VECTOR) -> Any:
    """Of `array[row, column]`, which are the first three arguments."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    place = [context.cast(builder, args[n], signature.args[n], types.intp) for n in (1, 2)]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, signature.args[0], array, place), of.as_pointer())


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{SIMD_WIDTH}f32"), values)


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    return _SIMD(value), lambda context, builder, _, args: _widened(context, builder, value, args[0])


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    return _SIMD(array, row, column), lambda *site: site[1].load(_address(*site), align=4)


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(array, row, column, value), emit


@intrinsic
def store_sums(_: Any, array: Any, row: Any, column: Any, four: Any) -> Any:
    """Write the sum of each of four vectors, side by side. All four are added up in the same order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def fold(first: Any, second: Any) -> Any:
            even, odd = (_shuffled(builder, first, second, range(start, 2 * SIMD_WIDTH, 2)) for start in (0, 1))
            return builder.fadd(even, odd, flags=_IN_ORDER)

        a, b, c, d = cgutils.unpack_tuple(builder, args[3])
        sums = fold(fold(a, b), fold(c, d))
        for _ in range(SIMD_WIDTH.bit_length() - 3):
            sums = fold(sums, sums)
        sums = _shuffled(builder, sums, sums, range(4))
        builder.store(sums, _address(context, builder, signature, args, sums.type), align=4)

    return types.void(array, row, column, four), emit


@intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Start to bring an element into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, row, column), emit


def signed(weight: Any, value: Any) -> Any:
    """`weight` with the sign of `value`, and 0 where that is 0."""


@overload(signed, jit_options={"forceinline": True})
def _signed_scalar(weight, value):  # type: ignore[no-untyped-def]
    if value != _SIMD:
        return lambda weight, value: weight if value > 0 else -weight if value < 0 else np.float32(0)
    return None


def _signed_simd(builder: Any, weight: Any, value: Any) -> Any:
    zero = _VECTOR(None)
    below = builder.select(builder.fcmp_ordered("<", value, zero), builder.fneg(weight), zero)
    return builder.select(builder.fcmp_ordered(">", value, zero), weight, below)


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Give `function` a meaning where an argument is a vector. A number beside one fills a whole register."""

    @intrinsic
    def apply(_: Any, kinds: Any) -> Any:
        def widen_and_emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            pairs = zip(kinds, cgutils.unpack_tuple(builder, args[0]), strict=True)
            return emit(builder, *(_widened(context, builder, *pair) for pair in pairs))

        return _SIMD(kinds), widen_and_emit

    def of_one(value):  # type: ignore[no-untyped-def]
        return (lambda value: apply((value,))) if value == _SIMD else None

    def of_two(first, second):  # type: ignore[no-untyped-def]
        return (lambda first, second: apply((first, second))) if _SIMD in (first, second) else None

    overload(function, jit_options={"forceinline": True})(of_one if function in _OF_ONE else of_two)


_define(operator.add, lambda builder, *pair: builder.fadd(*pair, flags=_IN_ORDER))
_define(operator.sub, lambda builder, *pair: builder.fsub(*pair, flags=_IN_ORDER))
_define(operator.mul, lambda builder, *pair: builder.fmul(*pair, flags=_IN_ORDER))
_define(operator.truediv, lambda builder, *pair: builder.fdiv(*pair, flags=_IN_ORDER))
_define(operator.neg, lambda builder, value: builder.fneg(value))
_define(abs, lambda builder, value: _call(builder, "fabs", value))
_define(np.sqrt, lambda builder, value: _call(builder, "sqrt", value))
_define(signed, _signed_simd)
