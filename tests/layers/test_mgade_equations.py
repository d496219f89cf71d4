"""The inputs are sentences of three and two words, with tags O, B-ADE, I-ADE, B-Drug and I-Drug."""

from dataclasses import replace
from math import exp, log

import pytest
import torch
from factories import load_english_split, make_segments, make_small_recipe, make_untrained_model

from pharmatag.heads.outputs import NetworkOutput
from pharmatag.kernels.crf_decoding import decode_viterbi
from pharmatag.layers import dual_attention
from pharmatag.layers.crf import CRF
from pharmatag.models.network import Batch
from pharmatag.models.sentence_classifier import SentenceClassifier
from pharmatag.training.ensemble_trainer import EnsembleTrainer
from pharmatag.training.resources import TrainingResources

LOG_PROBABILITIES = torch.tensor(
    [
        [0.10, 0.60, 0.10, 0.10, 0.10],
        [0.70, 0.10, 0.10, 0.05, 0.05],
        [0.05, 0.05, 0.05, 0.80, 0.05],
        [0.90, 0.02, 0.03, 0.03, 0.02],
        [0.60, 0.10, 0.05, 0.15, 0.10],
    ]
).log()
STATES = torch.tensor([[1.0, 0], [0, 1], [2, 2], [4, 0], [0, 8]])
SENTENCES = make_segments(3, 2)
ADE_INDEX, DRUG_INDEX = 0, 1


def assert_values(tensor, expected):
    assert tensor.tolist() == pytest.approx(expected, abs=1e-5)


def build_classifier(run):
    architecture = make_small_recipe(run, attention_width=1).model
    model = replace(make_untrained_model(run, {}), architecture=architecture)
    return SentenceClassifier(model, state_width=2)


def test_softmax_head_matches_equations_4_5_and_17():
    crf = CRF(2, learn_transitions=False)
    emissions = LOG_PROBABILITIES + 3  # a softmax is invariant to the shift
    transitions = (crf.transitions + crf.transition_mask).numpy()
    tags, _ = decode_viterbi(emissions.numpy(), SENTENCES.offsets, transitions)
    assert tags.tolist() == [1, 0, 3, 0, 0]
    loss = crf.compute_loss(emissions, torch.tensor([1, 2, 3, 0, 0]), SENTENCES)
    assert_values(loss, -log(0.6 * 0.1 * 0.8 * 0.9 * 0.6))


def test_task_probability_sums_both_tags_as_in_equation_6():
    ade, drug = (
        dual_attention.compute_task_log_probability(LOG_PROBABILITIES, label_index).exp()
        for label_index in (ADE_INDEX, DRUG_INDEX)
    )
    assert_values(ade, [0.7, 0.2, 0.1, 0.05, 0.15])
    assert_values(drug[2], 0.85)


def test_task_attention_matches_equation_7():
    alpha = dual_attention.compute_task_attention(LOG_PROBABILITIES, ADE_INDEX, SENTENCES)
    assert_values(alpha, [0.7, 0.2, 0.1, 0.25, 0.75])


def test_task_attention_is_normalized_when_probabilities_underflow():
    log_probabilities = torch.tensor([[300.0, 0, 0, 0, 0]] * 2).log_softmax(1)
    alpha = dual_attention.compute_task_attention(log_probabilities, ADE_INDEX, make_segments(2))
    assert_values(alpha, [0.5, 0.5])


def test_self_attention_matches_equation_8():
    beta = dual_attention.compute_self_attention(LOG_PROBABILITIES, SENTENCES)
    assert_values(beta, [6 / 21, 7 / 21, 8 / 21, 0.6, 0.4])


def test_entity_embedding_matches_equations_12_and_13():
    embedding = dual_attention.compute_entity_embedding(LOG_PROBABILITIES, SENTENCES)
    assert embedding.tolist() == [[1, 1, 0, 1, 0], [1, 0, 0, 0, 0]]


def test_sentence_classifier_matches_equations_9_to_11_14_and_15():
    classifier, vectors = build_classifier("mgade"), []
    classifier.output.register_forward_pre_hook(lambda _, inputs: vectors.extend(inputs[0]))
    torch.nn.init.constant_(classifier.output.weight, 0.5)
    logits, _ = classifier(STATES, LOG_PROBABILITIES, SENTENCES)
    assert_values(vectors[0], [0.9, 0.4, 22 / 21, 23 / 21, 1, 1, 0, 1, 0])
    assert_values(vectors[1], [1.0, 6.0, 2.4, 3.2, 1, 0, 0, 0, 0])
    assert_values(logits[1], 6.8)


def test_learned_attention_is_a_softmax_over_a_tanh_layer():
    classifier = build_classifier("attn")
    classifier.learned[0].weight.data = torch.tensor([[100.0, 0]])  # tanh gives 1, 0, 1, 1, 0
    classifier.learned[2].weight.data = torch.tensor([[log(3)]])
    _, attention = classifier(STATES, None, SENTENCES)
    assert_values(attention["learned"], [3 / 7, 1 / 7, 3 / 7, 3 / 4, 1 / 4])


def test_attention_loss_matches_equation_18():
    labels = torch.tensor([1.0, 0])
    losses = dual_attention.compute_attention_loss(LOG_PROBABILITIES, ADE_INDEX, labels, SENTENCES)
    assert_values(losses, [0.1**2 + 0.3**2, 0.05**2 + 0.15**2])


@pytest.mark.parametrize("is_second_labelled", [True, False])
def test_total_loss_matches_equations_16_and_19(is_second_labelled, monkeypatch):
    recipe = make_small_recipe("mgade", vectors=[], sentence_weight=2.0, attention_weight=0.5)
    train, resources = load_english_split("train"), TrainingResources(None, {})
    ensemble = EnsembleTrainer(recipe, train, train, resources, recipe_name="mgade", seed=0)
    assert ensemble.model.task_label_index == ADE_INDEX
    trainer = ensemble.build_trainer(0, ensemble.dataset)
    output = NetworkOutput(LOG_PROBABILITIES, torch.tensor([2.0, -1.0]), {})
    monkeypatch.setattr(trainer.network, "forward", lambda batch: output)

    labels = torch.tensor([1.0, 0.0 if is_second_labelled else torch.nan])
    targets = {"token": torch.tensor([1, 0, 3, 0, 0]), "sentence": labels}
    loss = trainer.compute_loss(Batch(None, None, None, SENTENCES, targets), is_noisy=False)
    word_loss = -log(0.6 * 0.7 * 0.8 * 0.9 * 0.6)
    sentence_loss = (1 - 1 / (1 + exp(-2))) ** 2 + (
        1 / (1 + exp(1)) ** 2 if is_second_labelled else 0
    )
    attention_loss = 0.125 if is_second_labelled else 0.1
    assert_values(loss, word_loss + 2 * sentence_loss + 0.5 * attention_loss)
