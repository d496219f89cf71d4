"""The inputs of training other than the corpus. Each file is read only if the recipe uses it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import orjson

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.model import ModelConfig
from pharmatag.config.recipe import CORPUS_TABLE, Recipe
from pharmatag.config.resource_paths import (
    CONFUSION_FILE,
    CORPUS_VECTORS_FILE,
    GAZETTEER_FILE,
    NOISY_TEXT_FILE,
)
from pharmatag.embeddings.privacy import PRIVATE_MIN_DOCUMENTS
from pharmatag.embeddings.table import VectorTable
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.kernels.ragged import Indices
from pharmatag.text.tokenized_documents import TokenizedDocuments


@dataclass(frozen=True)
class TrainingResources:
    """The paths of vector tables, gazetteers, noisy text and a pretrained encoder."""

    directory: Path | None  # contains the files that `config.resource_paths` names
    table_paths: Mapping[str, Path]
    encoder_path: Path | None = None  # a local copy that overrides the recipe's `encoder.name`
    pseudo_labels_path: Path | None = None  # the noisy text as annotated by a teacher
    noisy_pos: Mapping[str, list[int]] = field(default_factory=dict)  # cached tags, by tagger name
    min_documents: int = 1  # the document frequency from which the lexicon stores a word

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Return the resources that `write_resources` wrote to `directory`."""
        table_paths = {CORPUS_TABLE: directory / CORPUS_VECTORS_FILE}
        return cls(directory, table_paths, min_documents=PRIVATE_MIN_DOCUMENTS)

    def list_paths(self, recipe: Recipe) -> list[Path]:
        """Return the paths that training with `recipe` reads."""
        paths = [self.table_paths[name] for name in recipe.model.vectors]
        if recipe.requires_gazetteer and self.directory:
            paths.append(self.get_path(GAZETTEER_FILE))
        if recipe.training.noisy_data != "none" and not self.pseudo_labels_path:
            paths += map(self.get_path, [NOISY_TEXT_FILE, CONFUSION_FILE])
        encoder_path = self.encoder_path if recipe.encoder else None
        return [*paths, *filter(None, [encoder_path, self.pseudo_labels_path])]

    def get_path(self, file_name: str) -> Path:
        assert self.directory is not None
        return self.directory / file_name

    def open_tables(self, config: ModelConfig) -> dict[str, VectorTable]:
        return {name: VectorTable.open(self.table_paths[name]) for name in config.vectors}

    def load_gazetteers(self) -> dict[str, list[str]]:
        """Return the names of each label."""
        return orjson.loads(self.get_path(GAZETTEER_FILE).read_bytes()) if self.directory else {}

    def load_noisy_documents(self, model: ModelArtifact) -> TokenizedDocuments:
        """Return the automatically annotated text. Raise PharmatagError if it is empty."""
        cached_tags = self.noisy_pos.get(model.architecture.pos_tagger or "")
        pos = model.pos_tagger if cached_tags is None else np.array(cached_tags, np.uint8)
        path = self.pseudo_labels_path or self.get_path(NOISY_TEXT_FILE)
        documents = TokenizedDocuments.from_documents(
            list(jsonl.load_documents(path)), pos, model.lexicon.restore_case
        )
        if not len(documents.tokens):
            raise PharmatagError(
                f"{path}: noisy_data requires unlabelled text, and this file has none"
            )
        return documents

    def load_confusion_counts(self, tag_names: list[str]) -> Indices:
        """Return the counts (true, noisy), with both axes in the order of `tag_names`."""
        matrix = orjson.loads(self.get_path(CONFUSION_FILE).read_bytes())
        indices = [tag_names.index(name) for name in matrix["tags"]]
        counts = np.zeros((len(tag_names), len(tag_names)), np.int64)
        counts[np.ix_(indices, indices)] = matrix["counts"]
        return counts
