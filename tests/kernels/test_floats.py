import numpy as np

from pharmatag.kernels.floats import tanh


def test_tanh_is_accurate_and_bounded():
    inputs = np.linspace(-40, 40, 4001, dtype=np.float32)
    actual = np.array([tanh(value) for value in inputs])
    assert np.abs(actual - np.tanh(inputs)).max() < 2e-6
    assert np.abs(actual).max() <= 1
