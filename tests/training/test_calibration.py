from dataclasses import replace

import numpy as np
import pytest
from factories import make_untrained_model, parse_markup

from pharmatag.artifacts.manifest import Calibration
from pharmatag.document import Document, Entity, Sentence
from pharmatag.heads.outputs import BatchOutput, NetworkOutput
from pharmatag.inference.predictor import Decoder
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.training.calibration import fit_calibration
from pharmatag.training.thresholds import collect_outcomes, describe_recall_threshold


def simulate_outputs(document_count, seed):
    """Return one-token documents, the outputs of two members, and the true probabilities.

    Member 0 outputs three times the true logits, and member 1 outputs noise.
    """
    generator = np.random.default_rng(seed)
    logits, noise = generator.normal(0, 2, (2, 2, document_count))
    probabilities = 1 / (1 + np.exp(-logits))
    outcomes = generator.random(logits.shape) < probabilities
    documents = [
        Document("", "x", [Entity(0, 1, "Drug")] if is_drug else [], [Sentence(0, 1, is_positive)])
        for is_drug, is_positive in outcomes.T.tolist()
    ]
    outputs = []
    for drug_logits, sentence_logits in np.array([3 * logits, noise], np.float32):
        emissions = np.zeros((document_count, 5), np.float32)
        emissions[:, 1], emissions[:, 3] = -40, drug_logits
        outputs.append(NetworkOutput(emissions, sentence_logits, {}))
    rows = slice(0, document_count)
    batch = BatchOutput(rows, rows, np.arange(document_count + 1), outputs)
    return TokenizedDocuments.from_documents(documents), [batch], probabilities


@pytest.fixture
def model():
    model = make_untrained_model("fast", {})
    model.members[0].weights["crf.transitions"][:] = 0
    return replace(model, members=model.members * 2)


def test_fit_calibration_recovers_true_probabilities_on_held_out_documents(model):
    model.calibration = fit_calibration(model, *simulate_outputs(5000, seed=0)[:2])
    for weights in (model.calibration.entity_weights, model.calibration.sentence_weights):
        assert weights == pytest.approx([1 / 3, 0], abs=0.04)

    documents, batches, probabilities = simulate_outputs(300, seed=1)
    predictions = Decoder(model).annotate_documents(documents, batches, {"*": 0})
    scores = [
        [sum(entity.score for entity in document.entities) for document in predictions],
        [document.sentences[0].score for document in predictions],
    ]
    assert np.abs(scores - probabilities).mean(1).max() < 0.02


def test_fit_calibration_keeps_weights_small_for_a_tiny_dev_split(model):
    calibration = fit_calibration(model, *simulate_outputs(2, seed=0)[:2])
    assert max(map(abs, calibration.entity_weights)) < 1.5


def test_entity_threshold_only_filters_and_defaults_to_0_4(model):
    documents, batches, _ = simulate_outputs(500, seed=0)
    model.calibration = Calibration.from_weights([1 / 3, 0.0], len(model.labels))

    def predict_scores(thresholds):
        predictions = Decoder(model).annotate_documents(documents, batches, thresholds)
        return [entity.score for document in predictions for entity in document.entities]

    all_scores = predict_scores({"*": 0})
    assert min(all_scores) < 0.05
    for thresholds, min_score in [(None, 0.4), ({"*": 0.2}, 0.2), ({"Drug": 0.9}, 0.9)]:
        assert predict_scores(thresholds) == [score for score in all_scores if score >= min_score]


def test_recall_thresholds_are_computed_from_entity_and_sentence_scores():
    gold = [parse_markup("[x|Drug] y") for _ in range(20)]
    predictions = list(map(parse_markup, ["[x|Drug] [y|Drug]"] * 18 + ["x y"] * 2))
    for index, (document, prediction) in enumerate(zip(gold, predictions, strict=True)):
        document.sentences = [Sentence(0, 3, True)]
        prediction.sentences = [Sentence(0, 3, True, index / 20)]
        scores = [0.3 + index / 100, index / 40]
        for entity, score in zip(prediction.entities, scores, strict=False):
            entity.score = score
    outcomes = collect_outcomes(gold, predictions)
    for key, recall, expected in [
        ("Drug", 0.9, "threshold 0.3000, with precision 75.0%"),
        ("Drug", 0.95, "not reachable; threshold 0 gives 90.0%"),
        ("sentence", 0.9, "threshold 0.1000, with precision 100.0%"),
        ("sentence", 0.95, "threshold 0.0500, with precision 100.0%"),
    ]:
        assert describe_recall_threshold(outcomes[key], recall) == expected
