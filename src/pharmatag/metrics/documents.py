"""Matching of gold and predicted documents that are aligned by index.

Predicted offsets are interpreted in the gold text, so a predicted document may omit its text.
"""

from collections.abc import Iterator, Sequence

from pharmatag.document import Document, Sentence
from pharmatag.metrics.matching import (
    MatchResult,
    Mention,
    find_max_overlap_scores,
    match_exactly,
    match_sentence_labels,
)


def collect_mentions(documents: Sequence[Document], label: str | None = None) -> set[Mention]:
    """Return the entity mentions of `documents`, restricted to `label` if it is given."""
    return _collect_entity_mentions(documents, documents, label)


def match_entities(
    gold: Sequence[Document], predicted: Sequence[Document], label: str | None = None
) -> MatchResult:
    """Match entities by exact spans and label, restricted to `label` if it is given."""
    return match_exactly(
        collect_mentions(gold, label), _collect_entity_mentions(gold, predicted, label)
    )


def match_sentences(gold: Sequence[Document], predicted: Sequence[Document]) -> MatchResult:
    """Match `Sentence.positive` on the labelled gold sentences."""
    gold_labels = list(_iter_sentence_labels(gold, gold))
    return match_sentence_labels(
        {mention for mention, _ in gold_labels},
        {mention for mention, is_positive in gold_labels if is_positive},
        {mention for mention, is_positive in _iter_sentence_labels(gold, predicted) if is_positive},
    )


def align_sentence_scores(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> list[tuple[bool, float]]:
    """Return (label, score) for each labelled gold sentence, in document order.

    The score is the highest among the predicted sentences that overlap it, or 0 if none does.
    """
    gold_labels = list(_iter_sentence_labels(gold, gold))
    scores = find_max_overlap_scores(
        (mention for mention, _ in gold_labels),
        {mention: sentence.score or 0.0 for mention, sentence in _iter_sentences(gold, predicted)},
    )
    return [(is_positive, scores.get(mention, 0.0)) for mention, is_positive in gold_labels]


def _collect_entity_mentions(
    gold: Sequence[Document], documents: Sequence[Document], label: str | None
) -> set[Mention]:
    return {
        Mention.from_entity(index, entity, gold_document.text)
        for index, (gold_document, document) in enumerate(zip(gold, documents, strict=True))
        for entity in document.entities
        if label in (None, entity.label)
    }


def _iter_sentences(
    gold: Sequence[Document], documents: Sequence[Document]
) -> Iterator[tuple[Mention, Sentence]]:
    for index, (gold_document, document) in enumerate(zip(gold, documents, strict=True)):
        for sentence in document.sentences:
            yield Mention.from_sentence(index, sentence, gold_document.text), sentence


def _iter_sentence_labels(
    gold: Sequence[Document], documents: Sequence[Document]
) -> Iterator[tuple[Mention, bool]]:
    return (
        (mention, sentence.positive)
        for mention, sentence in _iter_sentences(gold, documents)
        if sentence.positive is not None
    )
