"""The contents of params.yaml, and the recipe that each run resolves to."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from pharmatag.config.builtin import RecipeCatalog
from pharmatag.config.model import Identifier
from pharmatag.config.recipe import Recipe
from pharmatag.workflow import schema
from pharmatag.workflow.schema import PaperName

RECIPE_FAMILY, TEACHER = "fast", "best"  # dvc.yaml contains the same names.
_RUN_LIST_KEYS = ("runs", "noisy_runs", "recipes", "encoder_recipes", "taught_recipes")


class Params(RecipeCatalog):
    """A study's parameters. `pharmatag.workflow.validation` checks references between sections."""

    preset: Literal["paper", "offline", "sample"]
    local_data: str
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)]
    scored_splits: Annotated[list[Literal["dev", "test"]], Field(min_length=1)]
    experiments: schema.Experiments
    vectors: dict[Identifier, schema.PretrainedVectorsConfig]
    learned_vectors: dict[Identifier, schema.TrainedVectorsConfig]
    encoders: dict[PaperName, schema.EncoderSourceConfig]
    wikidata: schema.WikidataConfig
    scielo: schema.ScieloConfig
    gazetteers: schema.GazetteerConfig
    scoring: Annotated[dict[PaperName | Literal["own"], schema.ScoringConfig], Field(min_length=3)]
    figures: dict[PaperName, list[Annotated[str, Field(pattern=r"\w")]]]

    def get_experiment_recipe(self, experiment: str, run: str) -> Recipe:
        """Return the recipe of `run` with the vectors and the encoder overrides of `experiment`."""
        recipe = self.get_recipe(run)
        if experiment == "own" or self.runs[run].corpus_only:
            recipe = recipe.with_corpus_vectors()
        elif self.runs[run].family != experiment:
            recipe = recipe.with_vectors(getattr(self.experiments, experiment).recipe_vectors)
        if recipe.encoder and experiment in self.encoders:
            values = recipe.model_dump()
            values["encoder"] |= self.encoders[experiment].changes
            recipe = Recipe.parse(values, f"params.yaml: encoders.{experiment}.changes")
        return recipe

    def is_trained_on_dev(self, run: str) -> bool:
        """Return whether `run` or its teacher is trained on the dev split."""
        recipe = self.get_recipe(run)
        teacher = recipe.training.teacher
        return recipe.is_trained_on_dev or bool(
            teacher and self.get_recipe(teacher).is_trained_on_dev
        )

    def resolve_local_path(self, path: str) -> Path:
        """Return `path` resolved against the `local_data` directory."""
        return Path(self.local_data) / path

    def get_corpora(self, experiment: str) -> dict[str, Any]:
        """Return the corpus configurations of `experiment`, whose type depends on `experiment`."""
        return getattr(self.experiments, experiment).corpora

    def get_runs(self, experiment: str) -> list[str]:
        """Return the runs of `experiment`, in the order of the `runs` section."""
        return [run for run in self.runs if run in self.get_listed_runs(experiment)]

    def get_listed_runs(self, experiment: str) -> list[str]:
        """Return the concatenated run lists of `experiment`, including any duplicates."""
        config = getattr(self.experiments, experiment)
        return [run for key in _RUN_LIST_KEYS for run in getattr(config, key, [])]
