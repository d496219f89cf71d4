from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.kernels.crf import run_forward_backward
from pharmatag.kernels.crf_decoding import BEAM_SIZE, decode_by_presence, decode_viterbi
from pharmatag.text.bio import build_transition_mask, decode_tags


def sample_crf(length, label_count, seed, scale=2):
    generator, mask = np.random.default_rng(seed), build_transition_mask(label_count)
    emissions = generator.normal(0, scale, (length, 2 * label_count + 1)).astype(np.float32)
    return emissions, generator.normal(size=mask.shape) + mask


def list_spans(tags):
    return list(zip(*(column.tolist() for column in decode_tags(np.array(tags))), strict=True))


def enumerate_span_probabilities(emissions, transitions):
    weights = {
        path: np.exp(
            emissions[range(len(path)), path].sum(dtype=float)
            + sum(transitions[i, j] for i, j in pairwise([-1, *path, -1]))
        )
        for path in product(range(emissions.shape[1]), repeat=len(emissions))
    }
    probabilities, total = Counter(), sum(weights.values())
    for path, weight in weights.items():
        if weight:
            probabilities.update(dict.fromkeys(list_spans(path), weight / total))
    return probabilities


@given(st.integers(1, 4), st.integers(0, 999), st.sampled_from([0.01, 0.2]))
def test_decode_by_presence_matches_enumeration(length, seed, min_probability):
    emissions, transitions = sample_crf(length, 2, seed)
    probabilities = enumerate_span_probabilities(emissions, transitions)
    spans, expected = {s: p for s, p in probabilities.items() if p >= min_probability}, {}
    while spans:
        groups = [
            [span for span in spans if span[0] <= token < span[1] and span[2] == label]
            for token, label in product(range(length), range(2))
        ]
        presence, _, best_span = max(
            (round(sum(map(spans.get, group)), 9), spans[span], span)
            for group in groups
            for span in group
        )
        expected[best_span] = presence
        spans = {s: p for s, p in spans.items() if s[1] <= best_span[0] or best_span[1] <= s[0]}
    offsets = np.array([0, length])
    tags, scores = decode_by_presence(emissions, offsets, transitions, min_probability)
    assert {span: scores[span[0]] for span in list_spans(tags)} == pytest.approx(expected, abs=1e-6)


def test_decode_by_presence_is_confident_despite_uncertain_boundaries():
    # The second token is certainly in an entity. Each neighbour is equally likely to be in it.
    emissions = np.array([[0, 0, -30], [-30, 0, 0], [0, -30, 0]], np.float32)
    transitions = build_transition_mask(1)
    transitions[1, 1] = -30
    tags, scores = decode_by_presence(emissions, np.array([0, 3]), transitions, 0.01)
    ((start, end, _),) = list_spans(tags)
    assert start <= 1 < end
    assert scores[start] == pytest.approx(1)


@given(st.integers(0, 999))
def test_beam_approximates_marginals_and_gives_valid_paths(seed):
    emissions, transitions = sample_crf(12, 60, seed, scale=6)
    potentials = np.exp(transitions)
    _, exact_alpha, exact_beta, _ = run_forward_backward(emissions, potentials, emissions.shape[1])
    _, alpha, beta, _ = run_forward_backward(emissions, potentials, BEAM_SIZE)
    assert np.count_nonzero(alpha, axis=1).max() == BEAM_SIZE
    assert (alpha * beta).sum(1) == pytest.approx(1)
    assert np.median(np.abs(alpha * beta - exact_alpha * exact_beta).sum(1)) < 0.05
    tags, _ = decode_viterbi(emissions, np.array([0, 12]), transitions)
    assert np.isfinite(transitions[[-1, *tags], [*tags, -1]]).all()
