"""The schema of model.json, and the names of the other files of a model directory."""

from typing import Literal, Self

from pydantic import JsonValue

from pharmatag.config.base import BaseConfig
from pharmatag.config.model import ModelConfig
from pharmatag.utils.hashing import hash_strings

FORMAT_VERSION = 3
DEFAULT_ENTITY_THRESHOLD, DEFAULT_SENTENCE_THRESHOLD = 0.4, 0.5

MANIFEST_FILE = "model.json"
CARD_FILE = "README.md"
LEXICON_FILE = "lexicon.json"
WORD_TABLES_FILE = "lexicon.safetensors"
TRANSFORMER_FILE = "transformer.json"


class Calibration(BaseConfig):
    """The parameters that combine the ensemble members and map their scores to probabilities."""

    entity_score: Literal["presence", "span"]  # the event whose probability an entity's score is
    entity_thresholds: list[float]  # per label
    sentence_threshold: float
    entity_weights: list[float]  # the inverse temperature of each member
    entity_slope: float
    label_biases: list[float]
    label_sentence_slopes: list[float]  # per label: effect of the sentence logit on an entity
    sentence_weights: list[float]  # the inverse temperature of each member
    sentence_bias: float
    sentence_label_slopes: list[float]  # per label: effect of an entity on the sentence logit

    @classmethod
    def from_weights(cls, member_weights: list[float], label_count: int) -> Self:
        """Return a calibration that applies `member_weights` and no other correction."""
        zeros = [0.0] * label_count
        return cls(
            entity_score="presence",
            entity_thresholds=[DEFAULT_ENTITY_THRESHOLD] * label_count,
            sentence_threshold=DEFAULT_SENTENCE_THRESHOLD,
            entity_weights=member_weights,
            entity_slope=1.0,
            label_biases=zeros,
            label_sentence_slopes=zeros,
            sentence_weights=member_weights,
            sentence_bias=0.0,
            sentence_label_slopes=zeros,
        )


class ModelManifest(BaseConfig):
    """The content of model.json."""

    format_version: int
    recipe: str
    labels: list[str]
    architecture: ModelConfig
    members: list[Literal["recurrent", "transformer"]]
    calibration: Calibration | None
    training: dict[str, JsonValue]  # displayed in the model card
    sha256: dict[str, str]  # by file name; that of MANIFEST_FILE is `hash_content()`

    def hash_content(self) -> str:
        """Return the hash of the values that give the weights their meaning."""
        return hash_strings(repr((self.labels, self.architecture.vectors, self.members)))


def get_weights_file(member_index: int) -> str:
    """Return the name of the file with the weights of the member at `member_index`."""
    return f"weights-{member_index + 1}.safetensors" if member_index else "weights.safetensors"


def get_vectors_file(table_name: str) -> str:
    """Return the name of the file with the vector table `table_name`."""
    return f"vectors-{table_name}.safetensors"
