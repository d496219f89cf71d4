import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from pharmatag.evaluation.calibration import compute_calibration_bins, compute_calibration_error


def test_calibration_bins_match_scikit_learn():
    rng = np.random.default_rng(0)
    scores = rng.beta(4, 1, 400)
    is_correct = rng.random(400) < scores**2
    accuracy, mean_score = calibration_curve(is_correct, scores, n_bins=10, strategy="uniform")
    bins = compute_calibration_bins(list(zip(scores, is_correct, strict=True)))
    assert [score_bin.accuracy for score_bin in bins] == pytest.approx(accuracy)
    assert [score_bin.mean_score for score_bin in bins] == pytest.approx(mean_score)


def test_calibration_bins_are_half_open_except_the_last():
    bins = compute_calibration_bins([(0, False), (0.3, False), (0.9, True), (1, False)])
    assert [score_bin[:3] for score_bin in bins] == [(0, 0.1, 1), (0.3, 0.4, 1), (0.9, 1, 2)]
    assert compute_calibration_error(bins) == pytest.approx((0 + 0.3 + 2 * 0.45) / 4)
