"""The measurements of pharmatag's Python interface. Each task runs in a separate process."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pharmatag
from benchmarks.timing import (
    WARMUP_TEXT,
    dispatch_task,
    measure_latency,
    measure_seconds,
    read_records,
)
from pharmatag.config.model import Precision
from pharmatag.document import Document
from pharmatag.formats import jsonl
from pharmatag.training.resources import TrainingResources
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

if TYPE_CHECKING:
    from pharmatag.training.ensemble_trainer import EnsembleTrainer
    from pharmatag.training.trainer import Trainer


def build_ensemble(
    study_directory: str | Path,
    experiment: str,
    run: str,
    train: Sequence[Document],
    dev: Sequence[Document] = (),
) -> EnsembleTrainer:
    """Return the trainer of `run`, with the vector tables of `experiment`."""
    from pharmatag.training.ensemble_trainer import EnsembleTrainer  # tagging must not load torch

    recipe = Params.from_file(Path(study_directory, paths.PARAMS)).get_recipe(run)
    table_paths = {
        name: Path(study_directory, paths.get_vectors_path(experiment, name))
        for name in recipe.model.vectors
    }
    resources = TrainingResources(None, table_paths)
    return EnsembleTrainer(recipe, train, dev, resources, recipe_name=run, seed=1)


def save_model(trainer: Trainer, directory: Path) -> None:
    """Save the current weights of `trainer.network` as a model in `directory`."""
    replace(trainer.model, members=[trainer.network.export_member()]).save(directory)


def load_dataset(work_directory: str, dataset: str) -> list[Document]:
    """Return the documents of `dataset` in `work_directory`."""
    return list(jsonl.load_documents(Path(work_directory, f"{dataset}.jsonl")))


def time_epochs(
    study_directory: str, work_directory: str, epoch_count: str
) -> dict[str, list[float]]:
    """Train `s2` without dev scoring, save it, and return the seconds of each epoch."""
    ensemble = build_ensemble(study_directory, "nlnde", "s2", load_dataset(work_directory, "train"))
    trainer, epoch_seconds = ensemble.build_trainer(0, ensemble.dataset), []
    for _ in range(int(epoch_count)):
        epoch_seconds.append(measure_seconds(trainer.train_epoch))
        trainer.history.append({})  # the length of the history is the next epoch's index
    save_model(trainer, Path(work_directory, "s2"))
    return {"epochs": epoch_seconds}


def fit_model(study_directory: str, work_directory: str) -> dict[str, object]:
    """Train `s2` with early stopping, save it, and return the dev F1 of each epoch."""
    splits = (load_dataset(work_directory, name) for name in ("train", "dev"))
    ensemble = build_ensemble(study_directory, "nlnde", "s2", *splits)
    with TemporaryDirectory(dir=work_directory) as checkpoint_directory:
        ensemble.fit(Path(checkpoint_directory)).save(Path(work_directory, "s2"))
    return {"scores": [epoch["dev"] for epoch in ensemble.curve]}


def time_tagging(model_directory: str, input_path: str, precision: Precision) -> dict[str, float]:
    """Time one pass over `input_path`. The word cache initially contains only WARMUP_TEXT."""
    tagger = pharmatag.load(model_directory, precision=precision)
    texts = [record["text"] for record in read_records(input_path)]
    list(tagger.tag([WARMUP_TEXT]))
    return {"seconds": measure_seconds(lambda: deque(tagger.tag(texts), maxlen=0))}


def time_short_texts(model_directory: str, input_path: str) -> dict[str, float]:
    """Return the median latency of tagging one short text."""
    tagger = pharmatag.load(model_directory)
    return {"latency": measure_latency(lambda text: list(tagger.tag([text])), input_path)}


if __name__ == "__main__":
    dispatch_task(time_epochs, fit_model, time_tagging, time_short_texts)
