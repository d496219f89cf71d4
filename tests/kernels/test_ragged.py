import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from pharmatag.kernels import ragged
from pharmatag.layers.precision import as_array

LENGTHS = st.lists(st.integers(1, 20), min_size=1, max_size=8)
WIDTHS = st.integers(1, 40)


@given(LENGTHS, WIDTHS, st.sampled_from([torch.float32, torch.bfloat16]))
def test_sum_segments_matches_torch(lengths, width, dtype):
    torch.manual_seed(0)
    values, weights = torch.randn(sum(lengths), width).to(dtype), torch.randn(sum(lengths))
    expected = [segment.sum(0) for segment in (weights[:, None] * values.float()).split(lengths)]
    actual = ragged.sum_segments(as_array(values), weights.numpy(), np.cumsum([0, *lengths]))
    assert_close(torch.from_numpy(actual), torch.stack(expected))


@given(LENGTHS, WIDTHS)
def test_compute_segment_maxima_matches_torch(lengths, width):
    torch.manual_seed(0)
    values = torch.randn(sum(lengths), width)
    actual = ragged.compute_segment_maxima(values.numpy(), np.cumsum([0, *lengths]))
    assert actual.tolist() == [segment.amax(0).tolist() for segment in values.split(lengths)]


@given(LENGTHS, st.sampled_from([1, 1000]), st.sampled_from([-1000, 0, 1000]))
def test_compute_segment_log_softmax_matches_torch_at_any_magnitude(lengths, scale, shift):
    torch.manual_seed(0)
    scores = scale * torch.randn(sum(lengths)) + shift
    expected = torch.cat([segment.log_softmax(0) for segment in scores.split(lengths)])
    actual = ragged.compute_segment_log_softmax(scores.numpy(), np.cumsum([0, *lengths]))
    assert_close(torch.from_numpy(actual), expected)


@given(st.lists(st.integers(0, 5), min_size=1), st.data())
def test_gather_segments_matches_list_indexing(lengths, data):
    indices = data.draw(st.lists(st.integers(0, len(lengths) - 1)))
    segments = torch.arange(sum(lengths)).split(lengths)
    rows, offsets = ragged.gather_segments(np.cumsum([0, *lengths]), np.array(indices, np.int64))
    assert rows.tolist() == [row for index in indices for row in segments[index].tolist()]
    assert offsets.tolist() == np.cumsum([0, *(lengths[index] for index in indices)]).tolist()
