"""The quantities that MGADE derives from its word predictions (sections 3.5, 3.6 and 3.9).

`log_probabilities` is the logarithm of a_t in equation 4, with shape (tokens, tags). Attention is
normalized in log space, so that it sums to one even if all probabilities underflow.
"""

import torch
from torch import Tensor
from torch.nn import functional

from pharmatag.layers.segments import Segments
from pharmatag.text.bio import get_label_tags


def compute_task_log_probability(log_probabilities: Tensor, label_index: int) -> Tensor:
    """Return log a_t^ADE (equation 6), summed over the label's B and I tags. -> (tokens,)"""
    return log_probabilities[:, get_label_tags(label_index)].logsumexp(1)


def compute_task_attention(
    log_probabilities: Tensor, label_index: int, sentences: Segments
) -> Tensor:
    """Return alpha_t = a_t^ADE / sum_n a_n^ADE (equation 7). -> (tokens,)"""
    return sentences.softmax(compute_task_log_probability(log_probabilities, label_index))


def compute_self_attention(log_probabilities: Tensor, sentences: Segments) -> Tensor:
    """Return beta_t = max_i a_t^i / sum_n max_i a_n^i (5, 8), with i including O. -> (tokens,)"""
    return sentences.softmax(log_probabilities.amax(1))


def compute_entity_embedding(log_probabilities: Tensor, sentences: Segments) -> Tensor:
    """Return 1 for each tag that is the argmax of any token (12-13). -> (sentences, tags)"""
    one_hot_tags = functional.one_hot(log_probabilities.argmax(1), log_probabilities.shape[1])
    return sentences.max(one_hot_tags.float())


def compute_attention_loss(
    log_probabilities: Tensor, label_index: int, labels: Tensor, sentences: Segments
) -> Tensor:
    """Return (min_t a_t^ADE)^2 + (max_t a_t^ADE - y)^2 (equation 18). -> (sentences,)"""
    task_probabilities = compute_task_log_probability(log_probabilities, label_index).exp()
    extrema = sentences.max(torch.stack([task_probabilities, -task_probabilities], 1))
    maxima, negated_minima = extrema.unbind(1)
    return negated_minima.square() + (maxima - labels).square()
