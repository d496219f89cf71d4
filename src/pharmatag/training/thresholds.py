"""Selection of decision thresholds on dev, and the thresholds that reach a given recall."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from pharmatag.document import Document
from pharmatag.heads.protocol import SENTENCE_KEY
from pharmatag.metrics.documents import align_sentence_scores, collect_mentions
from pharmatag.metrics.matching import Mention, iter_overlapping_pairs

TARGET_RECALLS = (0.90, 0.95)
_PRIOR_GOLD_COUNT = 10  # the weight of each prior, in annotations
_MAX_UNCERTAIN_SCORE = 0.8


class Outcome(NamedTuple):
    """The evaluation of one prediction. For a sentence, both fields are its gold label."""

    score: float
    is_present: bool
    is_exact: bool


class ScoredOutcomes(NamedTuple):
    """The outcomes of one label or task, and its number of gold annotations."""

    outcomes: list[Outcome]
    gold_count: int


def find_present_mentions(gold: set[Mention], scores: dict[Mention, float]) -> set[Mention]:
    """Return the mentions of `scores` that overlap a gold mention with the same label.

    Each gold mention confirms only its highest-scoring prediction.
    """
    pairs = [(g, p) for g, p in iter_overlapping_pairs(gold, scores) if g.label == p.label]
    matches: dict[Mention, Mention] = {}
    present_mentions = set()
    for gold_mention, mention in sorted(pairs, key=lambda pair: (-scores[pair[1]], pair)):
        if mention not in present_mentions and matches.setdefault(gold_mention, mention) == mention:
            present_mentions.add(mention)
    return present_mentions


def collect_outcomes(
    gold: Sequence[Document], predictions: Sequence[Document]
) -> dict[str, ScoredOutcomes]:
    """Return the outcomes of each label of `gold`, and of SENTENCE_KEY if it has a positive one.

    `predictions` must have been made with threshold 0.
    """
    gold_mentions = collect_mentions(gold)
    scores = {
        Mention(index, entity.spans, entity.label): entity.score or 0.0
        for index, document in enumerate(predictions)
        for entity in document.entities
    }
    present_mentions = find_present_mentions(gold_mentions, scores)
    gold_counts = Counter(mention.label for mention in gold_mentions)
    results = {label: ScoredOutcomes([], gold_counts[label]) for label in sorted(gold_counts)}
    for mention, score in scores.items():
        if mention.label in results:
            results[mention.label].outcomes.append(
                Outcome(score, mention in present_mentions, mention in gold_mentions)
            )
    outcomes = [Outcome(s, label, label) for label, s in align_sentence_scores(gold, predictions)]
    positive_count = sum(outcome.is_present for outcome in outcomes)
    if positive_count and any(outcome.score for outcome in outcomes):
        results[SENTENCE_KEY] = ScoredOutcomes(outcomes, positive_count)
    return results


def select_threshold(result: ScoredOutcomes, default: float) -> float:
    """Return the threshold that maximizes the mean F of the overlap F1 and the exact F1.

    A prediction raises F if its expected credit exceeds F / 2 (Lipton et al. 2014). That credit is
    score * (1 + r) / 2, where r is the rate of exact boundaries among uncertain, present mentions.
    The estimate F / (1 + r) varies less between dev sets than the best observed threshold. It is
    shrunk towards `default` if there are few gold annotations.
    """
    outcomes = sorted(result.outcomes, key=lambda outcome: -outcome.score)
    credits = np.cumsum([(outcome.is_present + outcome.is_exact) / 2 for outcome in outcomes])
    best_f1 = (2 * credits / (np.arange(len(outcomes)) + 1 + result.gold_count)).max(initial=0)
    is_exact = [o.is_exact for o in outcomes if o.is_present and o.score < _MAX_UNCERTAIN_SCORE]
    exact_rate = (sum(is_exact) + _PRIOR_GOLD_COUNT) / (len(is_exact) + _PRIOR_GOLD_COUNT)
    weight = result.gold_count / (result.gold_count + _PRIOR_GOLD_COUNT)
    return round(float(weight * best_f1 / (1 + exact_rate) + (1 - weight) * default), 2)


def describe_recall_threshold(result: ScoredOutcomes, recall: float) -> str:
    """Describe the highest threshold that reaches `recall` by overlap, and its precision."""
    present_scores = sorted((o.score for o in result.outcomes if o.is_present), reverse=True)
    required_count = ceil(round(recall * result.gold_count, 6))
    if required_count > len(present_scores):
        return f"not reachable; threshold 0 gives {len(present_scores) / result.gold_count:.1%}"
    threshold = present_scores[required_count - 1]
    precision = np.mean([o.is_present for o in result.outcomes if o.score >= threshold])
    return f"threshold {threshold:.4f}, with precision {precision:.1%}"
