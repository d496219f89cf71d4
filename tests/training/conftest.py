import pytest
from factories import load_english_split, make_small_recipe

from pharmatag.training.ensemble_trainer import EnsembleTrainer

OVERRIDES = {"batch_size": 8, "learning_rate": 0.02, "min_epoch_steps": 1, "noisy_sentences": 40}


@pytest.fixture
def build_trainer(resources):
    """Return a factory for the trainer of a small network. Custom `documents` are also dev."""

    def build_trainer(run, documents=None, parent=None, **overrides):
        recipe = make_small_recipe(run, **OVERRIDES | overrides)
        splits = [documents or load_english_split(name) for name in ("train", "dev")]
        ensemble = EnsembleTrainer(
            recipe, *splits, resources, recipe_name=run, seed=7, parent=parent
        )
        return ensemble.build_trainer(0, ensemble.dataset)

    return build_trainer
