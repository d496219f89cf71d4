import numpy as np
import pytest

from pharmatag.metrics.matching import Mention
from pharmatag.training.thresholds import (
    Outcome,
    ScoredOutcomes,
    describe_recall_threshold,
    find_present_mentions,
    select_threshold,
)


def make_mention(start, end, label="ADE"):
    return Mention(0, ((start, end),), label)


def test_gold_mention_confirms_only_its_highest_scoring_prediction():
    gold = {make_mention(0, 10), make_mention(20, 25)}
    scores = {make_mention(0, 4): 0.2, make_mention(5, 12): 0.9, make_mention(20, 25, "Drug"): 1}
    assert find_present_mentions(gold, scores) == {make_mention(5, 12)}


@pytest.mark.parametrize("exact_rate", [1.0, 0.4])
def test_selected_threshold_maximizes_mean_f1_of_calibrated_scores(exact_rate):
    generator = np.random.default_rng(0)
    scores = generator.beta(0.5, 0.5, 40_000)
    is_present = generator.random(len(scores)) < scores
    is_exact = is_present & (generator.random(len(scores)) < exact_rate)
    outcomes = list(map(Outcome, scores.tolist(), is_present.tolist(), is_exact.tolist()))
    gold_count = 25_000

    def compute_mean_f1(threshold):
        mask = scores >= threshold
        return (is_present[mask].sum() + is_exact[mask].sum()) / (mask.sum() + gold_count)

    expected = max(np.arange(0, 1, 0.02), key=compute_mean_f1)
    actual = select_threshold(ScoredOutcomes(outcomes, gold_count), default=0.9)
    assert actual == pytest.approx(expected, abs=0.04)


def test_selected_threshold_stays_near_default_with_one_gold_annotation():
    result = ScoredOutcomes([Outcome(0.9, False, False)], gold_count=1)
    assert select_threshold(result, default=0.4) == 0.36


def test_recall_threshold_is_the_highest_that_reaches_the_recall():
    outcomes = [Outcome(0.3 + i / 100, True, False) for i in range(18)]
    outcomes += [Outcome(i / 40, False, False) for i in range(18)]
    result = ScoredOutcomes(outcomes, gold_count=20)
    assert describe_recall_threshold(result, 0.9) == "threshold 0.3000, with precision 75.0%"
    assert describe_recall_threshold(result, 0.95) == "not reachable; threshold 0 gives 90.0%"
