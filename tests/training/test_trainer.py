from dataclasses import replace

import pytest
import torch
from factories import RUNS, get_spans, load_english_split, parse_markup

from pharmatag.inference.predictor import Predictor
from pharmatag.text.tokenized_documents import TokenizedDocuments


def export_model(trainer):
    return replace(trainer.model, members=[trainer.network.export_member()])


def predict_documents(trainer, documents):
    return Predictor(export_model(trainer)).predict(TokenizedDocuments.from_documents(documents))


@pytest.mark.parametrize("run", RUNS)
def test_fit_learns_and_updates_every_parameter(build_trainer, run, tmp_path):
    epoch_count = 20 if run == "mgade-selfa" else 12  # Unsupervised attention converges later.
    trainer = build_trainer(run, max_epochs=epoch_count, input_dropout=0.1, output_dropout=0.1)
    initial_parameters = [parameter.clone() for parameter in trainer.optimizer.parameters]
    trainer.fit(tmp_path / "checkpoint")
    assert max(epoch["dev"] for epoch in trainer.history) > 0.4
    assert not any(map(torch.equal, initial_parameters, trainer.optimizer.parameters))


@pytest.mark.parametrize("run", ["s5", "mgade", "fast"])
def test_fit_resumes_bitwise_from_a_checkpoint(build_trainer, run, tmp_path):
    uninterrupted = build_trainer(run, max_epochs=4)
    uninterrupted.fit(tmp_path / "uninterrupted")
    build_trainer(run, max_epochs=2).fit(tmp_path / "resumed")
    resumed = build_trainer(run, max_epochs=4)
    resumed.fit(tmp_path / "resumed")
    assert resumed.history == uninterrupted.history
    assert torch.equal(resumed.optimizer.weights, uninterrupted.optimizer.weights)
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "uninterrupted").read_bytes()


def test_fit_stops_early_and_restores_the_best_weights(build_trainer, tmp_path, monkeypatch):
    trainer = build_trainer("fast", patience=2)
    scores, epoch_weights = iter([0.0, 0.0, 0.0, 0.2, 0.5, 0.4, 0.5, 0.9]), []

    def get_next_scores():
        epoch_weights.append(trainer.network.lstm.weight.detach().clone())
        return {"F1": next(scores)}

    monkeypatch.setattr(trainer, "compute_dev_scores", get_next_scores)
    trainer.fit(tmp_path / "checkpoint")
    assert (len(trainer.history), trainer.best_epoch) == (7, 5)
    assert torch.equal(trainer.network.lstm.weight, epoch_weights[4])


def test_learning_rate_warms_up_and_decays_without_early_stopping(
    build_trainer, tmp_path, monkeypatch
):
    trainer, rates = build_trainer("s2", patience=None, max_epochs=5), []
    original_step = trainer.optimizer.step

    def record_step(loss, learning_rate):
        rates.append(learning_rate)
        original_step(loss, learning_rate)

    monkeypatch.setattr(trainer.optimizer, "step", record_step)
    trainer.fit(tmp_path / "checkpoint")
    assert rates == pytest.approx([0.02 * min((i + 1) / 50, 1 - i / 95) for i in range(95)])
    assert [list(epoch) for epoch in trainer.history] == [["loss"]] * 5


def test_initial_sentence_score_is_the_positive_rate(build_trainer):
    (document,) = predict_documents(build_trainer("last"), [parse_markup("Anything.")])
    assert document.sentences[0].score == pytest.approx(0.4, abs=0.01)


def test_weight_averaging_keeps_the_update_of_a_single_step(build_trainer, tmp_path):
    trainer = build_trainer("fast", batch_size=200, max_epochs=1)
    initial_weights = trainer.optimizer.weights.clone()
    trainer.fit(tmp_path / "checkpoint")
    assert not torch.equal(initial_weights, trainer.optimizer.weights)


def test_overfitted_model_recovers_edge_case_spans(build_trainer, tmp_path):
    documents = [
        parse_markup("Niveles de [vit. B12|Drug] bajos."),
        parse_markup("Toma [ácido fólico|Drug]."),
        parse_markup("Took [hydrochlorothiazide|Drug]."),
        parse_markup("Dar [heparina|Drug]5000UI"),
    ]
    trainer = build_trainer("fast", documents, min_epoch_steps=60, max_epochs=3)
    trainer.fit(tmp_path / "checkpoint")
    documents += [
        parse_markup("Toma [a\u0301cido fo\u0301lico|Drug]."),
        parse_markup("Toma [ácido\r\nfólico|Drug]."),
    ]
    predictions = predict_documents(trainer, documents)
    assert list(map(get_spans, predictions)) == list(map(get_spans, documents))


def test_warm_start_keeps_the_parent_score_and_appends_labels(build_trainer, tmp_path):
    parent = build_trainer("fast", max_epochs=6)
    parent.fit(tmp_path / "checkpoint")
    documents = [*load_english_split("train"), parse_markup("Ate [kiwi|AAFood].")]
    child = build_trainer("fast", documents, parent=export_model(parent))
    assert child.model.labels == [*parent.model.labels, "AAFood"]
    child.network.emission_layer.bias.data[-2:] = -99  # disables the new label
    child.dev = parent.dev
    expected = parent.compute_dev_scores()["entity F1"]
    assert child.compute_dev_scores()["entity F1"] == pytest.approx(expected)
