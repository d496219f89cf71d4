"""The scores of a study's runs on one split. docs/evaluation.md defines each measure."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pharmatag.document import Document
from pharmatag.evaluation.gold import AlignedPredictions, GoldCorpus, collect_training_mentions
from pharmatag.evaluation.seqeval_scores import score_tags
from pharmatag.evaluation.statistics import compute_mcc
from pharmatag.metrics.matching import (
    MatchResult,
    Mention,
    filter_overlapping,
    find_max_overlap_scores,
    match_by_overlap,
    match_exactly,
)
from pharmatag.text.tokens import tokenize

MICRO_AVERAGE_LABEL = "all"
_MEASURES_WITH_COUNTS = ("entity", "word", "sentence")


@dataclass(slots=True)
class SplitScores:
    """The scores of one model on one split."""

    # (precision, recall, F1), keyed by (measure, label)
    scores: dict[tuple[str, str], tuple[float, ...]] = field(default_factory=dict)
    # `MatchCounts` of shape (articles, 3), keyed by (measure, label)
    counts: dict[tuple[str, str], NDArray[np.int64]] = field(default_factory=dict)
    # (confidence score, is_correct) pairs, keyed by measure
    outcomes: dict[str, list[tuple[float, bool]]] = field(default_factory=dict)


def sum_by_article[T: np.number](documents: Sequence[Document], rows: NDArray[T]) -> NDArray[T]:
    """Sum the `rows` of `documents` that come from one article, whose errors are correlated."""
    articles = [str(document.meta.get("article", document.id)) for document in documents]
    unique_articles, article_indices = np.unique(articles, return_inverse=True)
    sums = np.zeros((len(unique_articles), rows.shape[1]), rows.dtype)
    np.add.at(sums, article_indices, rows)
    return sums


class SplitScorer:
    """Scores the predictions of any number of models against one gold split.

    Entity measures exclude the labels in `ignore`. Each item (name, labels) of `also_ignoring`
    adds the measure `entity-<name>`, which excludes `labels` instead.
    """

    def __init__(
        self,
        gold: Iterable[Document],
        *,
        train: Iterable[Document],
        ignore: Sequence[str],
        also_ignoring: Mapping[str, Sequence[str]],
    ) -> None:
        self._documents = list(gold)
        self._gold = GoldCorpus(self._documents)
        self._training_mentions = collect_training_mentions(train)
        self._ignored_labels, self._ignored_labels_by_variant = ignore, also_ignoring
        self._tokens = tokenize(self._gold.texts)

    def score_predictions(
        self, documents: Sequence[Document], *, has_entities: bool, has_sentences: bool
    ) -> SplitScores:
        """Score the predicted `documents` on the tasks for which the model has a head."""
        predictions, split_scores = self._gold.align_predictions(documents), SplitScores()
        if has_entities:
            self._add_entity_scores(split_scores, predictions, documents)
        if has_sentences and self._gold.sentences:
            self._add_sentence_scores(split_scores, predictions, documents)
        return split_scores

    def _add_entity_scores(
        self,
        split_scores: SplitScores,
        predictions: AlignedPredictions,
        documents: Sequence[Document],
    ) -> None:
        gold = self._gold
        exact = gold.match_entities(predictions, self._ignored_labels)
        results = {
            "entity": exact,
            **{
                f"entity-{variant}": gold.match_entities(predictions, ignored_labels)
                for variant, ignored_labels in self._ignored_labels_by_variant.items()
            },
            "overlap": match_by_overlap(exact.gold, exact.predicted),
            "word": match_exactly(*map(self._split_into_tokens, (exact.gold, exact.predicted))),
        }
        if (unseen := gold.filter_unseen(exact, self._training_mentions)).gold:
            results["unseen"] = unseen
        if gold.positive_sentences:
            mentions = filter_overlapping(exact.gold | exact.predicted, gold.positive_sentences)
            results["entity-in-positive"] = exact.filter_mentions(mentions.__contains__)
        for measure, result in results.items():
            for label, label_result in [(None, result), *result.group_by_label().items()]:
                self._add_result(split_scores, measure, label, label_result)
        for label, scores in score_tags(exact, self._tokens).items():
            split_scores.scores["seqeval", _format_label(label)] = scores
        confidences = {
            Mention.from_entity(index, entity, gold.texts[index]): entity.score
            for document in documents
            for index in [gold.index_by_id[document.id]]
            for entity in document.entities
            if entity.score is not None
        }
        split_scores.outcomes["entity"] = [
            (confidence, mention in exact.correct)
            for mention, confidence in confidences.items()
            if mention in exact.predicted
        ]

    def _add_sentence_scores(
        self,
        split_scores: SplitScores,
        predictions: AlignedPredictions,
        documents: Sequence[Document],
    ) -> None:
        gold = self._gold
        result = gold.match_sentences(predictions)
        self._add_result(split_scores, "sentence", None, result)
        all_positive = match_exactly(gold.positive_sentences, gold.sentences)
        self._add_result(split_scores, "sentence-always-yes", None, all_positive)
        # The correlation is mapped from [-1, 1] to [0, 1], the range of every other score.
        rescaled_mcc = (compute_mcc(result.counts, len(gold.sentences)) + 1) / 2
        split_scores.scores["sentence-matthews-rescaled", MICRO_AVERAGE_LABEL] = (rescaled_mcc,) * 3
        confidences = {
            Mention.from_sentence(index, sentence, gold.texts[index]): sentence.score
            for document in documents
            for index in [gold.index_by_id[document.id]]
            for sentence in document.sentences
            if sentence.score is not None
        }
        split_scores.outcomes["sentence"] = [
            (confidence, mention in gold.positive_sentences)
            for mention, confidence in sorted(
                find_max_overlap_scores(gold.sentences, confidences).items()
            )
        ]

    def _add_result(
        self, split_scores: SplitScores, measure: str, label: str | None, result: MatchResult
    ) -> None:
        key, counts = (measure, _format_label(label)), result.counts
        split_scores.scores[key] = counts.precision, counts.recall, counts.f1
        if measure in _MEASURES_WITH_COUNTS:
            document_counts = result.count_by_document(len(self._documents))
            split_scores.counts[key] = sum_by_article(self._documents, document_counts)

    def _split_into_tokens(self, mentions: Set[Mention]) -> set[Mention]:
        """Return one mention for each token that overlaps any of `mentions`, with its label."""
        starts, ends = self._tokens.starts.tolist(), self._tokens.ends.tolist()
        offsets = self._tokens.text_offsets.tolist()
        return {
            Mention(index, ((starts[token_index], ends[token_index]),), label)
            for index, spans, label in mentions
            for start, end in spans
            for token_index in range(
                bisect_right(ends, start, offsets[index], offsets[index + 1]),
                bisect_left(starts, end, offsets[index], offsets[index + 1]),
            )
        }


def _format_label(label: str | None) -> str:
    """Return the `label` column's value. None is the micro average; a label `all` is escaped."""
    if label is None:
        return MICRO_AVERAGE_LABEL
    return f"{label} (type)" if label == MICRO_AVERAGE_LABEL else label
