"""Configuration of the resources that are built from a user's files before training."""

from typing import Annotated

from pydantic import Field, PositiveInt

from pharmatag.config.base import BaseConfig


class FastTextConfig(BaseConfig):
    """Hyperparameters of fastText training."""

    width: PositiveInt
    epochs: PositiveInt
    buckets: PositiveInt
    min_count: PositiveInt
    max_tokens: PositiveInt | None = None


class PreprocessingConfig(BaseConfig):
    """The `own_data` section of the parameters."""

    held_out: Annotated[float, Field(gt=0, lt=0.5)]
    min_mentions: PositiveInt
    max_noisy_documents: PositiveInt
    vectors: FastTextConfig
