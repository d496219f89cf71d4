"""The tag losses: a CRF (NLNDE section 2.1) or a softmax (MGADE equations 4-5 and 17)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pharmatag.kernels.crf import compute_negative_log_likelihood
from pharmatag.kernels.ragged import Indices
from pharmatag.layers.segments import Segments
from pharmatag.text.bio import build_transition_mask


class CRF(nn.Module):
    """A linear-chain CRF over valid BIO sequences.

    Without `learn_transitions`, the transitions stay zero and the loss is a softmax per token.
    """

    transition_mask: Tensor

    def __init__(self, label_count: int, *, learn_transitions: bool) -> None:
        super().__init__()
        mask = torch.from_numpy(build_transition_mask(label_count))
        self.register_buffer("transition_mask", mask, persistent=False)
        self.transitions = nn.Parameter(torch.zeros(mask.shape), requires_grad=learn_transitions)

    def compute_loss(self, emissions: Tensor, tags: Tensor, sentences: Segments) -> Tensor:
        """Return the summed negative log-likelihood. (tokens, tags), (tokens,) -> ()"""
        if not self.transitions.requires_grad:
            return functional.cross_entropy(emissions, tags, reduction="sum")
        transitions = (self.transitions + self.transition_mask).cpu()
        loss = CrfNegativeLogLikelihood.apply(
            emissions.cpu(), transitions, tags.numpy(force=True), sentences.offsets
        )
        return loss.to(emissions.device)


class CrfNegativeLogLikelihood(torch.autograd.Function):
    """The autograd wrapper of the CPU kernel."""

    @staticmethod
    def forward(
        ctx: Any, emissions: Tensor, transitions: Tensor, tags: Indices, offsets: Indices
    ) -> Tensor:
        ctx.grads = torch.empty_like(emissions), torch.zeros_like(transitions)
        loss = compute_negative_log_likelihood(
            emissions.numpy(force=True),
            tags,
            offsets,
            transitions.numpy(force=True),
            *(grad.numpy() for grad in ctx.grads),
        )
        return torch.tensor(loss)

    @staticmethod
    def backward(ctx: Any, loss_grad: Tensor) -> tuple[Tensor | None, ...]:
        return loss_grad * ctx.grads[0], loss_grad * ctx.grads[1], None, None
