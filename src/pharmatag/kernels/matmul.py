"""Matrix multiplication that can be called from inside a kernel.

An LSTM step multiplies a few rows by the same weights thousands of times. BLAS repacks those
weights at each call, cannot be fused with the gates, and sums in an order that depends on the
row count. Here the weights are packed once and each row is summed in a fixed order, so a
sentence has bit-identical results in any batch.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numpy.typing import NDArray

from pharmatag.kernels.floats import emit_call, from_float32
from pharmatag.kernels.jit import inline, intrinsic, kernel

_CONFIGURED_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_CPU_FEATURES = (
    codegen.get_host_cpu_features() if _CONFIGURED_FEATURES is None else _CONFIGURED_FEATURES
)
HAS_BFLOAT16 = "+avx512bf16" in _CPU_FEATURES

# One tile of the product is accumulated in registers: rows of vectors of float32 lanes.
_TILE_ROW_COUNT = 4
_TILE_VECTOR_COUNT, _LANE_COUNT = (4, 16) if "+avx512f" in _CPU_FEATURES else (2, 8)
_PANEL_WIDTH = _TILE_VECTOR_COUNT * _LANE_COUNT
_AFFINE_BLOCK_ROW_COUNT = 32

FloatArray = NDArray[Any]  # float32, or bfloat16 stored as uint16
Float32Array = NDArray[np.float32]


def pack_weights(weight: FloatArray) -> FloatArray:
    """Return `weight` (..., outputs, inputs) as (..., panels, words, panel width), zero-padded.

    A word is 32 bits of the input axis: one float32 or two bfloat16 values. The last axis stores
    one word for each output in the panel.
    """
    *batch_shape, output_count, input_count = weight.shape
    padding = [(0, 0) for _ in batch_shape]
    padding += [(0, -output_count % _PANEL_WIDTH), (0, -input_count % (4 // weight.itemsize))]
    words = np.ascontiguousarray(np.pad(weight, padding)).view(np.uint32)
    panels = words.reshape(*batch_shape, -1, _PANEL_WIDTH, words.shape[-1]).swapaxes(-1, -2)
    buffer = np.empty(panels.size + 16, np.uint32)
    offset = -buffer.ctypes.data % 64 // 4  # align to a cache line: a split load is twice as slow
    packed_weights = buffer[offset : offset + panels.size].reshape(panels.shape)
    packed_weights[...] = panels
    return packed_weights.view(weight.dtype)


@inline
def allocate_operands(
    packed_weights: FloatArray, row_count: int
) -> tuple[FloatArray, Float32Array]:
    """Return zeroed `inputs` and `outputs` arrays, padded as `multiply_packed` requires."""
    panel_count, word_count, panel_element_count = packed_weights.shape
    input_width = word_count * panel_element_count // _PANEL_WIDTH
    inputs = np.zeros((row_count, input_width), packed_weights.dtype)
    return inputs, np.zeros((row_count, panel_count * _PANEL_WIDTH), np.float32)


@kernel
def multiply_packed(
    inputs: FloatArray, packed_weights: FloatArray, outputs: Float32Array, row_count: int
) -> None:
    """Compute `outputs[:row_count] = inputs[:row_count] @ weight.T`."""
    tiled_row_count = row_count - row_count % _TILE_ROW_COUNT
    for panel in range(len(packed_weights)):
        for row in range(0, tiled_row_count, _TILE_ROW_COUNT):
            _multiply_tile(inputs, packed_weights, outputs, row, panel)
        for row in range(tiled_row_count, row_count):
            _multiply_row(inputs, packed_weights, outputs, row, panel)


@kernel
def apply_affine(
    inputs: FloatArray, packed_weights: FloatArray, bias: Float32Array, outputs: FloatArray
) -> None:
    """Compute `outputs = inputs @ weight.T + bias`. `inputs` must have the weights' dtype."""
    block_inputs, products = allocate_operands(packed_weights, _AFFINE_BLOCK_ROW_COUNT)
    for start_row in range(0, len(inputs), _AFFINE_BLOCK_ROW_COUNT):
        row_count = min(_AFFINE_BLOCK_ROW_COUNT, len(inputs) - start_row)
        for row in range(row_count):
            for i in range(inputs.shape[1]):
                block_inputs[row, i] = inputs[start_row + row, i]
        multiply_packed(block_inputs, packed_weights, products, row_count)
        for row in range(row_count):
            for j in range(len(bias)):
                outputs[start_row + row, j] = from_float32(products[row, j] + bias[j], outputs)


