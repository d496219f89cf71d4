"""The noisy channel (NLNDE section 2.3)."""

from torch import Tensor, nn


class NoisyChannel(nn.Module):
    """p(noisy = j | x) = sum_i p(noisy = j | true = i) p(true = i | x) (equation 4).

    p(true | x) is the softmax of the emissions. The trainable channel matrix is initialized from
    `confusion_counts` (true, noisy) with add-one-half smoothing.
    """

    def __init__(self, confusion_counts: Tensor) -> None:
        super().__init__()
        self.logits = nn.Parameter((confusion_counts.float() + 0.5).log().log_softmax(1))

    def forward(self, emissions: Tensor) -> Tensor:
        """(tokens, tags) -> p(noisy | x) (tokens, tags)"""
        return emissions.softmax(1) @ self.logits.softmax(1)

    def compute_loss(self, emissions: Tensor, noisy_tags: Tensor) -> Tensor:
        """Return the summed negative log-likelihood of `noisy_tags` (tokens,)."""
        return -self(emissions).gather(1, noisy_tags[:, None]).log().sum()
