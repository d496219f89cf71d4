"""The dtype of matrix products. Weights, accumulators and losses are always float32."""

import torch
from torch import Tensor, nn

from pharmatag.config.model import Precision
from pharmatag.kernels.matmul import HAS_BFLOAT16, FloatArray


class MixedPrecisionModule(nn.Module):
    """A module that multiplies by `weight` in `dtype`."""

    weight: nn.Parameter
    dtype = torch.float32


def set_precision(network: nn.Module, precision: Precision) -> None:
    """Set each layer's `dtype`. `auto` selects bfloat16 on a processor that supports it."""
    for layer in network.modules():
        if isinstance(layer, MixedPrecisionModule):
            use_bfloat16 = precision == "auto" and HAS_BFLOAT16 and layer.weight.is_cpu
            layer.dtype = torch.bfloat16 if use_bfloat16 else torch.float32


def get_dtype(network: nn.Module) -> torch.dtype:
    """Return the dtype that `set_precision` selected for `network`."""
    return next(m.dtype for m in network.modules() if isinstance(m, MixedPrecisionModule))


def as_array(tensor: Tensor) -> FloatArray:
    """Return a contiguous NumPy view of the CPU `tensor`, with bfloat16 as uint16."""
    tensor = tensor.detach().contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
