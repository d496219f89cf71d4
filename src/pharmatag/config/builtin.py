"""The built-in recipes, which are package data."""

from functools import cache
from pathlib import Path

from pharmatag.config.base import BaseConfig
from pharmatag.config.model import Identifier
from pharmatag.config.preprocessing import PreprocessingConfig
from pharmatag.config.recipe import BaseRecipe, Recipe, RunConfig, resolve_recipe

RECIPES_PATH = Path(__file__).with_name("recipes.yaml")


class RecipeCatalog(BaseConfig):
    """The sections that recipes.yaml and a study's params.yaml have in common."""

    families: dict[Identifier, BaseRecipe]
    runs: dict[Identifier, RunConfig]
    own_data: PreprocessingConfig

    def get_recipe(self, run: str) -> Recipe:
        """Return the validated recipe of the run named `run`."""
        return resolve_recipe(self.families, self.runs, run)


@cache
def load_builtin_recipes() -> RecipeCatalog:
    """Read and validate recipes.yaml."""
    return RecipeCatalog.from_file(RECIPES_PATH)