def _make_tile_intrinsic(row_count: int) -> Callable[..., None]:
    """Return an intrinsic that computes `row_count` rows of one panel of `outputs`."""

    @intrinsic
    def multiply_tile(
        typing_context: Any, inputs: Any, packed_weights: Any, outputs: Any, row: Any, panel: Any
    ) -> Any:
        def generate_code(
            context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any
        ) -> None:
            arrays = [
                context.make_array(array_type)(context, builder, value)
                for array_type, value in zip(signature.args[:3], arguments[:3], strict=True)
            ]
            is_bfloat16 = packed_weights.dtype == types.uint16
            _emit_tile(builder, arrays, arguments[3], arguments[4], row_count, is_bfloat16)

        return types.void(inputs, packed_weights, outputs, types.intp, types.intp), generate_code

    return multiply_tile


_multiply_tile, _multiply_row = _make_tile_intrinsic(_TILE_ROW_COUNT), _make_tile_intrinsic(1)


def _emit_tile(
    builder: ir.IRBuilder,
    arrays: list[Any],
    start_row: ir.Value,
    panel: ir.Value,
    row_count: int,
    is_bfloat16: bool,
) -> None:
    """Emit the instructions that compute `row_count` rows of `panel`, from `start_row`."""
    inputs, packed_weights, outputs = arrays
    index_type, word_type = start_row.type, ir.FloatType()
    vector_type = ir.VectorType(word_type, _LANE_COUNT)
    broadcast_mask = ir.VectorType(ir.IntType(32), _LANE_COUNT)(None)

    def emit_address(array: Any, row: ir.Value, word_index: ir.Value, value_type: ir.Type) -> Any:
        """Return a `value_type` pointer to the 32-bit word at `word_index` in `array[row]`."""
        stride = builder.extract_value(array.strides, 0)
        offset = builder.add(builder.mul(row, stride), builder.mul(word_index, index_type(4)))
        return cgutils.pointer_add(builder, array.data, offset, value_type.as_pointer())

    rows = [builder.add(start_row, index_type(row)) for row in range(row_count)]
    columns = [index_type(index * _LANE_COUNT) for index in range(_TILE_VECTOR_COUNT)]
    accumulators = [
        [cgutils.alloca_once_value(builder, vector_type(None)) for _ in columns] for _ in rows
    ]

    with cgutils.for_range(builder, builder.extract_value(packed_weights.shape, 1)) as loop:
        word_offset = builder.mul(loop.index, index_type(_PANEL_WIDTH))
        addresses = [
            emit_address(packed_weights, panel, builder.add(word_offset, column), vector_type)
            for column in columns
        ]
        weights = [builder.load(address, align=4) for address in addresses]
        for row, row_accumulators in zip(rows, accumulators, strict=True):
            value = builder.load(emit_address(inputs, row, loop.index, word_type), align=2)
            value = builder.insert_element(vector_type(None), value, index_type(0))
            broadcast = builder.shuffle_vector(value, value, broadcast_mask)
            for weight, accumulator in zip(weights, row_accumulators, strict=True):
                total = builder.load(accumulator)
                total = _emit_multiply_add(builder, total, broadcast, weight, is_bfloat16)
                builder.store(total, accumulator)

    column_offset = builder.mul(panel, index_type(_PANEL_WIDTH))
    for row, row_accumulators in zip(rows, accumulators, strict=True):
        for column, accumulator in zip(columns, row_accumulators, strict=True):
            address = emit_address(outputs, row, builder.add(column_offset, column), vector_type)
            builder.store(builder.load(accumulator), address, align=4)


def _emit_multiply_add(
    builder: ir.IRBuilder, total: ir.Value, left: ir.Value, right: ir.Value, is_bfloat16: bool
) -> ir.Value:
    """Emit `total + left * right` per lane. A bfloat16 lane adds the products of two pairs."""
    if not is_bfloat16:
        return emit_call(builder, f"llvm.fmuladd.v{_LANE_COUNT}f32", total.type, left, right, total)
    bfloat16_vector_type = ir.VectorType(_BFloat16Type(), 2 * _LANE_COUNT)
    factors = [builder.bitcast(value, bfloat16_vector_type) for value in (left, right)]
    return emit_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", total.type, total, *factors)


class _BFloat16Type(ir.Type):
    """LLVM's `bfloat` type, which llvmlite does not define."""

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat16Type)
