import torch
from factories import make_segments
from hypothesis import given
from hypothesis import strategies as st
from layer_references import assert_relative_error, build_reference_lstm
from torch.testing import assert_close

from pharmatag.layers.lstm import BiLSTM, gather_last_states
from pharmatag.layers.precision import set_precision

LENGTHS = st.lists(st.integers(1, 9), min_size=1, max_size=40)


@given(lengths=LENGTHS, width=st.sampled_from([3, 17, 40]))
def test_lstm_states_and_gradients_match_torch(precision, lengths, width):
    torch.manual_seed(0)
    lstm = BiLSTM(5, width)
    reference = build_reference_lstm(lstm)
    set_precision(lstm, precision)
    inputs = torch.randn(sum(lengths), 5, requires_grad=True)
    state_grads = torch.randn(sum(lengths), 2 * width)

    expected = torch.cat([reference(sequence)[0] for sequence in inputs.split(lengths)])
    expected_loss = (expected * state_grads).sum()
    (expected_input_grad,) = torch.autograd.grad(expected_loss, inputs, retain_graph=True)
    expected_loss.backward(inputs=list(reference.parameters()))
    actual = lstm(lstm.project_inputs(inputs), make_segments(*lengths))
    (actual * state_grads).sum().backward()

    assert_relative_error(actual, expected, precision)
    assert_relative_error(inputs.grad, expected_input_grad, precision)
    for name, grad in {
        "weight_hh": lstm.weight.grad.flatten(0, 1),
        "weight_ih": lstm.projection.weight.grad,
        "bias_ih": lstm.projection.bias.grad,
    }.items():
        grads = [getattr(reference, name + suffix).grad for suffix in ("_l0", "_l0_reverse")]
        assert_relative_error(grad, torch.cat(grads), precision)


@given(LENGTHS)
def test_lstm_gpu_implementation_matches_the_kernel(lengths):
    torch.manual_seed(0)
    lstm, sequences = BiLSTM(5, 7), make_segments(*lengths)
    projections = lstm.project_inputs(torch.randn(sum(lengths), 5))
    states = [lstm(projections, sequences), lstm.run_torch_lstm(projections, sequences)]
    assert_close(*states)
    assert_close(*(torch.autograd.grad(s.sum(), [projections, lstm.weight]) for s in states))


def test_gather_last_states_matches_torch_final_states():
    torch.manual_seed(0)
    lstm, inputs, sequences = BiLSTM(5, 4), torch.randn(7, 5), make_segments(3, 4)
    reference = build_reference_lstm(lstm)
    expected = [reference(sequence)[1][0].flatten() for sequence in inputs.split([3, 4])]
    states = lstm(lstm.project_inputs(inputs), sequences)
    assert_close(gather_last_states(states, sequences), torch.stack(expected))
