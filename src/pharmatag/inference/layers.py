"""The NumPy counterparts of the basic layers in `pharmatag.layers`.

No result depends on the other rows or sequences of its batch. NumPy has no bfloat16, so BFLOAT16
arrays store its bit patterns.
"""

from typing import NamedTuple

import numpy as np

from pharmatag.artifacts.model import Weights
from pharmatag.config.model import Precision
from pharmatag.kernels.lstm import argsort_by_length, run_forward
from pharmatag.kernels.matmul import HAS_BFLOAT16, FloatArray, apply_affine, pack_weights
from pharmatag.kernels.ragged import Float32Array, Indices, compute_segment_log_softmax

FLOAT32, BFLOAT16 = np.dtype(np.float32), np.dtype(np.uint16)


class Parameters(NamedTuple):
    """The weights whose names start with `prefix`, and the dtype of their matrix products."""

    weights: Weights
    dtype: np.dtype
    prefix: str = ""

    def select_module(self, name: str) -> Parameters:
        return self._replace(prefix=f"{self.prefix}{name}.")

    def get_array(self, name: str) -> Float32Array:
        return self.weights[self.prefix + name]


def resolve_dtype(precision: Precision) -> np.dtype:
    """Return BFLOAT16 if `precision` is `auto` and the processor supports it, else FLOAT32."""
    return BFLOAT16 if precision == "auto" and HAS_BFLOAT16 else FLOAT32


def convert_dtype(array: FloatArray, dtype: np.dtype) -> FloatArray:
    """Return a C-contiguous `array` in `dtype`. Ties round to even, as in torch."""
    if array.dtype == BFLOAT16 and dtype == FLOAT32:
        array = (array.astype(np.uint32) << 16).view(np.float32)
    elif array.dtype == FLOAT32 and dtype == BFLOAT16:
        bits = array.view(np.uint32)
        array = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.ascontiguousarray(array, dtype)


class Dense:
    """y = W x + b"""

    def __init__(self, parameters: Parameters, name: str) -> None:
        self._dtype = parameters.dtype
        weight = convert_dtype(parameters.get_array(f"{name}.weight"), self._dtype)
        self._packed_weight, self._bias = pack_weights(weight), parameters.get_array(f"{name}.bias")

    def __call__(self, inputs: FloatArray, output_dtype: np.dtype = FLOAT32) -> FloatArray:
        """(rows, input_width) -> (rows, output_width)"""
        outputs = np.empty((len(inputs), len(self._bias)), output_dtype)
        apply_affine(convert_dtype(inputs, self._dtype), self._packed_weight, self._bias, outputs)
        return outputs


class BiLSTM:
    """MGADE equations 1-3, with the input projection as a separate step that can be cached."""

    def __init__(self, parameters: Parameters) -> None:
        weight = parameters.get_array("weight")
        self.dtype, self.width = parameters.dtype, weight.shape[2]
        self._projection = Dense(parameters, "projection")
        self._packed_weight = pack_weights(convert_dtype(weight, self.dtype))

    def project_inputs(self, inputs: FloatArray) -> FloatArray:
        """(rows, input_width) -> (rows, 8 * width)"""
        return self._projection(inputs, self.dtype)

    def __call__(self, projections: FloatArray, rows: Indices, offsets: Indices) -> FloatArray:
        """Run over the sequences of `projections[rows]`. -> (positions, 2 * width)"""
        states = np.empty((len(rows), 2, self.width), self.dtype)
        empty_buffer = np.empty((0, 0, 0), self.dtype)  # disables the outputs for backpropagation
        run_forward(
            projections.reshape(-1, 2, 4 * self.width),
            rows,
            offsets,
            argsort_by_length(offsets),
            self._packed_weight,
            states,
            empty_buffer,
            empty_buffer.astype(np.float32),
            empty_buffer,
        )
        return states.reshape(len(rows), -1)


def gather_last_states(states: FloatArray, offsets: Indices) -> FloatArray:
    """Return each direction's final state. (positions, 2 * width) -> (sequences, 2 * width)"""
    width = states.shape[1] // 2
    return np.hstack([states[offsets[1:] - 1, :width], states[offsets[:-1], width:]])


def compute_row_log_softmax(scores: Float32Array) -> Float32Array:
    """(rows, width) -> (rows, width)"""
    offsets = np.arange(len(scores) + 1) * scores.shape[1]
    return compute_segment_log_softmax(scores.ravel(), offsets).reshape(scores.shape)
