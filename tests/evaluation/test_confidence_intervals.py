import numpy as np
import pytest
from scipy.stats import ttest_rel

from pharmatag.evaluation.confidence_intervals import compute_f1_ratio, estimate_paired_difference
from pharmatag.evaluation.statistics import compute_percentile_interval, sample_bootstrap_totals
from pharmatag.metrics.counts import MatchCounts


def sample_counts(gold_counts, recall, rng):
    """Return per-document counts of a system that has no false positives."""
    correct_counts = rng.binomial(gold_counts, recall)
    return np.column_stack([correct_counts, correct_counts, gold_counts])


def compute_f1_difference(totals):
    return MatchCounts(*totals[:3]).f1 - MatchCounts(*totals[3:]).f1


def test_paired_difference_matches_bootstrap_for_one_seed():
    rng = np.random.default_rng(0)
    gold_counts = rng.poisson(4, 300)
    tables = [sample_counts(gold_counts, recall, rng) for recall in (0.8, 0.7)]
    samples = sample_bootstrap_totals(np.hstack(tables))
    expected = compute_percentile_interval(list(map(compute_f1_difference, samples)))
    difference = estimate_paired_difference(*({1: compute_f1_ratio(table)} for table in tables))
    assert difference.mean == pytest.approx(compute_f1_difference(np.hstack(tables).sum(0)))
    assert (difference.low, difference.high) == pytest.approx(expected, abs=0.002)


def test_paired_difference_matches_t_interval_for_identical_documents():
    scores_by_run = [80, 83, 81], [79, 80, 80.5]
    ratios_by_run = (
        {seed: np.tile([score, 100.0], (9, 1)) for seed, score in enumerate(scores)}
        for scores in scores_by_run
    )
    difference = estimate_paired_difference(*ratios_by_run)
    expected = ttest_rel(*scores_by_run).confidence_interval()
    assert (100 * difference.low, 100 * difference.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("seed_std", [0, 0.01, 0.05])
def test_paired_difference_has_nominal_coverage_with_three_seeds(seed_std):
    rng, contains_zero = np.random.default_rng(0), []
    for _ in range(300):
        gold_counts, ratios_by_run = rng.poisson(4, 150), []
        for _ in range(2):  # The runs have equal expected recall, which varies by document.
            recall = rng.uniform(0.5, 0.8, len(gold_counts))
            ratios_by_run.append(
                {
                    seed: compute_f1_ratio(sample_counts(gold_counts, recall + shift, rng))
                    for seed, shift in enumerate(rng.normal(0, seed_std, 3))
                }
            )
        difference = estimate_paired_difference(*ratios_by_run)
        contains_zero.append(difference.low <= 0 <= difference.high)
    assert 0.92 <= np.mean(contains_zero) < 1


def test_paired_difference_interval_is_maximal_for_one_document():
    difference = estimate_paired_difference({seed: np.array([[1.0, 2.0]]) for seed in (1, 2)})
    assert (difference.mean, difference.low, difference.high) == (0.5, -1, 1)
