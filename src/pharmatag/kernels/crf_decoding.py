"""Decoders for the CRF of `kernels.crf`, whose docstring defines the arguments.

Each decoder returns BIO tags (tokens,) and, at each B tag, the entity's probability (tokens,).
"""

import numpy as np

from pharmatag.kernels.crf import prune_scores, run_forward_backward
from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.ragged import Float32Array, Float64Array, Indices

BEAM_SIZE = 21  # decoding is exact for up to 10 labels, and linear in the label count beyond


@kernel
def decode_viterbi(
    emissions: Float32Array, offsets: Indices, transitions: Float64Array
) -> tuple[Indices, Float64Array]:
    """Return the most probable path, and the marginal probability of each span on it."""
    tags, probabilities = np.zeros(len(emissions), np.int64), np.zeros(len(emissions))
    potentials = np.exp(transitions)
    for sentence in range(len(offsets) - 1):
        rows = slice(offsets[sentence], offsets[sentence + 1])
        _find_best_path(emissions[rows], transitions, tags[rows])
        if tags[rows].any():
            _score_spans(emissions[rows], potentials, tags[rows], probabilities[rows])
    return tags, probabilities


@kernel
def decode_by_marginals(
    emissions: Float32Array, offsets: Indices, transitions: Float64Array, min_probability: float
) -> tuple[Indices, Float64Array]:
    """Select non-overlapping spans in order of marginal probability, down to `min_probability`."""
    tags, probabilities = np.zeros(len(emissions), np.int64), np.zeros(len(emissions))
    potentials = np.exp(transitions)
    for sentence in range(len(offsets) - 1):
        offset = offsets[sentence]
        spans = _list_spans(emissions[offset : offsets[sentence + 1]], potentials, min_probability)
        for negative_probability, start, end, begin_tag in spans:
            span_tags = tags[offset + start : offset + end]
            if not span_tags.any():
                span_tags[:] = begin_tag + 1
                span_tags[0], probabilities[offset + start] = begin_tag, -negative_probability
    return tags, probabilities


@kernel
def decode_by_presence(
    emissions: Float32Array, offsets: Indices, transitions: Float64Array, min_probability: float
) -> tuple[Indices, Float64Array]:
    """Select mentions by the probability that they are present, and then their boundaries.

    A token's mass for a label is the summed probability of the remaining spans that contain it.
    The highest mass is the next mention's probability, and the most probable of its spans gives
    the boundaries. The spans that overlap the mention are then removed, so none counts twice.
    """
    tags, probabilities = np.zeros(len(emissions), np.int64), np.zeros(len(emissions))
    potentials = np.exp(transitions)
    for sentence in range(len(offsets) - 1):
        offset = offsets[sentence]
        sentence_emissions = emissions[offset : offsets[sentence + 1]]
        spans = _list_spans(sentence_emissions, potentials, min_probability)
        masses = np.zeros(sentence_emissions.shape)
        for negative_probability, start, end, begin_tag in spans:
            for t in range(start, end):
                masses[t, begin_tag] -= negative_probability
        while spans:
            presence, best_span = 0.0, spans[0]
            for span in spans:  # in order of probability, so the most probable one wins a tie
                for t in range(span[1], span[2]):
                    if masses[t, span[3]] > presence:
                        presence, best_span = masses[t, span[3]], span
            _, best_start, best_end, best_tag = best_span
            for t in range(best_start, best_end):
                tags[offset + t] = best_tag + (t > best_start)
            probabilities[offset + best_start] = presence
            for negative_probability, start, end, begin_tag in spans:
                for t in range(start, end if start < best_end and best_start < end else start):
                    masses[t, begin_tag] += negative_probability
            spans = [span for span in spans if span[1] >= best_end or span[2] <= best_start]
    return tags, probabilities


@kernel
def _list_spans(
    emissions: Float32Array, potentials: Float64Array, min_probability: float
) -> list[tuple[float, int, int, int]]:
    """Return the sorted (-probability, start, end, B tag) of spans that reach `min_probability`."""
    _, alpha, beta, factors = run_forward_backward(emissions, potentials, BEAM_SIZE)
    spans = []
    for start in range(len(emissions)):
        for begin_tag in range(1, emissions.shape[1], 2):
            t, tag, prefix_score = start, begin_tag, alpha[start, begin_tag]
            while prefix_score * beta[t, tag] >= min_probability:
                probability, prefix_score = _extend_span(
                    prefix_score, t, tag, potentials, beta, factors
                )
                if probability >= min_probability:
                    spans.append((-probability, start, t + 1, begin_tag))
                t, tag = min(t + 1, len(emissions) - 1), begin_tag + 1
    spans.sort()
    return spans


@inline
def _extend_span(
    prefix_score: float,
    t: int,
    tag: int,
    potentials: Float64Array,
    beta: Float64Array,
    factors: Float64Array,
) -> tuple[float, float]:
    """Return the probability that a span ends at token `t`, and its prefix score at `t + 1`."""
    if t + 1 == len(beta):
        return prefix_score * beta[t, tag], 0.0
    inside_tag = tag + tag % 2
    next_score = prefix_score * potentials[tag, inside_tag] * factors[t + 1, inside_tag]
    return prefix_score * beta[t, tag] - next_score * beta[t + 1, inside_tag], next_score


@kernel
def _find_best_path(emissions: Float32Array, transitions: Float64Array, tags: Indices) -> None:
    """Write the Viterbi path of one sentence into `tags`."""
    length, tag_count = emissions.shape
    start_stop_tag = tag_count
    scores = np.full((length, tag_count), -np.inf)
    for t in range(length):
        for i in range(tag_count if t else 0):
            for j in range(tag_count if scores[t - 1, i] > -np.inf else 0):
                scores[t, j] = max(scores[t, j], scores[t - 1, i] + transitions[i, j])
        for j in range(tag_count):
            scores[t, j] = (scores[t, j] if t else transitions[start_stop_tag, j]) + emissions[t, j]
        if tag_count > BEAM_SIZE:
            prune_scores(scores[t], BEAM_SIZE, -np.inf)
    next_tag = start_stop_tag
    for t in range(length - 1, -1, -1):
        best_score = -np.inf
        for i in range(tag_count):
            if scores[t, i] + transitions[i, next_tag] > best_score:
                best_score, tags[t] = scores[t, i] + transitions[i, next_tag], i
        next_tag = tags[t]


@kernel
def _score_spans(
    emissions: Float32Array, potentials: Float64Array, tags: Indices, probabilities: Float64Array
) -> None:
    """Write the marginal probability of each span of `tags` into `probabilities`."""
    _, alpha, beta, factors = run_forward_backward(emissions, potentials, BEAM_SIZE)
    for start in range(len(tags)):
        if tags[start] % 2:
            t, prefix_score = start, alpha[start, tags[start]]
            while t < len(tags) and (t == start or tags[t] == tags[start] + 1):
                probabilities[start], prefix_score = _extend_span(
                    prefix_score, t, tags[t], potentials, beta, factors
                )
                t += 1
