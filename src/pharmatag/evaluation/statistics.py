"""Resampling statistics over counts. The unit is the document, since its errors are correlated.

Documents with equal counts are exchangeable, so both resampling methods sample the multiplicity
of each unique row. The result is exact, and the cost is nearly independent of the corpus size.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pharmatag.metrics.counts import MatchCounts

type CountTable = NDArray[np.int64]  # one row of counts per document
type Interval = tuple[float, float]

RESAMPLE_COUNT = 2_000
PERMUTATION_COUNT = 10_000
_BATCH_SIZE = 50  # samples per call to the generator; this limits memory use
_SEED = 0


def compute_mcc(counts: MatchCounts, total: int) -> float:
    """Return the Matthews correlation of `total` binary predictions, or 0 if it is undefined."""
    correct, predicted, gold = counts
    denominator = math.sqrt(predicted * gold * (total - predicted) * (total - gold))
    return (total * correct - predicted * gold) / denominator if denominator else 0.0


def sample_bootstrap_totals(table: CountTable) -> list[list[int]]:
    """Return the column totals of `table` for each bootstrap resample of its rows."""
    rows, multiplicities = _find_unique_rows(table)
    rng = np.random.default_rng(_SEED)
    totals = [
        rng.multinomial(len(table), multiplicities / len(table), _BATCH_SIZE) @ rows
        for _ in range(RESAMPLE_COUNT // _BATCH_SIZE)
    ]
    return np.concatenate(totals).tolist()


def compute_percentile_interval(samples: Sequence[float]) -> Interval | None:
    """Return the central 95% interval of `samples`, or None if there are none."""
    return tuple(np.percentile(samples, [2.5, 97.5]).tolist()) if samples else None


def run_permutation_test(table: CountTable, other_table: CountTable) -> float:
    """Return the two-sided p-value of the F1 difference between two systems' `MatchCounts`.

    Each permutation swaps the two systems' counts on a random subset of the documents.
    """
    totals, other_totals = table.sum(axis=0), other_table.sum(axis=0)
    rows, multiplicities = _find_unique_rows(other_table - table)
    rng = np.random.default_rng(_SEED)

    def compute_difference(delta: CountTable) -> float:
        return abs(MatchCounts(*(totals + delta)).f1 - MatchCounts(*(other_totals - delta)).f1)

    # The tolerance keeps a rounding error from breaking a tie.
    observed_difference = compute_difference(np.zeros(3, np.int64)) - 1e-12
    extreme_count = sum(
        compute_difference(delta) >= observed_difference
        for _ in range(PERMUTATION_COUNT // _BATCH_SIZE)
        for delta in rng.binomial(multiplicities, 0.5, (_BATCH_SIZE, len(rows))) @ rows
    )
    return (int(extreme_count) + 1) / (PERMUTATION_COUNT + 1)


def _find_unique_rows(table: CountTable) -> tuple[CountTable, NDArray[np.int64]]:
    """Return the unique rows and their multiplicities, many times faster than `np.unique`."""
    table = table[np.lexsort(table.T)]
    start_indices = np.flatnonzero(np.append(True, np.diff(table, axis=0).any(axis=1)))
    return table[start_indices], np.diff(start_indices, append=len(table))
