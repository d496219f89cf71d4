import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from factories import (
    RELEASED,
    RUNS,
    get_spans,
    load_english_split,
    make_random_network,
    make_small_recipe,
    make_untrained_model,
)
from torch.testing import assert_close

import pharmatag
from pharmatag.artifacts.manifest import Calibration
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.document import Document
from pharmatag.inference import ensemble, word_cache
from pharmatag.inference.predictor import Predictor
from pharmatag.models.huggingface import load_transformer
from pharmatag.models.network import TransformerNetwork
from pharmatag.text.pos import POS_TAGS
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.text.tokens import tokenize
from pharmatag.training.dataset import SentenceDataset

ADE_TEXT = "She developed a rash after starting amoxicillin."


@pytest.fixture(params=RUNS)
def model(request, resources):
    recipe = make_small_recipe(request.param)
    model = make_untrained_model(request.param, resources.open_tables(recipe.model))
    if recipe.training.calibrate:
        slopes = {"label_sentence_slopes": [0.3, 0.1], "sentence_label_slopes": [0.2, 0.1]}
        model.calibration = Calibration.from_weights([2.5], 2).model_copy(update=slopes)
    return model


def predict_documents(model, documents, precision="float32"):
    return Predictor(model, precision).predict(TokenizedDocuments.from_documents(documents))


def assert_backends_match_networks(model, networks):
    """Compare the emissions, sentence logits and attention of each of `networks` on dev."""
    documents = load_english_split("dev")
    token_count = len(tokenize([document.text for document in documents]))
    pos = (np.arange(token_count) % len(POS_TAGS)).astype(np.uint8)
    inputs = TokenizedDocuments.from_documents(documents, pos)
    model = replace(model, members=[network.export_member() for network in networks])
    (numpy_batch,) = Predictor(model).runner.iter_batch_outputs(inputs)
    dataset = SentenceDataset.from_documents(inputs, model)
    batch = dataset.build_batch(np.arange(len(dataset)), torch.device("cpu"))
    for network, actual in zip(networks, numpy_batch.outputs, strict=True):
        emissions, logits, attention = network(batch)
        assert (emissions is None) == (model.architecture.entities == "none")
        assert (logits is None) == (model.architecture.sentences == "none")
        assert list(attention) == model.architecture.attentions
        expected = [t if t is None else t.numpy(force=True) for t in (emissions, logits)]
        assert_close(list(actual[:2]), expected, atol=1e-4, rtol=1e-4)
        if not isinstance(network, TransformerNetwork):  # the cascade returns no attention
            expected = {kind: weights.numpy(force=True) for kind, weights in attention.items()}
            assert_close(actual.attention, expected, atol=1e-5, rtol=1e-4)


def test_numpy_backend_matches_the_torch_forward_pass(model):
    assert_backends_match_networks(model, [make_random_network(model)])


def test_ensemble_backends_match_the_torch_forward_passes(resources, tiny_encoder, monkeypatch):
    monkeypatch.setattr(ensemble, "CASCADE_THRESHOLD", 1e-12)
    model = make_untrained_model("best", resources.open_tables(make_small_recipe("best").model))
    transformer = TransformerNetwork(model, load_transformer(tiny_encoder, None)).eval()
    networks = [make_random_network(model), make_random_network(model), transformer]
    assert_backends_match_networks(model, networks)


def test_predictor_is_bitwise_batch_invariant(model, precision, monkeypatch):
    for head in ("entities", "sentences"):
        monkeypatch.setattr(f"pharmatag.heads.{head}.SCORE_DIGITS", 15)
    documents = load_english_split("dev")
    batched = predict_documents(model, documents, precision)
    assert any(document.entities or document.sentences[0].score for document in batched)
    assert batched == [predict_documents(model, [d], precision)[0] for d in documents]


def test_predictions_are_unchanged_after_saving_and_moving_a_model(model, tmp_path):
    model.save(tmp_path / "original")
    directory = shutil.move(tmp_path / "original", tmp_path / "moved")
    documents = [*load_english_split("dev"), Document("unseen", "Zyxqüitinib causó ψωμί 🙂")]
    loaded_model = ModelArtifact.load(directory)
    assert predict_documents(loaded_model, documents) == predict_documents(model, documents)
    assert {table.path.parent for table in loaded_model.lexicon.tables.values()} <= {directory}
    assert {path.suffix for path in directory.iterdir()} == {".json", ".safetensors", ".md"}


def test_predictions_are_independent_of_cache_and_batch_size(released_model, monkeypatch):
    model, documents = ModelArtifact.load(released_model), load_english_split("train") * 2
    expected = predict_documents(model, documents)
    monkeypatch.setattr(word_cache, "CACHE_BYTES", 0)
    monkeypatch.setattr(ensemble, "MAX_BATCH_TOKENS", 30)
    monkeypatch.setattr(ensemble, "MAX_SENTENCE_TOKENS", 40)
    assert predict_documents(model, documents) == expected


def test_format_1_model_gives_its_output_in_each_precision(released_model, precision):
    tagger = pharmatag.load(released_model, precision=precision)
    positive, negative = tagger.tag([ADE_TEXT, "He takes metformin for diabetes."])
    assert get_spans(positive) == [(16, 20, "ADE"), (36, 47, "Drug")]
    assert get_spans(negative) == [(9, 18, "Drug"), (23, 31, "Indication")]
    assert [d.sentences[0].positive for d in (positive, negative)] == [True, False]


def test_format_2_ensemble_gives_its_output_in_each_precision(precision):
    tagger = pharmatag.load(RELEASED / "models" / "format-2", precision=precision)
    (document,) = tagger.tag([ADE_TEXT])
    assert get_spans(document) == [(16, 20, "ADE"), (36, 47, "Drug")]
    scores = [annotation.score for annotation in (*document.entities, *document.sentences)]
    assert scores == pytest.approx([0.91, 0.985, 0.992], abs=0.01)
