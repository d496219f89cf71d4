"""The values that pass from the networks to the heads."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from pharmatag.config.model import Attention
from pharmatag.kernels.ragged import Float32Array, Float64Array, Indices
from pharmatag.text.bio import TokenSpans, decode_tags

MIN_PROBABILITY = 0.01  # a span below this uncalibrated probability is never an entity


class NetworkOutput[Array](NamedTuple):
    """The output of one network, as tensors in training and as NumPy arrays in inference."""

    emissions: Array | None  # (tokens, tags)
    sentence_logits: Array | None  # (sentences,)
    attention: dict[Attention, Array]  # (tokens,) each


class BatchOutput(NamedTuple):
    """The output of each ensemble member for consecutive sentences of `TokenizedDocuments`."""

    token_slice: slice
    sentence_slice: slice
    offsets: Indices  # (sentences + 1,) relative to the start of `token_slice`
    outputs: list[NetworkOutput[Float32Array]]

    @property
    def emissions(self) -> list[Float32Array]:
        return [output.emissions for output in self.outputs if output.emissions is not None]

    @property
    def sentence_logits(self) -> list[Float32Array]:
        return [o.sentence_logits for o in self.outputs if o.sentence_logits is not None]


class RawPredictions:
    """The ensemble's decoded output before calibration. The heads fill its arrays per batch."""

    def __init__(self, sentence_offsets: Indices) -> None:
        self._sentence_offsets = sentence_offsets
        self.tags = np.zeros(sentence_offsets[-1], np.int64)
        self.token_probabilities = np.zeros(sentence_offsets[-1])  # set at each B tag
        self.sentence_logits = np.zeros(len(sentence_offsets) - 1)

    @cached_property
    def spans(self) -> TokenSpans:
        return decode_tags(self.tags)

    @property
    def span_probabilities(self) -> Float64Array:
        return self.token_probabilities[self.spans.starts]

    @property
    def span_sentence_indices(self) -> Indices:
        return self._sentence_offsets.searchsorted(self.spans.starts, "right") - 1

    def compute_entity_evidence(self, label_count: int) -> Float64Array:
        """Return (labels, sentences): the highest span logit, minus that of MIN_PROBABILITY."""
        evidence = np.zeros((label_count, len(self.sentence_logits)))
        margins = logit(self.span_probabilities) - logit(np.array(MIN_PROBABILITY))
        np.maximum.at(evidence, (self.spans.labels, self.span_sentence_indices), margins)
        return evidence


def sigmoid(logits: Float64Array) -> Float64Array:
    return (1 + np.tanh(logits / 2)) / 2


def logit(probabilities: Float64Array) -> Float64Array:
    clipped_probabilities = probabilities.clip(1e-6, 1 - 1e-6)
    return np.log(clipped_probabilities / (1 - clipped_probabilities))


def compute_weighted_sum[Array](weights: Iterable[float | Array], terms: Sequence[Array]) -> Array:
    """Return the elementwise sum of weights * terms, whose rounding is batch-independent."""
    products = [w * term for w, term in zip(weights, terms, strict=True)]  # type: ignore[operator]
    return cast(Array, sum(products[1:], products[0]))
