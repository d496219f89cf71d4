from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bootstrap
from sklearn.metrics import matthews_corrcoef

from pharmatag.evaluation.statistics import (
    compute_mcc,
    compute_percentile_interval,
    run_permutation_test,
    sample_bootstrap_totals,
)
from pharmatag.metrics.counts import MatchCounts


def sample_table(document_count, recall, seed):
    gold = np.random.default_rng(0).poisson(4, document_count)
    rng = np.random.default_rng(seed)
    correct = rng.binomial(gold, recall)
    return np.column_stack([correct, correct + rng.poisson(1, document_count), gold])


def compute_f1(table):
    return MatchCounts(*table.sum(axis=0)).f1


@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_mcc_matches_scikit_learn(label_pairs):
    gold, predicted = zip(*label_pairs, strict=True)
    counts = MatchCounts(sum(map(all, label_pairs)), sum(predicted), sum(gold))
    assert compute_mcc(counts, len(gold)) == pytest.approx(matthews_corrcoef(gold, predicted))


def test_bootstrap_interval_matches_scipy():
    table = sample_table(60, 0.7, seed=1)
    expected = bootstrap(
        (np.arange(len(table)),),
        lambda indices: compute_f1(table[indices]),
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    samples = [MatchCounts(*totals).f1 for totals in sample_bootstrap_totals(table)]
    assert compute_percentile_interval(samples) == pytest.approx(tuple(expected), abs=0.005)


def test_bootstrap_is_independent_of_document_order():
    table = sample_table(30, 0.7, seed=1)
    assert sample_bootstrap_totals(table) == sample_bootstrap_totals(table[::-1])


@pytest.mark.parametrize("recall", [0.3, 0.6, 0.8])
def test_permutation_test_matches_exhaustive_enumeration(recall):
    left, right = sample_table(9, 0.8, seed=1), sample_table(9, recall, seed=2)
    differences = [
        abs(compute_f1(np.where(mask, right, left)) - compute_f1(np.where(mask, left, right)))
        for mask in np.array(list(product([False, True], repeat=9)))[:, :, None]
    ]
    expected = np.mean(np.array(differences) >= differences[0] - 1e-12)
    assert run_permutation_test(left, right) == pytest.approx(expected, abs=0.015)


def test_permutation_test_returns_1_for_equal_tables():
    table = sample_table(9, 0.8, seed=1)
    assert run_permutation_test(table, table) == 1
