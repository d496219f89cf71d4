"""The results of `pharmatag evaluate`. The field names are the keys of its JSON output."""

from collections.abc import Collection, Set
from dataclasses import dataclass

import numpy as np

from pharmatag.evaluation.gold import AlignedPredictions, GoldCorpus
from pharmatag.evaluation.statistics import (
    Interval,
    compute_mcc,
    compute_percentile_interval,
    run_permutation_test,
    sample_bootstrap_totals,
)
from pharmatag.metrics.counts import MatchCounts
from pharmatag.metrics.matching import MatchResult, match_by_overlap, match_exactly


@dataclass(frozen=True, slots=True)
class ScoreWithIntervals:
    precision: float
    recall: float
    f1: float
    correct: int
    predicted: int
    gold: int
    intervals: dict[str, Interval | None]  # None if the score's denominator is zero


@dataclass(frozen=True, slots=True)
class EntityScores:
    micro: ScoreWithIntervals
    labels: dict[str, ScoreWithIntervals]


@dataclass(frozen=True, slots=True)
class SentenceScores:
    positive: ScoreWithIntervals
    total: int
    always_yes_f1: float  # F1 of the all-positive baseline
    matthews: float
    matthews_interval: Interval | None


@dataclass(frozen=True, slots=True)
class PairedTestResult:
    f1: float
    other_f1: float
    difference: float
    interval: Interval | None
    p_value: float


@dataclass(frozen=True, slots=True)
class EvaluationResult:
    exact: EntityScores
    overlap: EntityScores
    unseen: ScoreWithIntervals | None
    sentences: SentenceScores | None
    comparisons: dict[str, PairedTestResult]  # keyed by "entities" and "sentences"


def evaluate_predictions(
    gold: GoldCorpus,
    predictions: AlignedPredictions,
    baseline: AlignedPredictions | None = None,
    *,
    ignored_labels: Collection[str] = (),
    training_mentions: Set[str] | None = None,
) -> EvaluationResult:
    """Score `predictions`, and test their difference from `baseline` if it is given.

    With `training_mentions`, the result includes scores on the mentions that are not in that set.
    """
    exact = gold.match_entities(predictions, ignored_labels)
    unseen, sentence_scores, comparisons = None, None, {}
    if training_mentions is not None:
        unseen = _estimate_scores(gold.filter_unseen(exact, training_mentions), len(gold))
    if baseline and exact.gold:
        baseline_result = gold.match_entities(baseline, ignored_labels)
        comparisons["entities"] = _compare_results(exact, baseline_result, len(gold))
    if gold.sentences and predictions.has_sentence_labels:
        sentences = gold.match_sentences(predictions)
        sentence_scores = _estimate_sentence_scores(gold, sentences)
        if baseline and baseline.has_sentence_labels:
            comparisons["sentences"] = _compare_results(
                sentences, gold.match_sentences(baseline), len(gold)
            )
    return EvaluationResult(
        _estimate_entity_scores(exact, len(gold)),
        _estimate_entity_scores(match_by_overlap(exact.gold, exact.predicted), len(gold)),
        unseen,
        sentence_scores,
        comparisons,
    )


def _estimate_scores(result: MatchResult, document_count: int) -> ScoreWithIntervals:
    table = result.count_by_document(document_count)
    samples = [MatchCounts(*totals) for totals in sample_bootstrap_totals(table)]
    sampled_scores = {
        "precision": [sample.precision for sample in samples if sample.predicted],
        "recall": [sample.recall for sample in samples if sample.gold],
        "f1": [sample.f1 for sample in samples if sample.predicted or sample.gold],
    }
    counts = result.counts
    return ScoreWithIntervals(
        counts.precision,
        counts.recall,
        counts.f1,
        *counts,
        {name: compute_percentile_interval(scores) for name, scores in sampled_scores.items()},
    )


def _estimate_entity_scores(result: MatchResult, document_count: int) -> EntityScores:
    return EntityScores(
        _estimate_scores(result, document_count),
        {
            label: _estimate_scores(label_result, document_count)
            for label, label_result in result.group_by_label().items()
        },
    )


def _estimate_sentence_scores(gold: GoldCorpus, result: MatchResult) -> SentenceScores:
    all_positive = match_exactly(gold.positive_sentences, gold.sentences)
    sentence_counts = all_positive.count_by_document(len(gold))[:, 1]
    samples = sample_bootstrap_totals(
        np.column_stack([result.count_by_document(len(gold)), sentence_counts])
    )
    return SentenceScores(
        _estimate_scores(result, len(gold)),
        len(gold.sentences),
        all_positive.counts.f1,
        compute_mcc(result.counts, len(gold.sentences)),
        compute_percentile_interval(
            [compute_mcc(MatchCounts(*counts), total) for *counts, total in samples if total]
        ),
    )


def _compare_results(
    result: MatchResult, baseline: MatchResult, document_count: int
) -> PairedTestResult:
    tables = result.count_by_document(document_count), baseline.count_by_document(document_count)
    differences = [
        MatchCounts(*totals[:3]).f1 - MatchCounts(*totals[3:]).f1
        for totals in sample_bootstrap_totals(np.hstack(tables))
    ]
    f1, baseline_f1 = result.counts.f1, baseline.counts.f1
    return PairedTestResult(
        f1,
        baseline_f1,
        f1 - baseline_f1,
        compute_percentile_interval(differences),
        run_permutation_test(*tables),
    )
