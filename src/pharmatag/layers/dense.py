"""The linear layer."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pharmatag.layers.precision import MixedPrecisionModule

_MIN_ROW_MULTIPLE = 64


def get_padded_size(row_count: int) -> int:
    """Round `row_count` up to one of few sizes, because oneDNN compiles a kernel per shape."""
    multiple = max(_MIN_ROW_MULTIPLE, 2 ** (row_count.bit_length() - 5))
    return -(-row_count // multiple) * multiple


class Dense(MixedPrecisionModule):
    """y = W x + b. Only the first `trainable_width` input columns receive a gradient."""

    def __init__(
        self,
        input_width: int,
        output_width: int,
        *,
        bias: bool = True,
        trainable_width: int | None = None,
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(output_width, input_width)))
        self.bias = nn.Parameter(torch.zeros(output_width), requires_grad=bias)
        self.trainable_width = input_width if trainable_width is None else trainable_width

    def forward(self, inputs: Tensor, output_dtype: torch.dtype = torch.float32) -> Tensor:
        """(rows, input_width) -> (rows, output_width)"""
        inputs, row_count = inputs.to(self.dtype), len(inputs)
        if padding := get_padded_size(row_count) - row_count:
            inputs = functional.pad(inputs, (0, 0, 0, padding))
        outputs = _AffineFunction.apply(inputs, self.weight, self.bias, self.trainable_width)
        return (outputs[:row_count] if padding else outputs).to(output_dtype)


class _AffineFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, trainable_width: int
    ) -> Tensor:
        weight = weight.to(inputs.dtype)
        ctx.save_for_backward(inputs, weight[:, :trainable_width])
        return functional.linear(inputs, weight, bias.to(inputs.dtype))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        input_grad = None
        if ctx.needs_input_grad[0]:
            input_grad = functional.pad(grad @ weight, (0, inputs.shape[1] - weight.shape[1]))
        return input_grad, grad.T @ inputs, grad.sum(0), None
