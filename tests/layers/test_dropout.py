import pytest
import torch

from pharmatag.layers.dropout import Dropout


@pytest.mark.parametrize("probability", [0.1, 0.5, 0.9])
def test_dropout_zeroes_the_given_fraction_and_preserves_the_mean(probability):
    torch.manual_seed(0)
    outputs = Dropout(probability)(torch.ones(999, 501))
    assert (outputs == 0).float().mean() == pytest.approx(probability, abs=0.005)
    assert outputs.mean() == pytest.approx(1, abs=0.02)
    assert Dropout(probability).eval()(torch.ones(9)).all()
