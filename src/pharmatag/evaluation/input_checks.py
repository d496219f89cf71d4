"""Checks for input conditions that affect the validity of the scores."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set

from pharmatag.errors import PharmatagError
from pharmatag.evaluation.gold import AlignedPredictions, GoldCorpus
from pharmatag.metrics.matching import Mention

_MIN_DOCUMENT_COUNT = 20


def check_gold(
    gold: GoldCorpus, systems: Sequence[AlignedPredictions], ignored_labels: Set[str]
) -> Iterator[str]:
    """Yield warnings about `gold` and `ignored_labels`.

    Raise PharmatagError if there is no annotation to score, or if an ignored label is misspelled.
    """
    gold_labels = _collect_labels(gold.entities)
    labels = gold_labels.union(*(_collect_labels(system.entities) for system in systems))
    for ignored_label in sorted(ignored_labels - labels):
        if similar_labels := [
            label
            for label in labels - ignored_labels
            if _normalize_label(label) == _normalize_label(ignored_label)
        ]:
            raise PharmatagError(
                f"--ignore {ignored_label}: the label does not exist; "
                f"did you mean {min(similar_labels)}?"
            )
        yield f"--ignore {ignored_label} has no effect: the labels are {_join_labels(labels)}"
    if gold_labels <= ignored_labels:
        if not gold.sentences and _collect_labels(systems[0].entities) <= ignored_labels:
            raise PharmatagError(f"{gold.name} contains no entity or sentence label to score")
        yield f"{gold.name} contains no entity to score, so the entity scores are 0"
    if empty_indices := {
        mention.document for mention in gold.entities if not gold.texts[mention.document]
    }:
        yield (
            f"{gold.name}: in documents without text (count: {len(empty_indices):,}), offsets are "
            "not validated and fragments are not joined"
        )
    if len(gold) < _MIN_DOCUMENT_COUNT:
        yield f"intervals and tests are unreliable with fewer than {_MIN_DOCUMENT_COUNT} documents"


def check_predictions(
    gold: GoldCorpus, predictions: AlignedPredictions, ignored_labels: Set[str]
) -> Iterator[str]:
    """Yield warnings about the inconsistencies between `predictions` and `gold`."""
    indices = predictions.document_indices
    if missing_count := len(gold) - len(indices):
        warning = (
            f"{missing_count:,} of the {len(gold):,} gold documents have no prediction, "
            "so their annotations are false negatives"
        )
        result = gold.match_entities(predictions, ignored_labels).filter_mentions(
            lambda mention: mention.document in indices
        )
        if result.gold:
            warning += f"; on the other {len(indices):,}, F1 is {result.counts.f1:.6f}"
        yield warning
    if unknown_count := predictions.unknown_document_count:
        yield f"documents that are not in the gold corpus are not scored (count: {unknown_count:,})"
    if misaligned_count := predictions.misaligned_entity_count:
        yield (
            "entities whose text differs from the gold text at their offsets are scored by offset "
            f"(count: {misaligned_count:,}); check that the same text was tagged"
        )
    if gold.entities and not predictions.entities:
        yield "the predictions contain no entities"
    gold_labels = _collect_labels(gold.entities)
    if unknown_labels := _collect_labels(predictions.entities) - gold_labels - ignored_labels:
        yield (
            "labels that are not in the gold corpus count as false positives: "
            + _join_labels(unknown_labels)
        )
    if gold.sentences and not predictions.has_sentence_labels:
        yield "the predictions contain no sentence labels, so sentences are not scored"


def _collect_labels(mentions: Iterable[Mention]) -> set[str]:
    return {mention.label for mention in mentions}


def _normalize_label(label: str) -> str:
    return re.sub(r"[\s_-]", "", label).casefold()


def _join_labels(labels: Iterable[str]) -> str:
    return ", ".join(sorted(labels)) or "none"
