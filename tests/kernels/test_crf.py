"""The CRF kernels, compared with an enumeration of all tag sequences."""

from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from factories import make_segments
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from pharmatag.kernels.crf_decoding import decode_by_marginals, decode_viterbi
from pharmatag.layers.crf import CRF
from pharmatag.text.bio import decode_tags

TAG_NAMES = ["O", "B-x", "I-x", "B-y", "I-y"]
LENGTHS = st.lists(st.integers(1, 4), min_size=1, max_size=3)
SEEDS = st.integers(0, 999)


def is_valid_path(path):
    names = ["O", *(TAG_NAMES[tag] for tag in path)]
    return all(name[0] != "I" or previous[2:] == name[2:] for previous, name in pairwise(names))


def enumerate_paths(crf, emissions):
    """Return the valid tag sequences, and the log-probability of each."""
    paths = list(filter(is_valid_path, product(range(5), repeat=len(emissions))))
    tags = torch.tensor(paths)
    padded_tags = torch.nn.functional.pad(tags, (1, 1), value=5)
    scores = emissions[torch.arange(len(emissions)), tags].sum(1)
    scores = scores + crf.transitions[padded_tags[:, :-1], padded_tags[:, 1:]].sum(1)
    return paths, scores.log_softmax(0)


def list_spans(tags):
    return list(zip(*(column.tolist() for column in decode_tags(np.array(tags))), strict=True))


def sum_span_probabilities(paths, log_probabilities):
    marginals = Counter()
    for path, probability in zip(paths, log_probabilities.exp().tolist(), strict=True):
        marginals.update(dict.fromkeys(list_spans(path), probability))
    return marginals


def build_kernel_arguments(crf, emissions, lengths):
    transitions = (crf.transitions + crf.transition_mask).numpy(force=True)
    return emissions.numpy(force=True), np.cumsum([0, *lengths]), transitions


def make_random_inputs(lengths, seed):
    torch.manual_seed(seed)
    crf = CRF(2, learn_transitions=True)
    torch.nn.init.normal_(crf.transitions)
    return crf, (2 * torch.randn(sum(lengths), 5)).requires_grad_()


@given(LENGTHS, SEEDS)
def test_crf_loss_and_gradients_match_enumeration(lengths, seed):
    crf, emissions = make_random_inputs(lengths, seed)
    expected, tags = 0, []
    for sentence_emissions in emissions.split(lengths):
        paths, log_probabilities = enumerate_paths(crf, sentence_emissions)
        expected -= log_probabilities[seed % len(paths)]
        tags += paths[seed % len(paths)]
    actual = crf.compute_loss(emissions, torch.tensor(tags), make_segments(*lengths))
    assert_close(actual, expected, atol=1e-4, rtol=1e-5)
    inputs = [emissions, crf.transitions]
    assert_close(torch.autograd.grad(3 * actual, inputs), torch.autograd.grad(3 * expected, inputs))


@given(LENGTHS, SEEDS)
def test_decode_viterbi_matches_enumeration(lengths, seed):
    crf, emissions = make_random_inputs(lengths, seed)
    tags, probabilities = decode_viterbi(*build_kernel_arguments(crf, emissions, lengths))
    for start, end in pairwise(np.cumsum([0, *lengths])):
        paths, log_probabilities = enumerate_paths(crf, emissions[start:end])
        best_path = paths[log_probabilities.argmax()]
        assert tuple(tags[start:end]) == best_path
        marginals = sum_span_probabilities(paths, log_probabilities)
        for span in list_spans(best_path):
            assert probabilities[start + span[0]] == pytest.approx(marginals[span], abs=1e-5)


@given(LENGTHS, SEEDS, st.sampled_from([0.01, 0.2, 0.6]))
def test_decode_by_marginals_matches_enumeration(lengths, seed, min_probability):
    crf, emissions = make_random_inputs(lengths, seed)
    arguments = build_kernel_arguments(crf, emissions, lengths)
    tags, probabilities = decode_by_marginals(*arguments, min_probability)
    for start, end in pairwise(np.cumsum([0, *lengths])):
        marginals = sum_span_probabilities(*enumerate_paths(crf, emissions[start:end]))
        expected = {}
        for span, probability in marginals.most_common():
            is_disjoint = all(span[1] <= other[0] or other[1] <= span[0] for other in expected)
            if probability >= min_probability and is_disjoint:
                expected[span] = probability
        actual = {span: probabilities[start + span[0]] for span in list_spans(tags[start:end])}
        assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("learn_transitions", [True, False])
def test_decode_viterbi_never_starts_a_span_with_an_inside_tag(learn_transitions):
    crf = CRF(2, learn_transitions=learn_transitions)
    emissions = torch.tensor([[0.0, 1, 50, 0, 0], [0, 0, 0, 1, 50], [0, 0, 0, 0, 50]])
    tags, _ = decode_viterbi(*build_kernel_arguments(crf, emissions, [2, 1]))
    assert is_valid_path(tags[:2])
    assert is_valid_path(tags[2:])


def test_crf_does_not_overflow_on_a_long_sentence_with_large_emissions():
    torch.manual_seed(0)
    crf, emissions = CRF(2, learn_transitions=True), 60 * torch.randn(1000, 5)
    tags, probabilities = decode_viterbi(*build_kernel_arguments(crf, emissions, [1000]))
    assert crf.compute_loss(emissions, torch.as_tensor(tags), make_segments(1000)).isfinite()
    assert ((probabilities >= 0) & (probabilities < 1 + 1e-9)).all()
