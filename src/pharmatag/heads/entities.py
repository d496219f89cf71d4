"""Entity recognition as BIO tagging."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.document import Document, Entity, collect_labels
from pharmatag.heads.outputs import (
    MIN_PROBABILITY,
    BatchOutput,
    NetworkOutput,
    RawPredictions,
    compute_weighted_sum,
    logit,
    sigmoid,
)
from pharmatag.heads.protocol import SCORE_DIGITS, Thresholds, get_threshold
from pharmatag.kernels.crf_decoding import decode_by_marginals, decode_by_presence, decode_viterbi
from pharmatag.kernels.ragged import Float64Array, Indices
from pharmatag.metrics.documents import match_entities
from pharmatag.text.bio import build_transition_mask, encode_tags, is_inside_tag
from pharmatag.text.tokenized_documents import TokenizedDocuments

if TYPE_CHECKING:
    from torch import Tensor

    from pharmatag.config.recipe import TrainingConfig
    from pharmatag.models.network import Batch, Network

_DECODERS = {"presence": decode_by_presence, "span": decode_by_marginals}


class EntityHead:
    """Implements `Head`. An ensemble is decoded as one CRF: the weighted product of its members."""

    unit: Literal["token", "sentence"] = "token"

    def __init__(self, model: ModelArtifact) -> None:
        self._model = model
        self._member_weights = model.calibration.entity_weights if model.calibration else [1.0]

    def encode_targets(self, documents: TokenizedDocuments) -> Indices:
        """Return BIO tags. An entity that crosses a sentence boundary restarts there."""
        tags = encode_tags(documents.documents, documents.tokens, self._model.labels)
        sentence_starts = documents.sentence_offsets[:-1]
        tags[sentence_starts] -= is_inside_tag(tags[sentence_starts])
        return tags

    def compute_loss(
        self, network: Network, output: NetworkOutput[Tensor], batch: Batch, config: TrainingConfig
    ) -> Tensor:
        """Return L_word (MGADE equation 17), or the CRF's negative log-likelihood."""
        assert network.crf is not None
        assert output.emissions is not None
        return network.crf.compute_loss(output.emissions, batch.targets[self.unit], batch.sentences)

    def decode_batch(self, batch: BatchOutput, raw_predictions: RawPredictions) -> None:
        emissions = compute_weighted_sum(self._member_weights, batch.emissions)
        arguments = emissions, batch.offsets, self._transitions
        if calibration := self._model.calibration:
            result = _DECODERS[calibration.entity_score](*arguments, MIN_PROBABILITY)
        else:
            result = decode_viterbi(*arguments)
        (
            raw_predictions.tags[batch.token_slice],
            raw_predictions.token_probabilities[batch.token_slice],
        ) = result

    def set_annotations(
        self,
        raw_predictions: RawPredictions,
        documents: TokenizedDocuments,
        thresholds: Thresholds,
        predictions: Sequence[Document],
    ) -> None:
        labels, spans, calibration = (
            self._model.labels,
            raw_predictions.spans,
            self._model.calibration,
        )
        defaults = calibration.entity_thresholds if calibration else [0.0] * len(labels)
        label_thresholds = list(map(partial(get_threshold, thresholds), labels, defaults))
        scores = self._calibrate_scores(raw_predictions).round(SCORE_DIGITS)
        keep_mask = scores >= np.take(label_thresholds, spans.labels)
        for index, start, end, label_index, score in zip(
            *documents.to_character_spans(spans.starts[keep_mask], spans.ends[keep_mask]),
            spans.labels[keep_mask].tolist(),
            scores[keep_mask].tolist(),
            strict=True,
        ):
            document, label = predictions[index], labels[label_index]
            document.entities.append(Entity(start, end, label, document.text[start:end], score))

    def compute_scores(
        self, gold: Sequence[Document], predictions: Sequence[Document], label: str | None
    ) -> dict[str, float]:
        """Return the exact F1 over the labels of `gold`, which may not annotate the others."""
        gold_labels = set(collect_labels(gold))
        result = match_entities(gold, predictions, label).filter_mentions(
            lambda m: m.label in gold_labels
        )
        return {f"{label or 'entity'} F1": result.counts.f1} if result.gold else {}

    @cached_property
    def _transitions(self) -> Float64Array:
        transitions = [member.weights["crf.transitions"] for member in self._model.members]
        mask = build_transition_mask(len(self._model.labels))
        return compute_weighted_sum(self._member_weights, transitions) + mask

    def _calibrate_scores(self, raw_predictions: RawPredictions) -> Float64Array:
        """Apply Platt scaling to each span's probability, given its label and sentence logit."""
        if (calibration := self._model.calibration) is None:
            return raw_predictions.span_probabilities
        logits = calibration.entity_slope * logit(raw_predictions.span_probabilities)
        logits += np.take(calibration.label_biases, raw_predictions.spans.labels)
        sentence_slopes = np.take(calibration.label_sentence_slopes, raw_predictions.spans.labels)
        return sigmoid(
            logits
            + sentence_slopes
            * raw_predictions.sentence_logits[raw_predictions.span_sentence_indices]
        )
