"""The options of `pharmatag train`, and the recipes that they select."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.builtin import load_builtin_recipes
from pharmatag.config.overrides import Override, parse_override
from pharmatag.config.recipe import EncoderConfig, Recipe
from pharmatag.errors import PharmatagError
from pharmatag.training.resource_builder import ResourcePaths
from pharmatag.training.warm_start import LEARNING_RATE_DIVISOR

DEFAULT_RECIPE, STUDENT_RECIPE = "fast", "distilled"

_HEAD_KEYS = ("entities", "sentences", "attentions", "entity_embedding", "task_label")
_MEMBER_KEYS = ("recurrent_networks", "name", "max_layers")
_TEACHER_KEYS = ("device", "precision")


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The options of `pharmatag train` that do not concern reading the corpus."""

    output_directory: Path
    resource_paths: ResourcePaths
    recipe_name: str | None
    overrides: Sequence[str]  # KEY=VALUE
    ade_label: str | None
    parent_directory: Path | None
    encoder_name: str | None
    teacher_directory: Path | None
    group_field: str | None
    unlabelled_field: str | None
    seed: int
    encoding: str | None = None


class ResolvedRecipe(NamedTuple):
    """A recipe with its overrides applied, and the models that it depends on."""

    name: str
    recipe: Recipe
    parent: ModelArtifact | None
    teacher: ModelArtifact | Recipe | None  # a recipe is trained first

    @property
    def encoder(self) -> EncoderConfig | None:
        """The encoder that is fine-tuned, in the model or in its teacher."""
        return (self.teacher if isinstance(self.teacher, Recipe) else self.recipe).encoder


def resolve_options(options: TrainOptions) -> ResolvedRecipe:
    """Load the models that `options` names, and reject options that conflict."""
    overrides = list(map(parse_override, options.overrides))
    parent = ModelArtifact.load(options.parent_directory) if options.parent_directory else None
    default_name = STUDENT_RECIPE if options.teacher_directory else DEFAULT_RECIPE
    name = options.recipe_name or (parent.recipe if parent else default_name)
    if parent and name != parent.recipe:
        raise PharmatagError(
            f"--recipe {name} differs from {parent.recipe}, the recipe of the --from model"
        )
    recipe = _build_recipe(name, options, overrides, parent)
    result = ResolvedRecipe(name, recipe, parent, _resolve_teacher(recipe, options, overrides))
    if options.encoder_name and (result.encoder is None or parent):
        raise PharmatagError(
            f"--encoder {options.encoder_name} requires --recipe best or distilled, "
            "and excludes --from and --teacher"
        )
    if result.encoder is None and (keys := [o.key for o in overrides if o.section == "encoder"]):
        raise PharmatagError(f"--set encoder.{keys[0]}: these options train no encoder")
    return result


def _build_recipe(
    name: str, options: TrainOptions, overrides: list[Override], parent: ModelArtifact | None
) -> Recipe:
    values = load_builtin_recipes().get_recipe(name).with_corpus_vectors().model_dump()
    if parent:
        _copy_architecture(parent, values)
        for section in filter(None, [values["training"], values["encoder"]]):
            section["learning_rate"] /= LEARNING_RATE_DIVISOR
        if values["training"]["teacher"] and options.teacher_directory is None:
            values["training"] |= {"teacher": None, "noisy_data": "none"}
    if options.encoder_name and values["encoder"]:
        values["encoder"]["name"] = options.encoder_name
    if options.ade_label:
        values["model"]["task_label"] = options.ade_label
    for section, key, value in overrides:
        if parent and (section == "model" or key in _MEMBER_KEYS) and not key.endswith("dropout"):
            raise PharmatagError(f"--set {key}={value}: the architecture is fixed by --from")
        if values[section] is not None:  # otherwise the override is for the teacher's encoder
            values[section][key] = value
    recipe = Recipe.parse(values, "--set")
    return recipe if parent else recipe.with_corpus_vectors()


def _copy_architecture(parent: ModelArtifact, values: dict[str, Any]) -> None:
    """Set the layers in the recipe `values` to those of `parent`, plus any head that it lacks."""
    architecture = parent.architecture.model_dump()
    if "none" in (architecture["entities"], architecture["sentences"]):
        architecture |= {key: values["model"][key] for key in _HEAD_KEYS}
    values["model"] = architecture
    recurrent_count = sum(member.transformer_config is None for member in parent.members)
    values["training"]["recurrent_networks"] = recurrent_count
    if recurrent_count == len(parent.members):
        values["encoder"] = None


def _resolve_teacher(
    recipe: Recipe, options: TrainOptions, overrides: list[Override]
) -> ModelArtifact | Recipe | None:
    directory = options.teacher_directory
    if not recipe.training.teacher:
        if directory:
            raise PharmatagError(f"--teacher requires --recipe {STUDENT_RECIPE}")
        return None
    if directory:
        if directory.resolve() == options.output_directory.resolve():
            raise PharmatagError(f"--out and --teacher are the same directory, {directory}")
        return ModelArtifact.load(directory)
    overrides = [o for o in overrides if o.section == "encoder" or o.key in _TEACHER_KEYS]
    return _build_recipe(recipe.training.teacher, options, overrides, None)
