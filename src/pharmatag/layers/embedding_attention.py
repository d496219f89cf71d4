"""Feature-based attention over a word's embeddings (NLNDE section 2.2)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pharmatag.layers.dense import Dense


class EmbeddingAttention(nn.Module):
    """x_i = Q_i e_i (1);  a_i = softmax_i V tanh(W x_i + U f) (2);  e = sum_i a_i x_i (3)."""

    def __init__(self, widths: Sequence[int], *, feature_width: int, hidden_width: int) -> None:
        super().__init__()
        self.width = max(widths)
        self.Q = nn.ModuleList(Dense(width, self.width, bias=False) for width in widths)
        self.W = Dense(self.width, hidden_width, bias=False)
        self.U = Dense(feature_width, hidden_width, bias=False) if feature_width else None
        self.V = Dense(hidden_width, 1, bias=False)

    def forward(self, embeddings: Sequence[Tensor], features: Tensor | None) -> Tensor:
        """(words, width_i) each, (words, feature_width) -> (words, width)"""
        projections = [Q(embedding) for Q, embedding in zip(self.Q, embeddings, strict=True)]
        hidden_states = self.W(torch.cat(projections)).unflatten(0, (len(projections), -1))
        if self.U is not None:
            hidden_states = hidden_states + self.U(features)  # (embeddings, words, hidden_width)
        scores = self.V(hidden_states.tanh().flatten(0, 1)).view(len(projections), -1)
        weights = scores.T.contiguous().softmax(1)
        terms = [a[:, None] * x for a, x in zip(weights.unbind(1), projections, strict=True)]
        return sum(terms[1:], terms[0])
