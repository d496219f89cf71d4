"""A fused update step for Adam and NAdam."""

from typing import Any, NamedTuple

import numpy as np

from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.matmul import Float32Array

BETA_1, BETA_2 = 0.9, 0.999
_FIRST_MOMENT_RATE, _SECOND_MOMENT_RATE = np.float32(1 - BETA_1), np.float32(1 - BETA_2)
_EPSILON = np.float32(1e-8)
# This is negligible beside `_EPSILON`. It prevents the moments of weights with zero gradients
# from decaying to subnormal values, on which arithmetic is slow.
_GRADIENT_OFFSET = np.float32(1e-15)


class AdamCoefficients(NamedTuple):
    """The scale factors of one step, which include the learning rate and the bias corrections."""

    clip_scale: np.float32
    gradient_scale: np.float32
    first_moment_scale: np.float32
    second_moment_scale: np.float32


def compute_update(
    weight: Any,
    gradient: Any,
    first_moment: Any,
    second_moment: Any,
    coefficients: AdamCoefficients,
) -> tuple[Any, Any, Any]:
    """Return the updated weight and moments. The arguments are scalars or GPU tensors."""
    gradient = gradient * coefficients.clip_scale + _GRADIENT_OFFSET
    first_moment = first_moment + (gradient - first_moment) * _FIRST_MOMENT_RATE
    second_moment = second_moment + (gradient * gradient - second_moment) * _SECOND_MOMENT_RATE
    denominator = (second_moment * coefficients.second_moment_scale) ** np.float32(0.5) + _EPSILON
    numerator = (
        gradient * coefficients.gradient_scale + first_moment * coefficients.first_moment_scale
    )
    return weight - numerator / denominator, first_moment, second_moment


_compute_scalar_update = inline(compute_update)


@kernel
def update_weights(
    weights: Float32Array,
    gradients: Float32Array,
    first_moments: Float32Array,
    second_moments: Float32Array,
    coefficients: AdamCoefficients,
) -> None:
    """Update `weights`, `first_moments` and `second_moments` in place, in one pass."""
    for i in range(len(weights)):
        weights[i], first_moments[i], second_moments[i] = _compute_scalar_update(
            weights[i], gradients[i], first_moments[i], second_moments[i], coefficients
        )
