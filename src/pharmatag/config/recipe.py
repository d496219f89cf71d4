"""Recipes: a model configuration and a training configuration."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pharmatag.config.base import BaseConfig, Probability
from pharmatag.config.model import Identifier, ModelConfig, Precision
from pharmatag.errors import PharmatagError

CORPUS_TABLE = "own"

Fraction = Annotated[float, Field(gt=0, le=1)]


class TrainingConfig(BaseConfig):
    """The training procedure. Each default value disables the feature that it configures."""

    optimiser: Literal["adam", "nadam"]
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    max_gradient_norm: PositiveFloat
    averaging: Probability = 0.0
    min_epoch_steps: PositiveInt = 1
    max_epochs: PositiveInt
    patience: PositiveInt | None  # None disables early stopping and decays the learning rate
    empty_share: Fraction = 1.0
    replaced_share: Probability = 0.0
    layer_decay: Fraction = 1.0
    recurrent_networks: PositiveInt = 1
    calibrate: bool = False
    final_epochs: NonNegativeInt = 0
    interpolation: Fraction | None = None  # with a parent model; None selects it automatically
    teacher: Identifier | None = None
    stop_on: Literal["all-labels", "task-label"] = "all-labels"
    sentence_loss: Literal["squared-error", "cross-entropy"] | None = None
    sentence_weight: NonNegativeFloat = 0.0
    attention_weight: NonNegativeFloat = 0.0
    noisy_data: Literal["channel", "direct", "none"] = "none"
    noisy_sentences: NonNegativeInt = 0
    noisy_decay: Probability = 0.0
    min_noisy_sentences: NonNegativeInt = 0
    precision: Precision = "auto"
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")]

    def get_stopping_label(self, architecture: ModelConfig) -> str | None:
        """Return the label whose dev F1 selects the epoch, or None for all labels."""
        return architecture.task_label if self.stop_on == "task-label" else None

    def count_noisy_sentences(self, epoch: int) -> int:
        """Return the noisy sample size of the zero-based `epoch` (NLNDE section 2.3)."""
        decayed_count = round(self.noisy_sentences * (1 - self.noisy_decay) ** epoch)
        return max(decayed_count, min(self.min_noisy_sentences, self.noisy_sentences))


class EncoderConfig(BaseConfig):
    """The transformer of an ensemble, and the training values that it overrides."""

    name: str
    max_layers: PositiveInt | None = None
    learning_rate: PositiveFloat
    layer_decay: Fraction
    batch_size: PositiveInt
    max_gradient_norm: PositiveFloat
    empty_share: Fraction
    max_epochs: PositiveInt
    final_epochs: NonNegativeInt

    def apply_overrides(self, training: TrainingConfig) -> TrainingConfig:
        """Return the transformer's configuration, given the recurrent networks' `training`."""
        overrides = self.model_dump(exclude={"name", "max_layers"})
        # Early stopping is disabled: scoring dev after each epoch increases the time by 33%.
        overrides |= {"patience": None, "averaging": 0.0, "noisy_data": "none"}
        return training.model_copy(update=overrides)


class Recipe(BaseConfig):
    """A complete specification of a model and its training."""

    model: ModelConfig
    training: TrainingConfig
    encoder: EncoderConfig | None = None

    @property
    def is_trained_on_dev(self) -> bool:
        return bool(self.training.final_epochs or (self.encoder and self.encoder.final_epochs))

    @property
    def requires_gazetteer(self) -> bool:
        return self.model.name_features or bool(self.training.replaced_share)

    @model_validator(mode="after")
    def _validate_sections(self) -> Self:
        model, training = self.model, self.training
        if training.noisy_data != "none" and (
            model.entities == "none" or not training.noisy_sentences
        ):
            raise ValueError(
                f"noisy_data={training.noisy_data} requires noisy_sentences > 0 and an entity head"
            )
        if training.teacher and training.noisy_data != "direct":
            raise ValueError(f"teacher={training.teacher} requires noisy_data=direct")
        if (self.encoder or training.recurrent_networks > 1) and not training.calibrate:
            raise ValueError(
                f"recurrent_networks={training.recurrent_networks} "
                f"and encoder={self.encoder and self.encoder.name} require calibrate=true"
            )
        if self.encoder and model.sentences == "last":
            raise ValueError("an encoder requires sentences=attention or sentences=none, not last")
        if model.sentences != "none" and not (training.sentence_loss and training.sentence_weight):
            raise ValueError(
                f"sentences={model.sentences} requires a sentence_loss and sentence_weight > 0"
            )
        return self

    def with_corpus_vectors(self) -> Self:
        """Return a copy that uses the corpus's vector table instead of `model.vectors`."""
        return self.with_vectors([CORPUS_TABLE])

    def with_vectors(self, names: list[str]) -> Self:
        """Return a copy that uses the vector tables `names`, unless the model uses no table."""
        model = self.model.model_copy(update={"vectors": names if self.model.vectors else []})
        return self.model_copy(update={"model": model})


class BaseRecipe(BaseConfig):
    """The values that a family of runs shares. They are validated after merging with a run."""

    model: dict[str, Any] = Field(default_factory=dict)
    training: dict[str, Any] = Field(default_factory=dict)
    encoder: dict[str, Any] = Field(default_factory=dict)


class RunConfig(BaseRecipe):
    """The name of a family, and the values that override it."""

    family: str
    corpus_only: bool = False  # excludes the vectors and gazetteers of a paper's experiment


def resolve_recipe(
    families: Mapping[str, BaseRecipe], runs: Mapping[str, RunConfig], name: str
) -> Recipe:
    """Merge the run `name` with its family, and validate the result."""
    if name not in runs:
        raise PharmatagError(f"no run is named {name}; the runs are {', '.join(runs)}")
    run = runs[name]
    if run.family not in families:
        raise PharmatagError(
            f"params.yaml: runs.{name}.family={run.family} is not one of {', '.join(families)}"
        )
    values = {
        section: getattr(families[run.family], section) | getattr(run, section) or None
        for section in BaseRecipe.model_fields
    }
    return Recipe.parse(values, f"params.yaml: runs.{name} or families.{run.family}")
