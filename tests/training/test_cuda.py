"""Training on a GPU, compared with the CPU kernels."""

import numpy as np
import pytest
import torch
from factories import RELEASED, RUNS, get_spans, load_english_split, make_small_recipe
from torch.testing import assert_close

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.errors import PharmatagError
from pharmatag.inference.predictor import Predictor
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.training.ensemble_trainer import EnsembleTrainer
from pharmatag.training.resources import TrainingResources
from pharmatag.training.train import train_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a GPU")

DEVICE = "cuda"
OVERRIDES = {
    "device": DEVICE,
    "precision": "float32",
    "batch_size": 8,
    "learning_rate": 0.02,
    "min_epoch_steps": 1,
    "noisy_sentences": 40,
    "max_epochs": 12,
    "input_dropout": 0.1,
    "output_dropout": 0.1,
}
NO_DROPOUT = {"embedding_dropout": 0.0, "input_dropout": 0.0, "output_dropout": 0.0}
# The `resources` fixture would import gensim.
RESOURCES = TrainingResources(
    RELEASED / "resources", {"own": RELEASED / "resources" / "own.safetensors"}
)
SPLITS = load_english_split("train"), load_english_split("dev")


@pytest.fixture
def build_recipe(request):
    def build_recipe(run, **overrides):
        if run == "best":  # only this recipe requires transformers
            overrides["encoder"] = {"name": str(request.getfixturevalue("tiny_encoder"))}
        return make_small_recipe(run, **OVERRIDES | overrides)

    return build_recipe


@pytest.fixture
def build_ensemble(build_recipe):
    def build_ensemble(run, parent=None, **overrides):
        recipe = build_recipe(run, **overrides)
        return EnsembleTrainer(recipe, *SPLITS, RESOURCES, recipe_name=run, seed=7, parent=parent)

    return build_ensemble


def build_last_trainer(ensemble):
    """Return the trainer of the last network, which in `best` is the transformer."""
    return ensemble.build_trainer(len(ensemble.networks) - 1, ensemble.dataset)


def compute_loss_and_gradients(ensemble):
    trainer = build_last_trainer(ensemble)
    batch = ensemble.dataset.build_batch(np.arange(40), trainer.network.device)
    loss = trainer.compute_loss(batch, is_noisy=False)
    if trainer.channel:
        loss = loss + trainer.compute_loss(batch, is_noisy=True)
    return loss, *torch.autograd.grad(loss, trainer.optimizer.parameters)


@pytest.mark.parametrize("run", [*RUNS, "best"])
def test_gpu_loss_and_gradients_match_the_cpu(build_ensemble, run):
    actual = compute_loss_and_gradients(build_ensemble(run, **NO_DROPOUT))
    expected = compute_loss_and_gradients(build_ensemble(run, **NO_DROPOUT, device="cpu"))
    assert {tensor.device.type for tensor in actual} == {DEVICE}
    assert_close(actual, expected, check_device=False, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("run", [*RUNS, "best"])
def test_gpu_model_learns_and_gives_the_same_output_on_the_cpu(build_ensemble, run, tmp_path):
    ensemble = build_ensemble(run)
    model = ensemble.fit(tmp_path / "checkpoints")
    assert max(model.training_metadata["dev scores"].values()) > 0.4
    assert {network.device.type for network in ensemble.networks} == {DEVICE}
    model.save(tmp_path / "model")
    cpu_predictor = Predictor(ModelArtifact.load(tmp_path / "model"))
    documents = TokenizedDocuments.from_documents(load_english_split("test"))

    (cpu_batch,) = cpu_predictor.runner.iter_batch_outputs(documents)
    dataset = ensemble.dataset.from_documents(documents, model)
    network = ensemble.networks[0].eval()
    gpu_output = network(dataset.build_batch(np.arange(len(dataset)), network.device))
    gpu_arrays = tuple(t if t is None else t.numpy(force=True) for t in gpu_output[:2])
    assert_close(cpu_batch.outputs[0][:2], gpu_arrays, atol=1e-3, rtol=1e-3)

    gpu_predictions = Predictor(model, device=DEVICE).predict(documents)
    for actual, expected in zip(cpu_predictor.predict(documents), gpu_predictions, strict=True):
        assert get_spans(actual) == get_spans(expected)
        assert [item.score for item in actual.entities + actual.sentences] == pytest.approx(
            [item.score for item in expected.entities + expected.sentences], abs=3e-4
        )


@pytest.mark.parametrize("run", ["s5", "mgade", "fast", "best"])
def test_gpu_training_resumes_bitwise_from_a_checkpoint(build_ensemble, run, tmp_path, monkeypatch):
    expected = build_last_trainer(build_ensemble(run, max_epochs=4))
    expected.fit(tmp_path / "uninterrupted")

    interrupted = build_last_trainer(build_ensemble(run, max_epochs=4))
    monkeypatch.setattr(
        interrupted, "_count_remaining_epochs", lambda: 2 - len(interrupted.history)
    )
    interrupted.fit(tmp_path / "resumed")
    resumed = build_last_trainer(build_ensemble(run, max_epochs=4))
    resumed.fit(tmp_path / "resumed")
    assert len(interrupted.history) < len(resumed.history)
    assert torch.equal(resumed.optimizer.weights, expected.optimizer.weights)


def test_gpu_distills_a_student_and_fine_tunes_it(build_ensemble, build_recipe, tmp_path):
    student, _ = train_model(
        build_recipe("distilled"),
        *SPLITS,
        RESOURCES,
        recipe_name="distilled",
        seed=7,
        checkpoint_directory=tmp_path / "student",
        teacher=build_recipe("best"),
    )
    student.save(tmp_path / "model")
    ensemble = build_ensemble("fast", parent=ModelArtifact.load(tmp_path / "model"), max_epochs=1)
    assert min(ensemble.fit(tmp_path / "child").training_metadata["dev scores"].values()) > 0.4


def test_gpu_out_of_memory_raises_pharmatag_error(build_ensemble, tmp_path):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    try:
        with pytest.raises(PharmatagError, match="the GPU is out of memory"):
            build_ensemble("fast", lstm_width=1024).fit(tmp_path)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
