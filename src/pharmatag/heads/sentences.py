"""Binary classification of sentences: whether each mentions an adverse event."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Literal

import numpy as np

from pharmatag.artifacts.manifest import DEFAULT_SENTENCE_THRESHOLD
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.document import Document
from pharmatag.heads.outputs import (
    BatchOutput,
    NetworkOutput,
    RawPredictions,
    compute_weighted_sum,
    sigmoid,
)
from pharmatag.heads.protocol import SCORE_DIGITS, SENTENCE_KEY, Thresholds, get_threshold
from pharmatag.kernels.ragged import Float32Array, Float64Array
from pharmatag.metrics.documents import match_sentences
from pharmatag.text.tokenized_documents import TokenizedDocuments

if TYPE_CHECKING:
    from torch import Tensor

    from pharmatag.config.recipe import TrainingConfig
    from pharmatag.models.network import Batch, Network


class SentenceHead:
    """Implements `Head`. The logit of an ensemble is the weighted sum of its members' logits."""

    unit: Literal["token", "sentence"] = "sentence"

    def __init__(self, model: ModelArtifact) -> None:
        self._calibration = model.calibration

    def encode_targets(self, documents: TokenizedDocuments) -> Float32Array:
        """Return the maximum label of the annotated sentences that overlap each one, or NaN."""
        tokens = documents.tokens
        token_labels = np.full(len(tokens), np.nan, np.float32)
        for index, document in enumerate(documents.documents):
            rows = slice(*tokens.text_offsets[index : index + 2])
            for sentence in document.sentences:
                if sentence.positive is not None:
                    start, end = tokens.starts[rows].searchsorted([sentence.start, sentence.end])
                    token_labels[rows][start:end] = sentence.positive
        return np.fmax.reduceat(token_labels, documents.sentence_offsets[:-1])

    def compute_loss(
        self, network: Network, output: NetworkOutput[Tensor], batch: Batch, config: TrainingConfig
    ) -> Tensor:
        """Return lambda_sent L_sent + lambda_attn L_attn (MGADE equation 19)."""
        assert network.sentence_classifier is not None
        labels = batch.targets[self.unit]
        return network.sentence_classifier.compute_loss(output, labels, batch.sentences, config)

    def decode_batch(self, batch: BatchOutput, raw_predictions: RawPredictions) -> None:
        weights = self._calibration.sentence_weights if self._calibration else [1.0]
        logits = compute_weighted_sum(weights, batch.sentence_logits)
        raw_predictions.sentence_logits[batch.sentence_slice] = logits

    def set_annotations(
        self,
        raw_predictions: RawPredictions,
        documents: TokenizedDocuments,
        thresholds: Thresholds,
        predictions: Sequence[Document],
    ) -> None:
        calibration = self._calibration
        default = calibration.sentence_threshold if calibration else DEFAULT_SENTENCE_THRESHOLD
        threshold = get_threshold(thresholds, SENTENCE_KEY, default)
        scores = sigmoid(self._calibrate_logits(raw_predictions)).round(SCORE_DIGITS).tolist()
        sentences = chain.from_iterable(document.sentences for document in predictions)
        for sentence, score in zip(sentences, scores, strict=True):
            sentence.positive, sentence.score = score >= threshold, score

    def compute_scores(
        self, gold: Sequence[Document], predictions: Sequence[Document], label: str | None
    ) -> dict[str, float]:
        result = match_sentences(gold, predictions)
        return {"sentence F1": result.counts.f1} if result.gold else {}

    def _calibrate_logits(self, raw_predictions: RawPredictions) -> Float64Array:
        """Add the evidence of each sentence's entities to its logit."""
        if self._calibration is None:
            return raw_predictions.sentence_logits
        slopes = self._calibration.sentence_label_slopes
        terms = [
            raw_predictions.sentence_logits,
            *raw_predictions.compute_entity_evidence(len(slopes)),
        ]
        return compute_weighted_sum([1.0, *slopes], terms) + self._calibration.sentence_bias
