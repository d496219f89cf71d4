"""The recipes `best` and `distilled`, with a tiny encoder."""

import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from factories import get_spans, load_english_split, make_small_recipe, parse_markup

import pharmatag
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.document import Document
from pharmatag.formats import jsonl
from pharmatag.inference import ensemble
from pharmatag.inference.predictor import Predictor
from pharmatag.layers.transformer import TransformerEncoder
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.training import distillation
from pharmatag.training.ensemble_trainer import EnsembleTrainer
from pharmatag.training.train import train_model
from pharmatag.training.trainer import Trainer

OVERRIDES = {"batch_size": 8, "learning_rate": 0.03, "min_epoch_steps": 40, "max_epochs": 6}
NEW_LABEL_DOCUMENT = parse_markup("Took it with [pomelo|Food].")
NEW_WORD_DOCUMENT = parse_markup("She saw the [xqzw|Route] today.")


@pytest.fixture(scope="module")
def build_ensemble(resources, tiny_encoder):
    def build_ensemble(parent=None, extra_train=(), **overrides):
        encoder = {"name": str(tiny_encoder), "learning_rate": 0.003, "final_epochs": 1}
        overrides = OVERRIDES | {"recurrent_networks": 2, "final_epochs": 4} | overrides
        recipe = make_small_recipe("best", encoder=encoder, **overrides)
        train = [*load_english_split("train"), *extra_train]
        dev = load_english_split("dev") + [NEW_LABEL_DOCUMENT, NEW_WORD_DOCUMENT] * 8
        return EnsembleTrainer(
            recipe, train, dev, resources, recipe_name="best", seed=3, parent=parent
        )

    return build_ensemble


@pytest.fixture(scope="module")
def model_directory(build_ensemble, tmp_path_factory):
    directory = tmp_path_factory.mktemp("best")
    build_ensemble().fit(directory / "checkpoints").save(directory / "model")
    return directory / "model"


def test_fit_trains_every_member_and_refits_on_dev(model_directory):
    model = ModelArtifact.load(model_directory)
    metadata = model.training_metadata
    for name in ("recurrent 1", "recurrent 2", "transformer"):
        assert metadata[f"dev scores of {name}"]["entity F1"] > 0.25  # near 0 if untrained
    for name in ("recurrent 1", "recurrent 2"):
        assert metadata[f"dev scores of {name}"]["sentence F1"] > 0.6
    assert not np.array_equal(*(member.weights["lstm.weight"] for member in model.members[:2]))
    assert metadata["dev scores"]["entity F1"] < 0.9  # measured before the refit
    (prediction,) = pharmatag.load(model_directory).tag([NEW_WORD_DOCUMENT.text])
    assert get_spans(prediction) == get_spans(NEW_WORD_DOCUMENT)


def test_saved_ensemble_is_independent_of_the_encoder_path(build_ensemble, tiny_encoder, tmp_path):
    model = build_ensemble(max_epochs=1, final_epochs=0).fit(tmp_path / "checkpoints")
    model.save(tmp_path / "model")
    documents = TokenizedDocuments.from_documents(
        [*load_english_split("test"), Document("", ""), Document("", "x " * 700)]
    )
    actual = Predictor(ModelArtifact.load(tmp_path / "model")).predict(documents, {"*": 0})
    assert actual == Predictor(model).predict(documents, {"*": 0})
    for path in (tmp_path / "model").iterdir():
        assert path.suffix in (".json", ".safetensors", ".md")
        assert tiny_encoder.name.encode() not in path.read_bytes()


def test_fit_is_bitwise_reproducible_across_interruptions(
    build_ensemble, model_directory, tmp_path, monkeypatch
):
    save_checkpoint, checkpoint_paths = Trainer._save_checkpoint, []

    def save_and_interrupt(trainer, path):
        save_checkpoint(trainer, path)
        checkpoint_paths.append(path)
        if len(checkpoint_paths) % 7 == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "_save_checkpoint", save_and_interrupt)
    while not (tmp_path / "model").exists():
        with suppress(KeyboardInterrupt):
            build_ensemble().fit(tmp_path / "checkpoints").save(tmp_path / "model")
    assert len(checkpoint_paths) == 2 * (6 + 4) + 3 + 1
    expected = (model_directory / "model.json").read_bytes()
    assert (tmp_path / "model" / "model.json").read_bytes() == expected


def test_cascade_skips_sentences_below_threshold(model_directory, monkeypatch):
    sentence_counts, original_forward = [], TransformerEncoder.forward

    def record_forward(transformer, tokens, offsets, **options):
        sentence_counts.append(len(offsets) - 1)
        return original_forward(transformer, tokens, offsets, **options)

    monkeypatch.setattr(TransformerEncoder, "forward", record_forward)
    tagger = pharmatag.load(model_directory)
    documents = [*load_english_split("test"), Document("", "She was, and.")]
    cascade_spans = list(map(get_spans, tagger.tag_chunk(documents, None)))
    monkeypatch.setattr(ensemble, "CASCADE_THRESHOLD", 1e-12)
    assert list(map(get_spans, tagger.tag_chunk(documents, None))) == cascade_spans
    assert 0 < sentence_counts[0] < sentence_counts[1] == len(documents)


def test_warm_start_initializes_every_member(build_ensemble, model_directory):
    parent = ModelArtifact.load(model_directory)
    child = build_ensemble(parent, [NEW_LABEL_DOCUMENT, NEW_WORD_DOCUMENT])
    assert child.model.labels == [*parent.labels, "Food"]
    assert child.networks[-1].transformer.tokenizer.encode_special_tokens
    for network, member in zip(child.networks, parent.members, strict=True):
        actual = network.emission_layer.weight[:-2].numpy(force=True)
        np.testing.assert_array_equal(actual, member.weights["emission_layer.weight"])


def test_student_learns_an_entity_known_only_to_its_teacher(model_directory, resources, tmp_path):
    directory = shutil.copytree(resources.directory, tmp_path / "resources")
    unlabelled_document = Document("", NEW_WORD_DOCUMENT.text)
    jsonl.save_documents([unlabelled_document] * 30, directory / "noisy.jsonl")

    def train_and_predict_spans(run, teacher):
        model, _ = train_model(
            make_small_recipe(run, **OVERRIDES),
            load_english_split("train"),
            load_english_split("dev"),
            replace(resources, directory=directory),
            recipe_name=run,
            seed=1,
            checkpoint_directory=tmp_path / run,
            teacher=teacher,
        )
        assert len(model.members) == 1
        documents = TokenizedDocuments.from_documents([unlabelled_document])
        return get_spans(Predictor(model).predict(documents)[0])

    expected = get_spans(NEW_WORD_DOCUMENT)
    assert train_and_predict_spans("distilled", ModelArtifact.load(model_directory)) == expected
    assert train_and_predict_spans("fast", None) != expected


def test_write_pseudo_labels_resumes_from_completed_chunks(model_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "_DOCUMENTS_PER_CHUNK", 15)
    documents = load_english_split("test")
    input_path, output_path = tmp_path / "input.jsonl", tmp_path / "output.jsonl"
    jsonl.save_documents(documents, input_path)
    jsonl.save_documents([Document("cached", "")], tmp_path / "chunks" / "0.jsonl")
    teacher = ModelArtifact.load(model_directory)
    distillation.write_pseudo_labels(teacher, input_path, output_path, tmp_path / "chunks")
    ids = [document.id for document in jsonl.load_documents(output_path)]
    assert ids == ["cached", *(document.id for document in documents[15:])]
