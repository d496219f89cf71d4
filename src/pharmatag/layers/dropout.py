"""Dropout with a fast random mask."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Samples one random byte per element, so `probability` is rounded to a multiple of 1/256.

    Sampling eight bytes per int64 is much faster than torch's Bernoulli sampling.
    """

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.threshold = min(round(256 * probability), 255)

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or not self.threshold:
            return inputs
        buffer = torch.empty(inputs.numel() // 8 + 1, dtype=torch.int64, device=inputs.device)
        random_bytes = buffer.random_(-(2**63), None).view(torch.uint8)[: inputs.numel()]
        mask = random_bytes.clamp_(self.threshold - 1, self.threshold).sub_(self.threshold - 1)
        return inputs * mask.view(inputs.shape).to(inputs.dtype).mul_(256 / (256 - self.threshold))
