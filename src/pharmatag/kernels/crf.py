"""The forward-backward algorithm and the likelihood of a linear-chain CRF over BIO tags.

Sentences are concatenated: sentence i is tokens `offsets[i]:offsets[i + 1]`. `emissions` is
(tokens, tags). `transitions` is (tags + 1, tags + 1), from the row's tag to the column's, with
minus infinity for an invalid transition. Its last row is the start state, and its last column the
stop state. `potentials` is `exp(transitions)`.
"""

import numpy as np

from pharmatag.kernels.jit import kernel
from pharmatag.kernels.ragged import Float32Array, Float64Array, Indices


@kernel
def compute_negative_log_likelihood(
    emissions: Float32Array,
    tags: Indices,
    offsets: Indices,
    transitions: Float64Array,
    emission_grads: Float32Array,
    transition_grads: Float64Array,
) -> float:
    """Return the loss summed over sentences. Fill `emission_grads`; add to `transition_grads`.

    Each gradient is the expected count minus the observed count.
    """
    tag_count = start_stop_tag = emissions.shape[1]
    loss = 0.0
    potentials = np.exp(transitions)
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        log_partition, alpha, beta, factors = run_forward_backward(
            emissions[start:end], potentials, tag_count
        )
        loss += log_partition
        previous_tag = start_stop_tag
        for t in range(end - start):
            for j in range(tag_count):
                emission_grads[start + t, j] = alpha[t, j] * beta[t, j]
                if t:
                    suffix_score = factors[t, j] * beta[t, j]
                    for i in range(tag_count):
                        transition_grads[i, j] += alpha[t - 1, i] * potentials[i, j] * suffix_score
            tag = tags[start + t]
            loss -= emissions[start + t, tag] + transitions[previous_tag, tag]
            emission_grads[start + t, tag] -= 1
            transition_grads[previous_tag, tag] -= 1
            previous_tag = tag
        loss -= float(transitions[previous_tag, start_stop_tag])
        transition_grads[previous_tag, start_stop_tag] -= 1
        for j in range(tag_count):
            transition_grads[start_stop_tag, j] += alpha[0, j] * beta[0, j]
            transition_grads[j, start_stop_tag] += alpha[-1, j] * beta[-1, j]
    return loss


@kernel
def run_forward_backward(
    emissions: Float32Array, potentials: Float64Array, beam_size: int
) -> tuple[float, Float64Array, Float64Array, Float64Array]:
    """Return log Z, alpha, beta and the scaled `exp(emissions)` of one sentence.

    The scaling makes `alpha * beta` the tag marginals, with no logarithm in the inner loops. Each
    token keeps the `beam_size` tags with the highest forward scores (Pal et al. 2006), so the time
    is proportional to tags * beam_size. The result is exact if there are no more tags than that.
    """
    length, tag_count = emissions.shape
    start_stop_tag = tag_count
    alpha, beta = np.zeros((length, tag_count)), np.zeros((length, tag_count))
    factors = np.empty((length, tag_count))
    log_partition = 0.0
    for t in range(length):
        for i in range(tag_count if t else 0):
            previous_score = alpha[t - 1, i]
            if previous_score > 0:
                for j in range(tag_count):
                    alpha[t, j] += previous_score * potentials[i, j]
        max_emission = emissions[t, 0]
        for j in range(tag_count):
            max_emission = max(max_emission, emissions[t, j])
        for j in range(tag_count):
            incoming = alpha[t, j] if t else potentials[start_stop_tag, j]
            if t == length - 1:
                incoming *= potentials[j, start_stop_tag]
            factors[t, j] = np.exp(np.float64(emissions[t, j]) - max_emission)
            alpha[t, j] = incoming * factors[t, j]
        if tag_count > beam_size:
            prune_scores(alpha[t], beam_size, 0.0)
        total = 0.0
        for j in range(tag_count):
            total += alpha[t, j]
        for j in range(tag_count):
            alpha[t, j] /= total
            factors[t, j] *= (potentials[j, start_stop_tag] if t == length - 1 else 1.0) / total
        log_partition += max_emission + np.log(total)
    for t in range(length - 1, -1, -1):
        for i in range(tag_count):
            if alpha[t, i] > 0:
                outgoing = 1.0 if t == length - 1 else 0.0
                for j in range(0 if t == length - 1 else tag_count):
                    outgoing += potentials[i, j] * factors[t + 1, j] * beta[t + 1, j]
                beta[t, i] = outgoing
    return log_partition, alpha, beta, factors


@kernel
def prune_scores(scores: Float64Array, beam_size: int, fill_value: float) -> None:
    """Replace all but the `beam_size` highest of `scores` with `fill_value`."""
    min_score = np.partition(scores, len(scores) - beam_size)[len(scores) - beam_size]
    for j in range(len(scores)):
        if scores[j] < min_score:
            scores[j] = fill_value
