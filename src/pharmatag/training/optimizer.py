"""Adam and NAdam (Dozat 2016) with gradient clipping, over one flat vector of weights."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from pharmatag.errors import PharmatagError
from pharmatag.kernels.adam import BETA_1, BETA_2, AdamCoefficients, compute_update, update_weights

_MAX_MOMENTUM_FACTORS = 2000  # the product of more factors underflows


class FlatAdam:
    """Makes `parameters` views of `weights`, so that the state is two tensors to copy or save."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        *,
        nesterov: bool,
        max_gradient_norm: float,
        rate_scales: Mapping[nn.Parameter, float] | None = None,
    ) -> None:
        self.parameters = [p for p in parameters if p.requires_grad]
        self._rate_scales = [np.float32((rate_scales or {}).get(p, 1)) for p in self.parameters]
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        views = self.weights.split([p.numel() for p in self.parameters])
        for parameter, view in zip(self.parameters, views, strict=True):
            parameter.data = view.view_as(parameter)
        self.moments = self.weights.new_zeros(2, len(self.weights))
        self.step_count = 0
        self._nesterov = nesterov
        self._max_gradient_norm = max_gradient_norm

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """Backpropagate `loss` and update the weights. Raise PharmatagError on divergence."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradients = tuple(gradient.flatten() for gradient in gradients)
        norm = sum(float(gradient @ gradient) for gradient in gradients) ** 0.5
        self.step_count += 1
        if not np.isfinite(norm):
            raise PharmatagError(
                f"the gradient norm is {norm} at step {self.step_count}: "
                f"lower learning_rate (currently {learning_rate:g})"
            )
        clip_factor = np.float32(min(1, self._max_gradient_norm / (norm + 1e-6)))
        gradient_rate, mean_rate, square_correction = self._compute_rates(learning_rate)
        apply_update = _apply_kernel_update if self.weights.is_cpu else apply_torch_update
        end = 0
        for gradient, scale in zip(gradients, self._rate_scales, strict=True):
            rows = slice(end, end := end + len(gradient))
            coefficients = AdamCoefficients(
                clip_factor, scale * gradient_rate, scale * mean_rate, square_correction
            )
            apply_update(self.weights[rows], gradient, self.moments[:, rows], coefficients)

    def _compute_rates(self, learning_rate: float) -> Iterable[np.float32]:
        """Return the bias-corrected factors of the gradient and of its two moments."""
        t = self.step_count
        gradient_factor, mean_factor = 0.0, 1 / (1 - BETA_1**t)
        if self._nesterov:
            product = _compute_momentum(np.arange(1, min(t, _MAX_MOMENTUM_FACTORS) + 1)).prod()
            gradient_factor = (1 - _compute_momentum(t)) / (1 - product)
            mean_factor = _compute_momentum(t + 1) / (1 - product * _compute_momentum(t + 1))
        rates = learning_rate * gradient_factor, learning_rate * mean_factor, 1 / (1 - BETA_2**t)
        return map(np.float32, rates)


def apply_torch_update(
    weights: Tensor, gradient: Tensor, moments: Tensor, coefficients: AdamCoefficients
) -> None:
    """Update `weights` and `moments` in place with torch operations, as a GPU requires."""
    weights[:], moments[0], moments[1] = compute_update(
        weights, gradient, moments[0], moments[1], coefficients
    )


def _apply_kernel_update(
    weights: Tensor, gradient: Tensor, moments: Tensor, coefficients: AdamCoefficients
) -> None:
    exp_avg, exp_avg_sq = moments.numpy()
    update_weights(weights.numpy(), gradient.numpy(), exp_avg, exp_avg_sq, coefficients)


def _compute_momentum(t: np.ndarray | int) -> np.ndarray:
    """Return Dozat's momentum schedule at step `t`."""
    return BETA_1 * (1 - 0.5 * np.power(0.96, 0.004 * t))
