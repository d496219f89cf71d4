"""The difference between two runs, with a confidence interval over seeds and documents."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

# Shape (documents, 2): each document's contribution to a score's numerator and denominator.
RatioCounts = NDArray[np.float64]


class PairedDifference(NamedTuple):
    """A mean over seeds and its 95% interval. With one seed, only documents contribute variance."""

    mean: float
    low: float
    high: float
    seed_count: int


def compute_f1_ratio(counts: NDArray[np.integer]) -> RatioCounts:
    """Return the numerator and denominator of F1 from one row of `MatchCounts` per document."""
    correct, predicted, gold = counts.T.astype(float)
    return np.column_stack([2 * correct, predicted + gold])


def estimate_paired_difference(
    ratios: Mapping[int, RatioCounts], baseline: Mapping[int, RatioCounts] | None = None
) -> PairedDifference:
    """Estimate the score of `ratios` minus that of `baseline` (default 0), both keyed by seed.

    The variance is that of the mean over seeds plus the jackknife variance over documents.
    Resampling three seeds would underestimate their variance, so the interval uses Student's t
    distribution with Satterthwaite's degrees of freedom.
    """
    differences = np.stack(
        [
            _compute_jackknife_scores(ratio)
            - (_compute_jackknife_scores(baseline[seed]) if baseline else 0)
            for seed, ratio in ratios.items()
        ]
    )
    per_seed, leave_one_out = differences[:, 0], differences[:, 1:].mean(axis=0)
    mean, seed_count, document_count = float(per_seed.mean()), len(per_seed), len(leave_one_out)
    if document_count < 2:
        return PairedDifference(mean, -1.0, 1.0, seed_count)
    # Each component is a variance and its degrees of freedom.
    components = [(leave_one_out.var() * (document_count - 1), document_count - 1)]
    if seed_count > 1:
        components.append((per_seed.var(ddof=1) / seed_count, seed_count - 1))
    if not (total_variance := sum(variance for variance, _ in components)):
        return PairedDifference(mean, mean, mean, seed_count)
    degrees_of_freedom = 1 / sum(
        (variance / total_variance) ** 2 / degrees for variance, degrees in components
    )
    margin = float(stdtrit(degrees_of_freedom, 0.975) * np.sqrt(total_variance))
    return PairedDifference(mean, max(mean - margin, -1.0), min(mean + margin, 1.0), seed_count)


def _compute_jackknife_scores(ratio: RatioCounts) -> NDArray[np.float64]:
    """Return the score on all documents, followed by each leave-one-out score."""
    total = ratio.sum(axis=0)
    numerators, denominators = np.vstack([total, total - ratio]).T
    return numerators / np.maximum(denominators, 1)
