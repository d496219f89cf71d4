"""The sentence classifier (MGADE sections 3.5-3.9, and the baselines of section 4.3)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.model import Attention
from pharmatag.config.recipe import TrainingConfig
from pharmatag.heads.outputs import NetworkOutput
from pharmatag.layers import dual_attention
from pharmatag.layers.dense import Dense
from pharmatag.layers.segments import Segments
from pharmatag.text.bio import get_tag_names


class SentenceClassifier(nn.Module):
    """S = [sum_t w_t h_t for each attention w; L_S] (equations 9-11, 14), then one logit (15).

    The attention `learned` is w = softmax_t v tanh(W h_t + b) (Yang et al. 2016). A classifier
    without attention takes one pooled state per sentence.
    """

    def __init__(self, model: ModelArtifact, state_width: int) -> None:
        super().__init__()
        self.config, self.task_label_index = model.architecture, model.task_label_index
        if "learned" in self.config.attentions:
            self.learned = nn.Sequential(
                Dense(state_width, self.config.attention_width),
                nn.Tanh(),
                Dense(self.config.attention_width, 1, bias=False),
            )
        tag_width = len(get_tag_names(model.labels)) if self.config.entity_embedding else 0
        self.output = Dense(max(len(self.config.attentions), 1) * state_width + tag_width, 1)

    def init_from_prior(self, positive_rate: float) -> None:
        """Initialize the output layer to predict `positive_rate` for every sentence.

        Starting from 0.5, an imbalanced corpus can saturate the sigmoid, where the gradient of
        the squared error vanishes.
        """
        nn.init.zeros_(self.output.weight)
        nn.init.constant_(self.output.bias, math.log(positive_rate / (1 - positive_rate)))

    def forward(
        self, states: Tensor, log_probabilities: Tensor | None, sentences: Segments
    ) -> tuple[Tensor, dict[Attention, Tensor]]:
        """(tokens, width), (tokens, tags) -> logits (sentences,), attention (tokens,) each"""
        attention = {
            kind: self._compute_attention(kind, states, log_probabilities, sentences)
            for kind in self.config.attentions
        }
        vectors = [sentences.sum(states.float(), w) for w in attention.values()] or [states]
        if self.config.entity_embedding and log_probabilities is not None:
            vectors.append(dual_attention.compute_entity_embedding(log_probabilities, sentences))
        return self.output(torch.cat(vectors, 1))[:, 0], attention

    def compute_loss(
        self,
        output: NetworkOutput[Tensor],
        labels: Tensor,
        sentences: Segments,
        config: TrainingConfig,
    ) -> Tensor:
        """Return the weighted losses of equations 16 and 18, summed where `labels` is not NaN."""
        emissions, logits, _ = output
        assert logits is not None
        is_labelled, labels = ~labels.isnan(), labels.nan_to_num()
        if config.sentence_loss == "squared-error":
            losses = (logits.sigmoid() - labels).square()
        else:
            losses = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
        loss = config.sentence_weight * losses[is_labelled].sum()
        has_attention_loss = config.attention_weight and self.config.has_tag_attention
        if has_attention_loss and emissions is not None and self.task_label_index is not None:
            losses = dual_attention.compute_attention_loss(
                emissions.log_softmax(1), self.task_label_index, labels, sentences
            )
            loss = loss + config.attention_weight * losses[is_labelled].sum()
        return loss

    def _compute_attention(
        self, kind: Attention, states: Tensor, log_probabilities: Tensor | None, sentences: Segments
    ) -> Tensor:
        if kind == "learned":
            return sentences.softmax(self.learned(states)[:, 0])
        assert log_probabilities is not None
        if kind == "self":
            return dual_attention.compute_self_attention(log_probabilities, sentences)
        assert self.task_label_index is not None
        return dual_attention.compute_task_attention(
            log_probabilities, self.task_label_index, sentences
        )
