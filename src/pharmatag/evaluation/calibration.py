"""Calibration: the agreement between confidence scores and observed accuracy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BIN_COUNT = 10


class CalibrationBin(NamedTuple):
    """The predictions with scores in [low, high). The last bin also includes `high`.

    The field names are columns of calibration.csv.
    """

    low: float
    high: float
    predictions: int
    mean_score: float
    accuracy: float


def compute_calibration_bins(outcomes: Sequence[tuple[float, bool]]) -> list[CalibrationBin]:
    """Return the non-empty bins of `outcomes`, which are (score, is_correct) pairs."""
    scores, is_correct = np.array(outcomes, float).reshape(-1, 2).T
    edges = np.arange(BIN_COUNT + 1) / BIN_COUNT
    bin_indices = edges[1:-1].searchsorted(scores, "right")
    return [
        CalibrationBin(
            edges[index],
            edges[index + 1],
            int(mask.sum()),
            scores[mask].mean(),
            is_correct[mask].mean(),
        )
        for index in range(BIN_COUNT)
        if (mask := bin_indices == index).any()
    ]


def compute_calibration_error(bins: Sequence[CalibrationBin]) -> float:
    """Return the expected calibration error (ECE) of `bins`."""
    errors = [abs(score_bin.mean_score - score_bin.accuracy) for score_bin in bins]
    return float(np.average(errors, weights=[score_bin.predictions for score_bin in bins]))
