"""The entry point of training, for `pharmatag train` and for studies."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.recipe import Recipe
from pharmatag.config.resource_paths import NOISY_TEXT_FILE
from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.kernels.matmul import HAS_BFLOAT16
from pharmatag.training.distillation import write_pseudo_labels
from pharmatag.training.ensemble_trainer import EnsembleTrainer, LearningCurve
from pharmatag.training.resources import TrainingResources
from pharmatag.utils.hashing import hash_package, hash_paths, hash_strings

logger = logging.getLogger(__name__)


class TrainingResult(NamedTuple):
    model: ModelArtifact
    curve: LearningCurve


def train_model(
    recipe: Recipe,
    train: Sequence[Document],
    dev: Sequence[Document],
    resources: TrainingResources,
    *,
    recipe_name: str,
    seed: int,
    checkpoint_directory: Path,
    teacher: Recipe | ModelArtifact | None = None,
    parent: ModelArtifact | None = None,
) -> TrainingResult:
    """Train a model, resuming from a checkpoint that has the same inputs and code.

    `teacher` pseudo-labels the noisy text, and is trained first if it is a recipe. `parent`
    supplies the initial weights. The caller must use another `checkpoint_directory` for another
    `parent` or teacher model.
    """
    teacher_recipe = teacher if isinstance(teacher, Recipe) else None
    directory = checkpoint_directory / hash_strings(
        hash_package(),
        repr((torch.__version__, torch.get_num_threads(), HAS_BFLOAT16)),
        repr((recipe, teacher_recipe, seed, resources.noisy_pos)),
        # Vector files may be absent if `parent` supplies the embeddings.
        hash_paths(filter(Path.exists, resources.list_paths(recipe))),
        *(b"".join(map(jsonl.encode_document, split)).decode() for split in (train, dev)),
    )
    if teacher and not resources.pseudo_labels_path:
        input_path, output_path = resources.get_path(NOISY_TEXT_FILE), directory / "labels.jsonl"
        if not any(document.text.strip() for document in jsonl.load_documents(input_path)):
            raise PharmatagError(
                f"teacher={recipe.training.teacher} requires --text that does not overlap dev"
            )
        if not output_path.exists():
            if isinstance(teacher, Recipe):
                logger.info("training the teacher")
                teacher = EnsembleTrainer(
                    teacher, train, dev, resources, recipe_name="teacher", seed=seed
                ).fit(directory / "teacher")
            logger.info("pseudo-labelling the unlabelled text")
            device = recipe.training.device
            write_pseudo_labels(teacher, input_path, output_path, directory / "chunks", device)
        resources = replace(resources, pseudo_labels_path=output_path)
    trainer = EnsembleTrainer(
        recipe, train, dev, resources, recipe_name=recipe_name, seed=seed, parent=parent
    )
    architecture = trainer.model.architecture
    logger.info(
        "entity labels: %s; sentence classification: %s",
        "none" if architecture.entities == "none" else ", ".join(trainer.model.labels),
        "no (it requires sentence labels or --ade-label)"
        if architecture.sentences == "none"
        else "yes",
    )
    return TrainingResult(trainer.fit(directory), trainer.curve)
