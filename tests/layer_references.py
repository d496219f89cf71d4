"""Reference implementations and tolerances for the tests of the torch and NumPy layers."""

import torch

TOLERANCES = {"float32": 1e-4, "auto": 3e-2}


def assert_relative_error(actual, expected, precision):
    """Assert that the norm of the error is within the relative tolerance of `precision`."""
    error = torch.as_tensor(actual).float() - expected
    assert error.norm() <= TOLERANCES[precision] * expected.norm() + 1e-6


def build_reference_lstm(lstm):
    """Return a torch.nn.LSTM with the weights of the BiLSTM `lstm`."""
    projection = lstm.projection
    reference = torch.nn.LSTM(projection.weight.shape[1], lstm.width, bidirectional=True)
    for direction, suffix in enumerate(["l0", "l0_reverse"]):
        getattr(reference, f"weight_ih_{suffix}").data = projection.weight.data.chunk(2)[direction]
        getattr(reference, f"bias_ih_{suffix}").data = projection.bias.data.chunk(2)[direction]
        getattr(reference, f"weight_hh_{suffix}").data = lstm.weight.data[direction]
        getattr(reference, f"bias_hh_{suffix}").data.zero_()
    return reference
