"""Fine-tuning of a parent model without its training text, and without forgetting it.

Three measures limit forgetting: a lower learning rate, the parent's predictions as targets for
the labels that the new corpus lacks, and interpolation with the parent's weights (Wortsman et
al. 2022).
"""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from pydantic import JsonValue

from pharmatag.artifacts.model import Member, ModelArtifact, Weights
from pharmatag.document import Document, collect_labels
from pharmatag.inference.predictor import Predictor
from pharmatag.metrics.documents import collect_mentions, match_entities, match_sentences
from pharmatag.metrics.matching import match_by_overlap
from pharmatag.models.network import Network
from pharmatag.text.tokenized_documents import TokenizedDocuments

logger = logging.getLogger(__name__)

LEARNING_RATE_DIVISOR = 3
SENTENCE_COUNT_KEY = "sentences of this and all parent models"

_INTERPOLATIONS = [step / 20 for step in range(5, 21)]
_MIN_ERROR_REDUCTION = 0.6  # the fraction of the fine-tuned model's error reduction to keep
_NEW_TASK_TOLERANCE = 0.9  # the fraction of a new task's best dev F1 that interpolation must keep


class WarmStart:
    """The relation between the weights of `parent` and those of its child, `model`."""

    def __init__(self, parent: ModelArtifact, model: ModelArtifact, sentence_count: int) -> None:
        self.parent, self._model = parent, model
        metadata = parent.training_metadata
        training_data = cast(dict[str, int], metadata.get("training data", {}))
        parent_count = cast(
            int, metadata.get(SENTENCE_COUNT_KEY, training_data.get("sentences", 0))
        )
        self.total_sentence_count = parent_count + sentence_count
        self._sentence_fraction = round(sentence_count / self.total_sentence_count, 2)

    def initialize_network(self, network: Network, index: int) -> None:
        """Copy the parent's member `index` into `network`. New rows keep their initial values."""
        weights = self.interpolate_weights(network.export_member().weights, index, 0.0)
        network.load_state_dict({name: torch.from_numpy(w) for name, w in weights.items()})

    def interpolate_weights(self, weights: Weights, index: int, interpolation: float) -> Weights:
        """Return parent + `interpolation` * (`weights` - parent) for the member `index`."""
        results, parent_weights = dict(weights), self.parent.members[index].weights
        has_same_pooling = (
            self._model.architecture.attentions == self.parent.architecture.attentions
        )
        for name in weights.keys() & parent_weights.keys():
            if has_same_pooling or not name.startswith("sentence_classifier."):
                parent_weight, results[name] = parent_weights[name], weights[name].copy()
                region: tuple[slice | np.ndarray, ...] = tuple(map(slice, parent_weight.shape))
                if name == "crf.transitions":  # the start and stop states stay last
                    region = np.ix_(*[[*range(len(parent_weight) - 1), -1]] * 2)
                update = interpolation * (weights[name][region] - parent_weight)
                results[name][region] = parent_weight + update
        return results

    def select_interpolation(
        self, weights: Weights, train: TokenizedDocuments, dev: TokenizedDocuments
    ) -> float:
        """Return the smallest interpolation of the first member's `weights` that fits the corpus.

        It is at least the child's fraction of all training sentences, corrects most of the
        parent's errors on `train`, and keeps the dev F1 of new labels and heads.
        """
        minimum = max(self._sentence_fraction, self._find_correcting_interpolation(weights, train))
        new_labels = self._model.labels[len(self.parent.labels) :]
        has_new_head = self.parent.architecture.sentences != self._model.architecture.sentences
        if not (new_labels or has_new_head):
            return minimum
        scores = {}
        for interpolation in np.linspace(minimum, 1, 5).round(2).tolist():
            predictions = self._predict_documents(weights, interpolation, dev)
            counts = [
                match_entities(dev.documents, predictions, label).counts for label in new_labels
            ]
            if has_new_head:
                counts.append(match_sentences(dev.documents, predictions).counts)
            scores[interpolation] = sum(count.f1 for count in counts)
        min_score = _NEW_TASK_TOLERANCE * max(scores.values())
        # If dev has no example of a new task, no interpolation can be validated.
        return min(key for key, score in scores.items() if score >= min_score) if min_score else 1.0

    def _find_correcting_interpolation(self, weights: Weights, train: TokenizedDocuments) -> float:
        """Return the smallest value that reaches _MIN_ERROR_REDUCTION for the parent's labels."""
        gold = collect_mentions(train.documents)

        def count_errors(interpolation: float) -> int:
            predicted = collect_mentions(self._predict_documents(weights, interpolation, train))
            matches = match_by_overlap(gold, predicted)
            counts = matches.filter_mentions(lambda m: m.label in self.parent.labels).counts
            return counts.gold + counts.predicted - 2 * counts.correct

        parent_error_count = count_errors(0)
        reduction = _MIN_ERROR_REDUCTION * (parent_error_count - count_errors(1))
        if reduction <= 0:
            return _INTERPOLATIONS[0]
        index = bisect_left(
            _INTERPOLATIONS, True, key=lambda a: parent_error_count - count_errors(a) >= reduction
        )
        return _INTERPOLATIONS[index]

    def _predict_documents(
        self, weights: Weights, interpolation: float, documents: TokenizedDocuments
    ) -> list[Document]:
        """Predict with the first member only, and with the parent's calibration if it applies."""
        member = Member(self.interpolate_weights(weights, 0, interpolation))
        is_compatible = len(self.parent.members) == 1 and self._model.labels == self.parent.labels
        calibration = self.parent.calibration if is_compatible else None
        model = replace(self._model, members=[member], calibration=calibration)
        return Predictor(model).predict(documents)


def add_parent_predictions(parent: ModelArtifact, train: Sequence[Document]) -> list[Document]:
    """Return `train` plus the entities that `parent` predicts for labels that `train` lacks."""
    missing_labels = set(parent.labels) - set(collect_labels(train))
    if not missing_labels:
        return list(train)
    logger.info(
        "the corpus has no %s: the parent's predictions are the targets for these labels",
        ", ".join(sorted(missing_labels)),
    )
    predictions = Predictor(parent).predict(parent.tokenize_documents(train))
    results = []
    for document, prediction in zip(train, predictions, strict=True):
        entities = [
            entity
            for entity in prediction.entities
            if entity.label in missing_labels
            and all(entity.end <= e.start or e.end <= entity.start for e in document.entities)
        ]
        results.append(replace(document, entities=[*document.entities, *entities]))
    return results


def compare_with_parent(
    parent: ModelArtifact, model: ModelArtifact, dev: Sequence[Document]
) -> dict[str, JsonValue]:
    """Describe each label's dev results for `parent` and for `model`, matching by overlap."""
    gold = collect_mentions(dev)
    results = [
        match_by_overlap(gold, collect_mentions(Predictor(m).predict(m.tokenize_documents(dev))))
        for m in (parent, model)
    ]
    comparison: dict[str, JsonValue] = {}
    for label in model.labels:
        before, after = (r.filter_mentions(lambda m: m.label == label).counts for r in results)  # noqa: B023
        f1_change = f"F1 {before.f1:.1%} -> {after.f1:.1%}" if after.gold else "not in dev"
        comparison[f"parent -> child on dev, {label}"] = (
            f"{f1_change}; {before.correct} -> {after.correct} of {after.gold} found; "
            f"{before.predicted} -> {after.predicted} predicted"
        )
    return comparison
