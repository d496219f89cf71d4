"""Vectorizable scalar functions. NumPy has no bfloat16 type, so bfloat16 is stored as uint16."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from pharmatag.kernels.jit import inline, intrinsic

HALF, ONE = np.float32(0.5), np.float32(1)

# Lambert's continued fraction for tanh, truncated to eleven terms, as polynomials in x squared.
_NUMERATOR = tuple(map(np.float32, (1, 2145, 675675, 64324260, 1964187225, 13749310575)))
_DENOMINATOR = tuple(map(np.float32, (66, 45045, 7567560, 413513100, 6547290750, 13749310575)))
_SATURATION_LIMIT = np.float32(7)


@inline
def tanh(x: Any) -> Any:
    """Return tanh(x) to within 2e-6. A call to the C library would prevent loop vectorization."""
    x = _SATURATION_LIMIT if x > _SATURATION_LIMIT else x
    x = -_SATURATION_LIMIT if x < -_SATURATION_LIMIT else x
    square = x * x
    return x * _evaluate_quintic(_NUMERATOR, square) / _evaluate_quintic(_DENOMINATOR, square)


@inline
def _evaluate_quintic(coefficients: Any, x: Any) -> Any:
    """Evaluate a polynomial at `x` by Horner's method. `coefficients` start at degree five."""
    c5, c4, c3, c2, c1, c0 = coefficients
    return ((((c5 * x + c4) * x + c3) * x + c2) * x + c1) * x + c0


@intrinsic
def to_float32(typing_context: Any, element: Any) -> Any:
    """Convert `element` of a float32 or bfloat16 array to float32."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        if element == types.float32:
            return arguments[0]
        uint32 = context.get_value_type(types.uint32)
        bits = builder.shl(builder.zext(arguments[0], uint32), uint32(16))
        return builder.bitcast(bits, context.get_value_type(types.float32))

    return types.float32(element), generate_code


@intrinsic
def from_float32(typing_context: Any, value: Any, array: Any) -> Any:
    """Convert the float32 `value` to the element type of `array`, rounding to nearest."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        if array.dtype == types.float32:
            return arguments[0]
        uint32 = context.get_value_type(types.uint32)
        bits = builder.add(builder.bitcast(arguments[0], uint32), uint32(0x8000))
        return builder.trunc(builder.lshr(bits, uint32(16)), context.get_value_type(types.uint16))

    return array.dtype(types.float32, array), generate_code


@intrinsic
def prefetch_cache_line(typing_context: Any, array: Any, byte_offset: Any) -> Any:
    """Prefetch the cache line at `byte_offset` in `array` into the level 2 cache."""

    def generate_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        base_address = context.make_array(array)(context, builder, arguments[0]).data
        address = cgutils.pointer_add(builder, base_address, arguments[1], cgutils.voidptr_t)
        is_write, locality, is_data = map(cgutils.int32_t, (0, 2, 1))
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, is_write, locality, is_data)

    return types.void(array, types.intp), generate_code


def emit_call(
    builder: ir.IRBuilder, function_name: str, return_type: ir.Type, *arguments: ir.Value
) -> ir.Value:
    """Emit a call to the LLVM intrinsic `function_name`, and return its result."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, function_name)
    return builder.call(function, arguments)
