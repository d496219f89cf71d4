"""The schema of each section of params.yaml. The field names are the keys of that file."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pharmatag.config.base import BaseConfig
from pharmatag.config.model import Identifier
from pharmatag.config.preprocessing import FastTextConfig

Url = Annotated[str, Field(pattern=r"^https?://\S+$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]
ClassIdsByLabel = dict[str, list[Annotated[str, Field(pattern=r"^Q[1-9][0-9]*$")]]]
PaperName = Literal["nlnde", "mgade"]


class SourceConfig(BaseConfig):
    """An external input. Exactly one of a subclass's `origin_keys` must be set."""

    origin_keys: ClassVar[tuple[str, ...]] = ()

    licence: str = "not stated"

    @model_validator(mode="after")
    def _validate_origin(self) -> Self:
        set_keys = [key for key in self.origin_keys if getattr(self, key)]
        if self.origin_keys and len(set_keys) != 1:
            raise ValueError(
                f"exactly one of {', '.join(self.origin_keys)} must be set, but found {set_keys}"
            )
        return self


class DownloadConfig(BaseConfig):
    url: Url
    sha256: Sha256 | None = None


class CorpusConfig(SourceConfig):
    origin_keys = ("path", "downloads")

    reader: str | None = None  # The default is the name of the corpus.
    path: str | None = None
    downloads: list[DownloadConfig] = Field(default_factory=list)


class CustomCorpusConfig(SourceConfig):
    path: str
    group_field: str | None = None


class PaperExperiment(BaseConfig):
    runs: list[Identifier]
    recipes: list[Identifier]
    encoder_recipes: list[Identifier]
    recipe_vectors: list[Identifier]
    corpora: Annotated[dict[Identifier, CorpusConfig], Field(min_length=1)]


class NlndeExperiment(PaperExperiment):
    noisy_runs: list[Identifier]
    taught_recipes: list[Identifier]


class CustomExperiment(BaseConfig):
    runs: list[Identifier]
    corpora: dict[Identifier, CustomCorpusConfig]


class Experiments(BaseConfig):
    nlnde: NlndeExperiment
    mgade: PaperExperiment
    own: CustomExperiment


class PretrainedVectorsConfig(SourceConfig):
    origin_keys = ("url", "path", "model")

    experiment: PaperName
    format: Literal["fasttext", "text", "word2vec", "bpemb", "spacy", "transformer"]
    url: Url | None = None
    sha256: Sha256 | None = None
    path: str | None = None
    model: str | None = None
    revision: str | None = None
    member: str | None = None
    pieces_url: Url | None = None
    pieces_sha256: Sha256 | None = None
    pieces_path: str | None = None
    width: PositiveInt | None = None
    max_words: PositiveInt | None = None

    @model_validator(mode="after")
    def _validate_revision(self) -> Self:
        if self.revision and not (self.model and self.format == "transformer"):
            raise ValueError(f"revision={self.revision!r} requires model and format: transformer")
        return self


class TrainedVectorsConfig(FastTextConfig):
    experiment: PaperName
    # The pattern excludes the dev and test splits.
    text: Annotated[str, Field(pattern=r"(^|/)(unlabelled|train)\.jsonl$")]


class EncoderSourceConfig(SourceConfig):
    name: str | None  # None selects a tiny, randomly initialized encoder.
    revision: str | None = None
    changes: dict[str, JsonValue] = Field(default_factory=dict)  # These override `encoder` keys.


class WikidataConfig(SourceConfig):
    origin_keys = ("endpoint", "graph")

    endpoint: Url | None
    graph: str | None = None
    contact: str
    languages: Annotated[list[str], Field(min_length=1)]
    classes: ClassIdsByLabel
    added_classes: ClassIdsByLabel


class ScieloConfig(SourceConfig):
    origin_keys = ("api", "records", "archives")

    api: Url | None
    records: str | None = None
    archives: list[str] = Field(default_factory=list)
    collection: str
    language: str
    max_articles: PositiveInt
    min_characters: NonNegativeInt = 0
    contact: str = ""
    requests_per_second: PositiveFloat


class GazetteerConfig(BaseConfig):
    from_training: list[str]
    min_mentions: PositiveInt
    lists: dict[str, str]
    case_blind: list[str]
    refine: bool


class ScoringConfig(BaseConfig):
    ignore: list[str] = Field(default_factory=list)
    also_ignoring: dict[Identifier, list[str]] = Field(default_factory=dict)
