import torch
from hypothesis import given
from hypothesis import strategies as st
from layer_references import assert_relative_error
from torch.testing import assert_close

from pharmatag.layers.dense import Dense
from pharmatag.layers.precision import set_precision


@given(shape=st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 140)))
def test_dense_matches_a_matrix_product(precision, shape):
    torch.manual_seed(0)
    dense, inputs = Dense(*shape[1:]), torch.randn(shape[:2])
    torch.nn.init.normal_(dense.bias)
    set_precision(dense, precision)
    assert_relative_error(dense(inputs), inputs @ dense.weight.T + dense.bias, precision)


def test_dense_backpropagates_only_to_trainable_columns():
    dense, inputs = Dense(5, 3, trainable_width=2), torch.randn(4, 5, requires_grad=True)
    dense(inputs).sum().backward()
    assert_close(inputs.grad[:, :2], dense.weight.sum(0)[:2].expand(4, 2))
    assert not inputs.grad[:, 2:].any()
