"""The configuration of a model's layers. docs/parameters.md describes each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from pharmatag.config.base import BaseConfig, Probability

# An identifier needs no quoting in a path or a shell command.
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Attention = Literal["learned", "task", "self"]
Precision = Literal["auto", "float32"]


class ModelConfig(BaseConfig):
    """The layers of a network. Each default value disables the layer that it configures."""

    characters: Literal["lstm", "cnn"]
    character_embedding_width: PositiveInt
    character_width: Annotated[int, Field(gt=0, multiple_of=2)]
    vectors: list[Identifier]
    lowercase: bool = False
    word_features: bool = False
    pos_tagger: str | None = None
    name_features: bool = False
    combine: Literal["concatenation", "attention"] = "concatenation"
    attention_width: PositiveInt
    embedding_dropout: Probability = 0.0
    input_dropout: Probability = 0.0
    lstm_width: PositiveInt
    output_dropout: Probability = 0.0
    state_width: NonNegativeInt = 0
    word_hidden_width: NonNegativeInt = 0
    entities: Literal["crf", "softmax", "none"]
    sentences: Literal["attention", "last", "none"] = "none"
    attentions: list[Attention] = Field(default_factory=list)
    entity_embedding: bool = False
    task_label: str | None = None

    @property
    def has_tag_attention(self) -> bool:
        """Whether a sentence attention is computed from the tag probabilities."""
        return "task" in self.attentions or "self" in self.attentions

    @model_validator(mode="after")
    def _validate_heads(self) -> Self:
        if self.entities == "none" and self.sentences == "none":
            raise ValueError("entities and sentences cannot both be none")
        if (self.sentences == "attention") != bool(self.attentions):
            raise ValueError(
                f"sentences={self.sentences} conflicts with attentions={self.attentions}: "
                "attentions must be non-empty if and only if sentences=attention"
            )
        if (self.entity_embedding or self.has_tag_attention) and self.entities == "none":
            raise ValueError("entities=none excludes entity_embedding and task or self attention")
        if "task" in self.attentions and self.task_label is None:
            raise ValueError(f"attentions={self.attentions} requires a task_label")
        for key, names in (("vectors", self.vectors), ("attentions", self.attentions)):
            if len(set(names)) < len(names):
                raise ValueError(f"{key}={names} contains a duplicate")
        return self
