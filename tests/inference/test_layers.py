import os
import subprocess
import sys

import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from layer_references import assert_relative_error, build_reference_lstm

from pharmatag.inference import layers
from pharmatag.inference.layers import BFLOAT16, FLOAT32, Parameters, convert_dtype, resolve_dtype
from pharmatag.layers.dense import Dense
from pharmatag.layers.lstm import BiLSTM
from pharmatag.layers.precision import as_array

GENERIC_CPU_SCRIPT = """
import torch
from pharmatag.inference import layers
from pharmatag.layers.lstm import BiLSTM
from pharmatag.layers.segments import Segments
from layer_references import build_reference_lstm

dtype = layers.resolve_dtype("auto")
assert dtype == layers.FLOAT32
torch.manual_seed(0)
lstm, inputs = BiLSTM(37, 19), torch.randn(9, 37, requires_grad=True)
parameters = layers.Parameters({k: v.numpy() for k, v in lstm.state_dict().items()}, dtype)
projections = lstm.project_inputs(inputs)
numpy_projections = layers.Dense(parameters, "projection")(inputs.numpy(force=True))
torch.testing.assert_close(torch.from_numpy(numpy_projections), projections)

offsets = torch.tensor([0, 2, 3, 4, 6, 9]).numpy()
reference = build_reference_lstm(lstm)
expected = torch.cat([reference(sequence)[0] for sequence in inputs.split([2, 1, 1, 2, 3])])
numpy_states = layers.BiLSTM(parameters)(numpy_projections, torch.arange(9).numpy(), offsets)
states = lstm(projections, Segments(offsets, inputs.device))
torch.testing.assert_close([torch.from_numpy(numpy_states), states], [expected, expected])
grads = [torch.autograd.grad(output.sum(), inputs) for output in (states, expected)]
torch.testing.assert_close(*grads)
"""


def export_parameters(module, precision):
    weights = {name: weight.numpy() for name, weight in module.state_dict().items()}
    return Parameters(weights, resolve_dtype(precision))


@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1))
@example([1 + 2**-8, 1 + 3 * 2**-8, -1 - 2**-8, 1 + 2**-8 + 2**-23])  # three ties and a near tie
def test_convert_dtype_matches_torch_bitwise(values):
    expected = torch.tensor(values).bfloat16()
    actual = convert_dtype(np.array(values, np.float32), BFLOAT16)
    assert actual.tobytes() == as_array(expected).tobytes()
    assert convert_dtype(actual, FLOAT32).tobytes() == expected.float().numpy().tobytes()


def test_convert_dtype_returns_contiguous_arrays():
    transposed = np.arange(6, dtype=np.float32).reshape(2, 3).T
    for dtype in (FLOAT32, BFLOAT16):
        converted = convert_dtype(transposed, dtype)
        assert converted.flags.c_contiguous
        assert convert_dtype(converted, FLOAT32).tolist() == transposed.tolist()


@given(shape=st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 140)))
def test_dense_matches_a_matrix_product_and_is_batch_invariant(precision, shape):
    torch.manual_seed(0)
    module, inputs = Dense(*shape[1:]), torch.randn(shape[:2])
    torch.nn.init.normal_(module.bias)
    dense = layers.Dense(export_parameters(torch.nn.Sequential(module), precision), "0")
    actual = dense(inputs.numpy())
    assert_relative_error(actual, inputs @ module.weight.T + module.bias, precision)
    assert actual.tobytes() == np.vstack([dense(row[None]) for row in inputs.numpy()]).tobytes()


@given(
    lengths=st.lists(st.integers(1, 9), min_size=1, max_size=40), width=st.sampled_from([3, 17, 40])
)
def test_lstm_matches_torch_and_is_batch_invariant(precision, lengths, width):
    torch.manual_seed(0)
    module, inputs = BiLSTM(5, width), torch.randn(sum(lengths), 5)
    reference = build_reference_lstm(module)
    lstm = layers.BiLSTM(export_parameters(module, precision))
    projections = lstm.project_inputs(inputs.numpy())
    rows, offsets = np.arange(sum(lengths)), np.cumsum([0, *lengths])
    actual = lstm(projections, rows, offsets)
    expected = torch.cat([reference(sequence)[0] for sequence in inputs.split(lengths)])
    assert_relative_error(convert_dtype(actual, FLOAT32), expected, precision)
    unbatched_states = [
        lstm(projections, sequence_rows, np.array([0, len(sequence_rows)]))
        for sequence_rows in np.split(rows, offsets[1:-1])
    ]
    assert actual.tobytes() == np.vstack(unbatched_states).tobytes()


def test_dense_and_lstm_kernels_match_torch_without_avx512(tmp_path):
    environment = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    subprocess.run([sys.executable, "-c", GENERIC_CPU_SCRIPT], env=environment, check=True)
