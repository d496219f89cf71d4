"""Exact and overlap matching of predicted mentions to gold mentions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pharmatag.document import Entity, Sentence, Span
from pharmatag.metrics.counts import MatchCounts


class Mention(NamedTuple):
    """An entity, token or sentence, identified by document index, character spans and label."""

    document: int
    spans: tuple[Span, ...]
    label: str

    @classmethod
    def from_entity(cls, document_index: int, entity: Entity, text: str) -> Self:
        """Return the mention of `entity`, with its whitespace-separated fragments joined."""
        return cls(document_index, join_fragments(entity.spans, text), entity.label)

    @classmethod
    def from_sentence(cls, document_index: int, sentence: Sentence, text: str) -> Self:
        """Return the mention of `sentence`, without leading and trailing whitespace.

        Sentence splitters differ in which adjacent sentence includes that whitespace.
        """
        start, end = sentence.start, sentence.end
        sentence_text = text[start:end]
        if stripped_text := sentence_text.strip():
            start += len(sentence_text) - len(sentence_text.lstrip())
            end = start + len(stripped_text)
        return cls(document_index, ((start, end),), "")


@dataclass(frozen=True, slots=True)
class MatchResult:
    """Gold and predicted mentions. `correct` is the subset of `gold` that has a match."""

    correct: Set[Mention]
    predicted: Set[Mention]
    gold: Set[Mention]

    @property
    def counts(self) -> MatchCounts:
        return MatchCounts(*map(len, self._mention_sets))

    def filter_mentions(self, predicate: Callable[[Mention], bool]) -> MatchResult:
        return MatchResult(*(set(filter(predicate, mentions)) for mentions in self._mention_sets))

    def group_by_label(self) -> dict[str, MatchResult]:
        """Return one result per label, in sorted label order."""
        groups: dict[str, tuple[set[Mention], ...]] = defaultdict(lambda: (set(), set(), set()))
        for field_index, mentions in enumerate(self._mention_sets):
            for mention in mentions:
                groups[mention.label][field_index].add(mention)
        return {label: MatchResult(*groups[label]) for label in sorted(groups)}

    def count_by_document(self, document_count: int) -> NDArray[np.int64]:
        """Return each document's `MatchCounts` as an array of shape (document_count, 3)."""
        columns = [
            np.bincount(
                np.array([mention.document for mention in mentions], np.int64),
                minlength=document_count,
            )
            for mentions in self._mention_sets
        ]
        return np.column_stack(columns)

    @property
    def _mention_sets(self) -> tuple[Set[Mention], ...]:
        return self.correct, self.predicted, self.gold


def join_fragments(spans: tuple[Span, ...], text: str) -> tuple[Span, ...]:
    """Merge the `spans` that overlap or are separated only by whitespace in `text`.

    The brat format splits a span at each line break, and that must not affect matching.
    """
    if len(spans) == 1:
        return spans
    joined_spans = [min(spans)]
    for start, end in sorted(spans)[1:]:
        previous_start, previous_end = joined_spans[-1]
        if start <= previous_end or text[previous_end:start].isspace():
            joined_spans[-1] = previous_start, max(previous_end, end)
        else:
            joined_spans.append((start, end))
    return tuple(joined_spans)


def match_exactly(gold: Set[Mention], predicted: Set[Mention]) -> MatchResult:
    """Match the mentions that have the same document, spans and label."""
    return MatchResult(gold & predicted, predicted, gold)


def match_by_overlap(gold: Set[Mention], predicted: Set[Mention]) -> MatchResult:
    """Return a maximum one-to-one matching of overlapping mentions that have the same label."""
    # SciPy is slow to import, and exact matching does not need it.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    rows = {mention: row for row, mention in enumerate(gold)}
    columns = {mention: column for column, mention in enumerate(predicted)}
    edges = [
        (rows[gold_mention], columns[predicted_mention])
        for gold_mention, predicted_mention in iter_overlapping_pairs(gold, predicted)
        if gold_mention.label == predicted_mention.label
    ]
    coordinates = tuple(np.array(edges, np.int32).reshape(-1, 2).T)
    graph = csr_array((np.ones(len(edges), bool), coordinates), shape=(len(rows), len(columns)))
    matched_columns = maximum_bipartite_matching(graph, perm_type="column").tolist()
    correct = {mention for mention, row in rows.items() if matched_columns[row] >= 0}
    return MatchResult(correct, predicted, gold)


def match_sentence_labels(
    gold_sentences: Set[Mention], gold_positive: Set[Mention], predicted_positive: Set[Mention]
) -> MatchResult:
    """Score sentence classification on `gold_sentences`, whatever the predicted boundaries are.

    A gold sentence counts as predicted positive if it overlaps any of `predicted_positive`.
    """
    return match_exactly(gold_positive, filter_overlapping(gold_sentences, predicted_positive))


def find_max_overlap_scores(
    mentions: Iterable[Mention], scores: Mapping[Mention, float]
) -> dict[Mention, float]:
    """Map each of `mentions` that overlaps a key of `scores` to the highest such score."""
    max_scores: dict[Mention, float] = {}
    for mention, scored_mention in iter_overlapping_pairs(mentions, scores):
        max_scores[mention] = max(scores[scored_mention], max_scores.get(mention, 0.0))
    return max_scores


def iter_overlapping_pairs(
    left: Iterable[Mention], right: Iterable[Mention]
) -> Iterator[tuple[Mention, Mention]]:
    """Yield a (left, right) pair of mentions for each pair of their fragments that overlap.

    A sweep over the fragments in offset order avoids comparing all pairs.
    """
    fragments_by_document = defaultdict(list)
    for side, mentions in enumerate((left, right)):
        for mention in mentions:
            for start, end in mention.spans:
                if start < end:
                    fragments_by_document[mention.document].append((start, end, side, mention))
    for fragments in fragments_by_document.values():
        active_fragments: list[list[tuple[int, Mention]]] = [[], []]  # (end, mention) per side
        for start, end, side, mention in sorted(fragments):
            active_fragments[1 - side] = [
                fragment for fragment in active_fragments[1 - side] if fragment[0] > start
            ]
            for _, other_mention in active_fragments[1 - side]:
                yield (other_mention, mention) if side else (mention, other_mention)
            active_fragments[side].append((end, mention))


def filter_overlapping(mentions: Iterable[Mention], regions: Iterable[Mention]) -> set[Mention]:
    """Return the `mentions` that overlap any of `regions`."""
    return {mention for mention, _ in iter_overlapping_pairs(mentions, regions)}
