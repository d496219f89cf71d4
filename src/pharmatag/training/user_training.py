"""`pharmatag train`: validation of a user's corpus and files, then `train_model`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from pharmatag.artifacts.model import ModelArtifact, check_replaceable, hash_model
from pharmatag.artifacts.model_card import format_metadata
from pharmatag.config.builtin import load_builtin_recipes
from pharmatag.config.recipe import Recipe
from pharmatag.corpora.cleaning import clean_documents
from pharmatag.corpora.reader_utils import Splits
from pharmatag.corpora.splits import create_missing_splits, describe_splits, validate_splits
from pharmatag.document import Document, collect_labels
from pharmatag.errors import InputIssue, PharmatagError
from pharmatag.formats import jsonl
from pharmatag.sources.huggingface import load_pretrained
from pharmatag.training.options import TrainOptions, resolve_options
from pharmatag.training.resource_builder import ResourcePaths, write_resources
from pharmatag.training.resources import TrainingResources
from pharmatag.training.task_selection import find_label
from pharmatag.training.train import train_model
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.hashing import hash_package, hash_paths, hash_strings
from pharmatag.utils.work_directory import clear_work_directory, open_work_directory

logger = logging.getLogger(__name__)


def train_user_model(
    corpora: Mapping[Path, Splits],
    dev: list[Document] | None,
    issues: Sequence[InputIssue],
    options: TrainOptions,
) -> None:
    """Train and save a model. Each of `corpora` has train and optionally dev.

    `dev` replaces the corpora's dev splits. `issues` were reported while all of them were read.
    """
    check_replaceable(options.output_directory)
    name, recipe, parent, teacher = resolved_recipe = resolve_options(options)
    splits = _prepare_splits(corpora, dev, issues, options)
    paths = _select_resources(recipe, options)
    if isinstance(teacher, ModelArtifact) and (
        missing_labels := sorted(set(collect_labels(splits["train"])) - set(teacher.labels))
    ):
        raise PharmatagError(f"{options.teacher_directory}: the teacher lacks {missing_labels}")
    encoder_name = resolved_recipe.encoder.name if resolved_recipe.encoder and not parent else None
    if encoder_name:  # validates the name before any slow step
        logger.info("loading the encoder %s; a Hugging Face model is downloaded once", encoder_name)
        load_pretrained(encoder_name, max_layers=1)

    input_hash = hash_strings(
        hash_package(),
        repr(
            (recipe, options.unlabelled_field, options.encoding, [path is None for path in paths])
        ),
        *map(hash_model, filter(None, [options.parent_directory, options.teacher_directory])),
        hash_paths(filter(None, paths)),
        hash_paths([Path(encoder_name)]) if encoder_name and Path(encoder_name).is_dir() else "",
        *(b"".join(map(jsonl.encode_document, split)).decode() for split in splits.values()),
    )
    with open_work_directory(options.output_directory) as work_directory:
        resource_directory = work_directory / input_hash
        if not resource_directory.exists():
            clear_work_directory(work_directory)  # discards a training with other inputs
            logger.info("preparing word vectors and gazetteers")
            with write_atomically(resource_directory) as temporary_directory:
                write_resources(
                    temporary_directory,
                    splits,
                    paths,
                    load_builtin_recipes().own_data,
                    on_problem=logger.warning,
                    with_vectors=bool(recipe.model.vectors) and parent is None,
                    with_noisy_text=recipe.training.noisy_data != "none",
                    unlabelled_field=options.unlabelled_field,
                    encoding=options.encoding,
                )
        model, _ = train_model(
            recipe,
            splits["train"],
            splits["dev"],
            TrainingResources.from_directory(resource_directory),
            recipe_name=name,
            seed=options.seed,
            checkpoint_directory=work_directory / "checkpoints",
            teacher=teacher,
            parent=parent,
        )
        model.save(options.output_directory)
    for key, value in model.training_metadata.items():
        logger.info("%s: %s", key, format_metadata(value))
    logger.info("saved the model in %s", options.output_directory)


def _prepare_splits(
    corpora: Mapping[Path, Splits],
    dev: list[Document] | None,
    issues: Sequence[InputIssue],
    options: TrainOptions,
) -> Splits:
    """Validate and merge `corpora`, hold out dev where it is missing, and log the statistics."""
    splits: Splits = {"train": [], "dev": dev or []}
    unsplit_documents = []
    for corpus in corpora.values():
        if dev is None and "dev" not in corpus:
            unsplit_documents += corpus["train"]
        else:
            splits["train"] += corpus["train"]
            splits["dev"] += corpus["dev"] if dev is None else []
    splits = {name: clean_documents(documents, name) for name, documents in splits.items()}
    unsplit_documents = clean_documents(unsplit_documents, "train")
    train = splits["train"] + unsplit_documents
    validate_splits({"train": train} if unsplit_documents else splits, issues, logger.warning)
    for issue in issues:
        logger.warning(issue)
    labels = collect_labels(train)
    if options.ade_label and not find_label(options.ade_label, labels):
        raise PharmatagError(f"--ade-label {options.ade_label}: the labels are {', '.join(labels)}")
    for path, corpus in corpora.items():
        if missing_labels := sorted(set(labels) - set(collect_labels(corpus["train"]))):
            logger.warning(
                "%s has no %s: its text is a negative example of these labels",
                path,
                ", ".join(missing_labels),
            )
    if unsplit_documents:
        fraction = load_builtin_recipes().own_data.held_out
        new_splits = create_missing_splits(
            {"train": unsplit_documents},
            ["dev"],
            fraction=fraction,
            group_field=options.group_field,
        )
        splits = {name: splits[name] + new_splits[name] for name in splits}
    for line in describe_splits(splits, logger.warning):
        logger.info(line)
    if dev_labels := set(collect_labels(splits["dev"])) - set(collect_labels(splits["train"])):
        logger.warning("labels only in dev are not trained: %s", ", ".join(sorted(dev_labels)))
    return splits


def _select_resources(recipe: Recipe, options: TrainOptions) -> ResourcePaths:
    """Return the user's files that `recipe` uses, and warn about the others."""
    has_noisy_data, is_new = recipe.training.noisy_data != "none", options.parent_directory is None
    requires_vectors = is_new and bool(recipe.model.vectors)
    is_used = {
        "text": has_noisy_data or (requires_vectors and options.resource_paths.vectors is None),
        "names": has_noisy_data
        or (is_new and recipe.model.name_features)
        or bool(recipe.training.replaced_share),
        "vectors": requires_vectors,
    }
    if has_noisy_data and options.resource_paths.text is None:
        raise PharmatagError(
            f"noisy_data={recipe.training.noisy_data} requires unlabelled documents: add --text"
        )
    paths = {option: path for option, path in options.resource_paths._asdict().items() if path}
    for option, path in paths.items():
        if not path.exists():
            raise PharmatagError(f"--{option} {path}: no such file or directory")
        if not is_used[option]:
            logger.warning("--%s is ignored: the recipe does not use it with these options", option)
    return ResourcePaths(**{option: path for option, path in paths.items() if is_used[option]})
