"""Ragged arrays: concatenated segments, where segment i is rows `offsets[i]:offsets[i + 1]`."""

import numpy as np
from numpy.typing import NDArray

from pharmatag.kernels.floats import to_float32
from pharmatag.kernels.jit import kernel
from pharmatag.kernels.matmul import FloatArray

Indices = NDArray[np.int64]
Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]


def gather_segments(offsets: Indices, segment_indices: Indices) -> tuple[Indices, Indices]:
    """Return the concatenated row indices of the selected segments, and their new offsets."""
    return gather_ranges(offsets[segment_indices], offsets[segment_indices + 1])


def gather_ranges(starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
    """Return the concatenation of `range(starts[i], ends[i])`, and the offsets of each range."""
    offsets = np.append(0, (ends - starts).cumsum())
    shifts = np.repeat(starts - offsets[:-1], ends - starts)
    return np.arange(offsets[-1]) + shifts, offsets


@kernel
def sum_segments(values: FloatArray, weights: Float32Array, offsets: Indices) -> Float32Array:
    """Return each segment's weighted sum. (rows, width), (rows,) -> (segments, width)"""
    sums = np.zeros((len(offsets) - 1, values.shape[1]), np.float32)
    for segment in range(len(sums)):
        for row in range(offsets[segment], offsets[segment + 1]):
            for column in range(values.shape[1]):
                sums[segment, column] += weights[row] * to_float32(values[row, column])
    return sums


@kernel
def compute_segment_maxima(values: Float32Array, offsets: Indices) -> Float32Array:
    """Return each segment's maximum. (rows, width) -> (segments, width)"""
    maxima = np.full((len(offsets) - 1, values.shape[1]), -np.inf, np.float32)
    for segment in range(len(maxima)):
        for row in range(offsets[segment], offsets[segment + 1]):
            for column in range(values.shape[1]):
                value, maximum = values[row, column], maxima[segment, column]
                maxima[segment, column] = value if value > maximum else maximum
    return maxima


@kernel
def compute_segment_log_softmax(scores: Float32Array, offsets: Indices) -> Float32Array:
    """Return the log-softmax of `scores` within each segment. (rows,) -> (rows,)"""
    result = np.empty_like(scores)
    for segment in range(len(offsets) - 1):
        rows = range(offsets[segment], offsets[segment + 1])
        maximum, total = np.float32(-np.inf), np.float32(0)
        for row in rows:
            maximum = max(maximum, scores[row])
        for row in rows:
            total += np.exp(scores[row] - maximum)
        log_total = np.log(total)
        for row in rows:
            result[row] = scores[row] - maximum - log_total
    return result
