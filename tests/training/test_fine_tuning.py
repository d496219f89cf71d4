from dataclasses import replace

import numpy as np
import pytest
from factories import RELEASED, get_spans, load_english_split, parse_markup
from typer.testing import CliRunner

import pharmatag
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.cli.main import app
from pharmatag.document import Sentence
from pharmatag.formats import jsonl
from pharmatag.metrics.documents import match_entities

PARENT_DIRECTORY = RELEASED / "models" / "format-1"
SYMPTOMS = ["rash", "nausea", "dizziness", "diarrhea", "cough", "headache"]


def fine_tune(documents, directory, parent=PARENT_DIRECTORY, *options):
    corpus, output = directory / "corpus.jsonl", directory / "child"
    jsonl.save_documents(documents, corpus)
    arguments = ["train", corpus, "--from", parent, "--out", output, "--set", "max_epochs=3"]
    result = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
    assert result.exit_code == 0
    return output, result.output


def compute_test_f1(directory, label):
    gold = load_english_split("test")
    return match_entities(gold, list(pharmatag.load(directory).tag(gold)), label).counts.f1


@pytest.fixture(scope="module")
def corrections():
    """Documents that annotate only drugs, with stale positive labels from a model."""
    markups = [f"Denies {s} with [aspirin|Drug] {n} mg." for s in SYMPTOMS for n in range(5)]
    documents = map(parse_markup, markups, map(str, range(len(markups))))
    return [replace(d, sentences=[Sentence(0, len(d.text), True, 0.9)]) for d in documents]


def test_fine_tuning_keeps_labels_that_the_corpus_lacks(corrections, tmp_path):
    child, log = fine_tune(corrections, tmp_path)
    for label in ("ADE", "Drug", None):
        assert compute_test_f1(child, label) > compute_test_f1(PARENT_DIRECTORY, label) - 0.1
    assert compute_test_f1(child, "Dose") > 0.7
    assert ModelArtifact.load(child).architecture.sentences == "attention"
    assert "ignoring 30 sentence labels with a score" in log
    assert "parent -> child on dev, Drug: F1 " in log
    assert "parent -> child on dev, ADE: not in dev" in log


def test_fine_tuning_keeps_calibration_of_labels_with_few_dev_examples(corrections, tmp_path):
    (tmp_path / "second").mkdir()
    parent, _ = fine_tune(load_english_split("train"), tmp_path)
    child, _ = fine_tune(corrections, tmp_path / "second", parent)
    calibrations = [ModelArtifact.load(directory).calibration for directory in (parent, child)]
    assert any(calibrations[0].label_biases)
    assert calibrations[1] == calibrations[0]


def test_fine_tuning_keeps_exact_span_calibration_of_released_parent(corrections, tmp_path):
    parent = RELEASED / "models" / "fast"
    child, _ = fine_tune(corrections, tmp_path, parent)
    calibration = ModelArtifact.load(child).calibration
    assert calibration.entity_score == "span"
    assert calibration == ModelArtifact.load(parent).calibration


def test_fine_tuning_corrects_false_positives_with_partial_interpolation(tmp_path):
    markups = [f"[Aspirin|Drug] caused {s} on day {n}." for s in SYMPTOMS for n in range(5)]
    markups.append("[Warfarin|Drug] caused [bleeding|ADE].")
    documents = list(map(parse_markup, markups, map(str, range(len(markups)))))
    child, _ = fine_tune(documents, tmp_path)
    parent_count, child_count = (
        match_entities(documents, list(pharmatag.load(d).tag(documents)), "ADE").counts.predicted
        for d in (PARENT_DIRECTORY, child)
    )
    assert child_count < parent_count / 2
    assert ModelArtifact.load(child).training_metadata["interpolation"] < 1


def test_fine_tuning_learns_a_new_label(tmp_path):
    markups = [f"Ate [{food}|Food] {n} times." for food in ("kiwi", "toast") for n in range(15)]
    child, _ = fine_tune(list(map(parse_markup, markups, map(str, range(30)))), tmp_path)
    assert (4, 8, "Food") in get_spans(next(pharmatag.load(child).tag(["Ate kiwi 3 times."])))
    assert compute_test_f1(child, "Drug") > compute_test_f1(PARENT_DIRECTORY, "Drug") - 0.2


def test_interpolation_scales_the_update_of_the_weights(corrections, tmp_path):
    updates, name = [], "lstm.weight"
    for value in (1.0, 0.25):
        child, _ = fine_tune(
            corrections, tmp_path, PARENT_DIRECTORY, f"--set=interpolation={value}"
        )
        weights = [
            ModelArtifact.load(d).members[0].weights[name] for d in (child, PARENT_DIRECTORY)
        ]
        updates.append(weights[0] - weights[1])
    assert updates[0].any()
    np.testing.assert_allclose(updates[1], 0.25 * updates[0], atol=1e-6)
