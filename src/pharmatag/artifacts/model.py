"""A trained model as NumPy arrays, and its directory format."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
from pydantic import JsonValue
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from pharmatag.artifacts import migrations
from pharmatag.artifacts.manifest import (
    CARD_FILE,
    FORMAT_VERSION,
    LEXICON_FILE,
    MANIFEST_FILE,
    TRANSFORMER_FILE,
    WORD_TABLES_FILE,
    Calibration,
    ModelManifest,
    get_vectors_file,
    get_weights_file,
)
from pharmatag.artifacts.model_card import parse_file_names, render_model_card
from pharmatag.config.model import ModelConfig
from pharmatag.document import Document
from pharmatag.embeddings.lexicon import Lexicon
from pharmatag.embeddings.table import VectorTable
from pharmatag.embeddings.word_table import WordTable
from pharmatag.errors import PharmatagError
from pharmatag.kernels.ragged import Float32Array
from pharmatag.text.pos import PosTagger
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.hashing import hash_file

Weights = dict[str, Float32Array]  # by the name in the torch module's state_dict

_LEXICON_KEYS = ("alphabet", "gazetteer_labels", "lowercase", "restores_case")
_WORD_TABLES = ("frequency_classes", "gazetteer_bits", "case_masks")


class Member(NamedTuple):
    """One network of an ensemble. Only a transformer, which comes last, has a configuration."""

    weights: Weights
    transformer_config: dict[str, Any] | None = None

    def get_name(self, index: int) -> str:
        """Return the name under which logs and learning curves list the member at `index`."""
        return "transformer" if self.transformer_config else f"recurrent {index + 1}"


@dataclass(eq=False)
class ModelArtifact:
    """An ensemble of one or more networks, whose scores are combined by `calibration`."""

    recipe: str
    architecture: ModelConfig
    labels: list[str]
    lexicon: Lexicon
    members: list[Member] = field(default_factory=list)
    calibration: Calibration | None = None  # None selects Viterbi decoding
    training_metadata: dict[str, JsonValue] = field(default_factory=dict)

    @property
    def task_label_index(self) -> int | None:
        label = self.architecture.task_label
        return None if label is None else self.labels.index(label)

    @cached_property
    def pos_tagger(self) -> PosTagger | None:
        name = self.architecture.pos_tagger
        return PosTagger(name) if name else None

    def tokenize_documents(
        self, documents: Sequence[Document], *, keep_sentences: bool = False
    ) -> TokenizedDocuments:
        """Return `documents` as input for this model, with restored case and POS tags."""
        return TokenizedDocuments.from_documents(
            documents, self.pos_tagger, self.lexicon.restore_case, keep_sentences=keep_sentences
        )

    def save(self, directory: Path) -> None:
        """Atomically replace `directory`, which must pass `check_replaceable`."""
        check_replaceable(directory)
        with write_atomically(directory) as temporary_directory:
            temporary_directory.mkdir()
            _save_lexicon(self.lexicon, temporary_directory)
            for index, (weights, config) in enumerate(self.members):
                (temporary_directory / get_weights_file(index)).write_bytes(save(weights))
                if config:
                    (temporary_directory / TRANSFORMER_FILE).write_bytes(orjson.dumps(config))
            manifest = ModelManifest(
                format_version=FORMAT_VERSION,
                recipe=self.recipe,
                labels=self.labels,
                architecture=self.architecture,
                members=["transformer" if config else "recurrent" for _, config in self.members],
                calibration=self.calibration,
                training=self.training_metadata,
                sha256={p.name: hash_file(p) for p in sorted(temporary_directory.iterdir())},
            )
            manifest.sha256[MANIFEST_FILE] = manifest.hash_content()
            manifest_json = manifest.model_dump_json(indent=2)
            (temporary_directory / MANIFEST_FILE).write_bytes(manifest_json.encode())
            (temporary_directory / CARD_FILE).write_bytes(render_model_card(manifest).encode())

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read a model of any released format. Raise PharmatagError if a file is corrupt."""
        if not (directory / MANIFEST_FILE).is_file():
            raise PharmatagError(f"{directory}: not a model directory: {MANIFEST_FILE} is missing")
        try:
            manifest = _read_manifest(directory)
            return cls(
                manifest.recipe,
                manifest.architecture,
                manifest.labels,
                _read_lexicon(directory, manifest),
                [_read_member(directory, manifest, i) for i in range(len(manifest.members))],
                manifest.calibration,
                manifest.training,
            )
        except OSError as error:
            raise PharmatagError(f"{error.filename}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, SafetensorError) as error:
            cause = type(error).__name__
            raise PharmatagError(f"{directory}: {MANIFEST_FILE} is corrupt ({cause})") from None


def hash_model(directory: Path) -> str:
    """Return the hash of the manifest, which contains the hashes of the model's other files."""
    return hash_file(directory / MANIFEST_FILE)


def check_replaceable(directory: Path) -> None:
    """Raise PharmatagError if `directory` exists and contains anything but a saved model."""
    if not directory.exists():
        return
    if not directory.is_dir():
        raise PharmatagError(f"{directory}: expected a model directory, but this is a file")
    file_names = {path.name for path in directory.iterdir()}
    if unknown_files := sorted(file_names - _list_model_files(directory)):
        raise PharmatagError(
            f"{directory}: saving would delete {unknown_files[0]}, which is not a model file or "
            "was edited; specify a different output directory"
        )


def _list_model_files(directory: Path) -> set[str]:
    """Return the model's file names, from its manifest or its card: Snakemake may delete one."""
    file_names, card = set(), ""
    with suppress(OSError, ValueError):
        card = (directory / CARD_FILE).read_bytes().decode()
    with suppress(OSError, ValueError, KeyError, TypeError):
        values = orjson.loads((directory / MANIFEST_FILE).read_bytes())
        file_names = {MANIFEST_FILE, *values["sha256"]}
        if "facts" in values and card == migrations.render_legacy_card(values):
            file_names.add(CARD_FILE)
    return file_names | set(parse_file_names(card))


def _read_manifest(directory: Path) -> ModelManifest:
    """Return the migrated manifest, after verifying the checksum of each file that it lists."""
    values = orjson.loads((directory / MANIFEST_FILE).read_bytes())
    if (version := values["format_version"]) not in range(1, FORMAT_VERSION + 1):
        raise PharmatagError(
            f"{directory}: the model has format {version}, and this release reads formats 1 to "
            f"{FORMAT_VERSION}: upgrade pharmatag"
        )
    if version <= migrations.LAST_LEGACY_VERSION:
        values = migrations.migrate_manifest(values)
    manifest = ModelManifest.parse(values, str(directory / MANIFEST_FILE))
    for name, checksum in manifest.sha256.items():
        actual = manifest.hash_content() if name == MANIFEST_FILE else hash_file(directory / name)
        if actual != checksum:
            raise PharmatagError(
                f"{directory / name}: the file is corrupt, or from another model: its SHA-256 is "
                f"{actual}, and {MANIFEST_FILE} expects {checksum}"
            )
    return manifest


def _read_member(directory: Path, manifest: ModelManifest, index: int) -> Member:
    weights = load_file(directory / get_weights_file(index))
    if manifest.format_version <= migrations.LAST_LEGACY_VERSION:
        weights = {migrations.migrate_tensor_name(name): w for name, w in weights.items()}
    if manifest.members[index] == "transformer":
        return Member(weights, orjson.loads((directory / TRANSFORMER_FILE).read_bytes()))
    return Member(weights)


def _read_lexicon(directory: Path, manifest: ModelManifest) -> Lexicon:
    values = orjson.loads((directory / LEXICON_FILE).read_bytes())
    if manifest.format_version <= migrations.LAST_LEGACY_VERSION:
        values = migrations.migrate_lexicon(values)
    else:
        arrays = load_file(directory / WORD_TABLES_FILE)
        for name in _WORD_TABLES:
            values[name] = WordTable(arrays[f"{name}.keys"], arrays[f"{name}.values"])
    names = manifest.architecture.vectors
    tables = {name: VectorTable.open(directory / get_vectors_file(name)) for name in names}
    return Lexicon(**values, tables=tables)


def _save_lexicon(lexicon: Lexicon, directory: Path) -> None:
    values = {key: getattr(lexicon, key) for key in _LEXICON_KEYS}
    (directory / LEXICON_FILE).write_bytes(orjson.dumps(values))
    arrays = {
        f"{name}.{column}": array
        for name in _WORD_TABLES
        for column, array in getattr(lexicon, name)._asdict().items()
    }
    (directory / WORD_TABLES_FILE).write_bytes(save(arrays))
    for name, table in lexicon.tables.items():
        shutil.copyfile(table.path, directory / get_vectors_file(name))
