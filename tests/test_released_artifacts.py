"""The files in tests/released must give the same results in every later release."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from factories import RELEASED, get_spans, load_english_split

import pharmatag
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.recipe import Recipe
from pharmatag.formats import jsonl
from pharmatag.inference.predictor import Predictor
from pharmatag.text.pos import POS_TAGS
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.text.tokens import tokenize
from pharmatag.training.optimizer import FlatAdam
from pharmatag.training.resources import TrainingResources
from pharmatag.training.train import train_model

MODEL_NAMES = sorted(path.name for path in (RELEASED / "models").iterdir())
DOCUMENTS = list(jsonl.load_documents(RELEASED / "notes.jsonl"))
PINNED_TRAININGS = json.loads((RELEASED / "losses.json").read_text())


def assert_golden_output(predictions, name):
    """Scores may differ by one unit in the last of their four digits."""
    expected_documents = jsonl.load_documents(RELEASED / "outputs" / f"{name}.jsonl")
    for actual, expected in zip(predictions, expected_documents, strict=True):
        assert get_spans(actual) == get_spans(expected)
        assert [(s.start, s.end, s.positive) for s in actual.sentences] == [
            (s.start, s.end, s.positive) for s in expected.sentences
        ]
        assert [item.score for item in actual.entities + actual.sentences] == pytest.approx(
            [item.score for item in expected.entities + expected.sentences], abs=1.1e-4
        )


@pytest.mark.parametrize("is_migrated", [False, True])
@pytest.mark.parametrize("name", MODEL_NAMES)
def test_released_model_gives_golden_output(name, is_migrated, tmp_path):
    directory = shutil.copytree(RELEASED / "models" / name, tmp_path / name)
    if is_migrated:  # also shows that an unedited card of the released renderer is replaceable
        ModelArtifact.load(directory).save(directory)
    threshold = 0 if name in ("fast", "best") else None
    tagger = pharmatag.load(directory, precision="float32")
    assert_golden_output(tagger.tag(DOCUMENTS, threshold=threshold), name)


def test_released_model_gives_golden_output_with_pos_tags():
    token_count = len(tokenize([document.text for document in DOCUMENTS]))
    pos = (np.arange(token_count) % len(POS_TAGS)).astype(np.uint8)
    predictor = Predictor(ModelArtifact.load(RELEASED / "models" / "s5"))
    predictions = predictor.predict(TokenizedDocuments.from_documents(DOCUMENTS, pos))
    assert_golden_output(predictions, "s5-with-pos")


def test_recurrent_models_tag_without_importing_torch():
    script = (
        "import sys, pharmatag, pharmatag.tagging.job\n"
        "for directory in sys.argv[1:]: list(pharmatag.load(directory).tag(['Took aspirin.']))\n"
        "assert 'torch' not in sys.modules"
    )
    directories = [RELEASED / "models" / name for name in ("s5", "mgade", "last", "fast")]
    subprocess.run([sys.executable, "-c", script, *directories], check=True)


@pytest.mark.parametrize("run", PINNED_TRAININGS)
def test_training_reproduces_released_losses(run, tmp_path, monkeypatch):
    losses, step = [], FlatAdam.step

    def record_step(optimizer, loss, learning_rate):
        losses.append(loss.item())
        step(optimizer, loss, learning_rate)

    monkeypatch.setattr(FlatAdam, "step", record_step)
    values, expected_losses = PINNED_TRAININGS[run]["recipe"], PINNED_TRAININGS[run]["losses"]
    recipe = Recipe.parse(values | {"training": values["training"] | {"max_epochs": 3}}, run)
    directory = RELEASED / "resources"
    table_paths = {name: directory / f"{name}.safetensors" for name in recipe.model.vectors}
    train_model(
        recipe,
        load_english_split("train"),
        load_english_split("dev"),
        TrainingResources(directory, table_paths),
        recipe_name=run,
        seed=1,
        checkpoint_directory=tmp_path,
    )
    assert losses[: len(expected_losses)] == pytest.approx(expected_losses, rel=1e-4)
