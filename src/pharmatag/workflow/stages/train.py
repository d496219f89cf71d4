"""Train one run on one corpus with one seed."""

import csv
import shutil
from dataclasses import replace

import orjson

from pharmatag.config.recipe import CORPUS_TABLE
from pharmatag.document import collect_labels
from pharmatag.embeddings.privacy import PRIVATE_MIN_DOCUMENTS
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.training.resources import TrainingResources
from pharmatag.training.task_selection import select_heads
from pharmatag.training.train import train_model
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

_HEAD_KEYS = {"entities", "sentences", "attentions"}


def run_stage(params: Params, experiment: str, corpus: str, run: str, seed: str) -> None:
    recipe = params.get_experiment_recipe(experiment, run)
    train, dev = (
        list(jsonl.load_documents(paths.get_split_path(experiment, corpus, split)))
        for split in ("train", "dev")
    )
    # A paper's run must not be reported under its name with a head removed.
    heads = select_heads(recipe.model, collect_labels(train), train).model_dump(include=_HEAD_KEYS)
    if params.runs[run].family == experiment and heads != recipe.model.model_dump(
        include=_HEAD_KEYS
    ):
        raise PharmatagError(
            f"run {run} requires sentence labels and task_label={recipe.model.task_label}, "
            f"which the corpus {corpus} lacks"
        )
    teacher = recipe.training.teacher
    # DVC deletes a stage's outputs before it reruns the stage, so checkpoints are not outputs.
    checkpoint_directory = paths.CHECKPOINTS / f"{corpus}-{run}-{seed}"
    model, curve = train_model(
        recipe,
        train,
        dev,
        _get_resources(params, experiment, corpus, run),
        recipe_name=run,
        seed=int(seed),
        checkpoint_directory=checkpoint_directory,
        teacher=params.get_experiment_recipe(experiment, teacher) if teacher else None,
    )
    # DVC records the parameters as they are when the stage ends.
    if Params.from_file(paths.PARAMS).get_experiment_recipe(experiment, run) != recipe:
        raise PharmatagError(f"{paths.PARAMS}: run {run} changed during training; rerun the stage")

    model.save(paths.get_model_path(corpus, run, int(seed)))
    with (
        write_atomically(paths.get_curve_path(corpus, run, int(seed))) as temporary_path,
        temporary_path.open("w") as file,
    ):
        writer = csv.DictWriter(file, list(curve[0]) if curve else ["epoch"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(curve)
    shutil.rmtree(checkpoint_directory)


def _get_resources(params: Params, experiment: str, corpus: str, run: str) -> TrainingResources:
    recipe = params.get_experiment_recipe(experiment, run)
    directory = paths.get_resources_path(experiment, corpus)
    if experiment == "own":
        return TrainingResources.from_directory(directory)
    table_paths = {name: paths.get_vectors_path(experiment, name) for name in recipe.model.vectors}
    if params.runs[run].family != experiment:
        table_paths[CORPUS_TABLE] = paths.get_corpus_vectors_path(experiment, corpus)
    has_gazetteer = experiment == "nlnde" and not params.runs[run].corpus_only
    resources = TrainingResources(
        directory if has_gazetteer else None,
        table_paths,
        paths.get_encoder_path(experiment),
        min_documents=1 if params.runs[run].family == experiment else PRIVATE_MIN_DOCUMENTS,
    )
    if recipe.training.teacher:
        return replace(resources, pseudo_labels_path=paths.get_pseudo_labels_path(corpus, run))
    if recipe.training.noisy_data != "none":
        return replace(resources, noisy_pos=orjson.loads(paths.UNLABELLED_POS.read_bytes()))
    return resources
