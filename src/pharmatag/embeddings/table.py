"""A table of frozen word vectors, stored as one memory-mapped safetensors file.

The tensors are the vectors (`rows`, float16), the sorted word hashes (`keys`), the row index of
each hash (`key_rows`) and the serialized SentencePiece model, if any (`piece_model`).
"""

import json
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from pharmatag.embeddings.subword_hashing import (
    HashArray,
    average_bags,
    build_ngram_bags,
    find_rows,
    hash_words,
)
from pharmatag.errors import PharmatagError
from pharmatag.kernels.ragged import Indices
from pharmatag.utils.atomic import write_atomically

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor

FORMAT_VERSION = 1
_METADATA_KEY = "pharmatag.vectors"  # a single key, because safetensors does not order its keys
# The stored key of each field of LookupConfig, in field order.
_CONFIG_KEYS = ("kind", "buckets", "shortest_ngram", "longest_ngram", "folds", "gain")
_TENSOR_NAMES = ("keys", "key_rows", "rows", "piece_model")
_DTYPES = {"F16": "<f2", "BF16": "<u2", "F32": "<f4", "U64": "<u8", "I32": "<i4", "U8": "u1"}
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True, slots=True)
class LookupConfig:
    """The rule that selects the rows whose mean is a word's vector.

    Kind `words` selects the word's row, or else the row of its lowercase form. Kind `ngrams`
    selects the word's row and the rows of its hashed character n-grams, as fastText does. Kind
    `pieces` selects the rows of its SentencePiece subwords.
    """

    kind: Literal["words", "ngrams", "pieces"] = "words"
    bucket_count: int = 0  # the number of n-gram rows, which are the table's last rows
    min_ngram_length: int = 0
    max_ngram_length: int = 0
    normalize_case_and_digits: bool = False  # lowercase, and map digits to 0, before SentencePiece
    scale: float = 1.0  # compensates for the reduced norm of a mean of many rows


class HashIndex(NamedTuple):
    """Sorted word hashes, and the row index of each."""

    keys: HashArray
    rows: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class VectorTable:
    """Word vectors and the index and configuration needed to look them up."""

    path: Path
    config: LookupConfig
    index: HashIndex
    rows: NDArray[np.float16]
    sentencepiece_model: NDArray[np.uint8]

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """Memory-map the table at `path`. Raise `PharmatagError` if the file is invalid."""
        path = Path(path)
        try:
            with safe_open(path, "numpy") as file:
                metadata = json.loads((file.metadata() or {})[_METADATA_KEY])
            if metadata["version"] != FORMAT_VERSION:
                raise PharmatagError(
                    f"{path}: the vector table has format version {metadata['version']}, "
                    f"but this release of pharmatag reads version {FORMAT_VERSION}"
                )
            keys, key_rows, rows, sentencepiece_model = map_tensors(path, _TENSOR_NAMES)
            config = LookupConfig(*(metadata[key] for key in _CONFIG_KEYS))
            table = cls(path, config, HashIndex(keys, key_rows), rows, sentencepiece_model)
            table._check_bounds()
        except OSError as error:
            raise PharmatagError(f"{path}: the vector table cannot be opened: {error}") from None
        except SafetensorError, KeyError, TypeError, ValueError:
            raise PharmatagError(f"{path}: the file is not a vector table, or is corrupt") from None
        return table

    def write_file(self) -> None:
        """Write the table to `self.path` atomically."""
        arrays: list[np.ndarray] = [
            self.index.keys,
            self.index.rows,
            self.rows,
            self.sentencepiece_model,
        ]
        config = dict(zip(_CONFIG_KEYS, astuple(self.config), strict=True))
        metadata = {_METADATA_KEY: json.dumps({"version": FORMAT_VERSION, **config})}
        with write_atomically(self.path) as temporary_path:
            temporary_path.touch()
            default_mode = temporary_path.stat().st_mode
            save_file(dict(zip(_TENSOR_NAMES, arrays, strict=True)), temporary_path, metadata)
            temporary_path.chmod(default_mode)  # safetensors ignores the umask and sets mode 0600

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    def lookup(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Return the vectors of `words`, shape (len(words), width). Unknown words get zeros."""
        config = self.config
        if config.kind == "ngrams":
            bags = build_ngram_bags(
                words,
                self._find_rows(words),
                len(self.rows) - config.bucket_count,
                config.bucket_count,
                (config.min_ngram_length, config.max_ngram_length),
            )
        elif config.kind == "pieces":
            bags = self._build_subword_bags(words)
        else:
            bags = self._build_word_bags(words)
        return average_bags(self.rows.view(np.uint16), *bags, config.scale)

    def _find_rows(self, words: Sequence[str]) -> Indices:
        return find_rows(hash_words(words), *self.index)

    def _build_word_bags(self, words: Sequence[str]) -> tuple[Indices, Indices]:
        rows = self._find_rows(words)
        if missing_indices := np.flatnonzero(rows < 0).tolist():
            rows[missing_indices] = self._find_rows([words[i].lower() for i in missing_indices])
        return rows, np.arange(len(words) + 1)

    def _build_subword_bags(self, words: Sequence[str]) -> tuple[Indices, Indices]:
        if self.config.normalize_case_and_digits:
            words = [_DIGIT.sub("0", word.lower()) for word in words]
        # SentencePiece starts threads if it is given a list, and rejects lone surrogates.
        bags = [
            self._sentencepiece.encode(word.encode(errors="replace").decode(), out_type=str)
            for word in words
        ]
        bag_offsets = np.array([0, *accumulate(map(len, bags))], np.int64)
        return self._find_rows(list(chain.from_iterable(bags))), bag_offsets

    @cached_property
    def _sentencepiece(self) -> SentencePieceProcessor:
        return load_sentencepiece(self.sentencepiece_model.tobytes(), self.path)

    def _check_bounds(self) -> None:
        """Raise `ValueError` if a lookup could index outside `rows`. The kernels do not check."""
        config, (keys, key_rows), (row_count, _) = self.config, self.index, self.rows.shape
        has_valid_ngrams = (
            0 < config.bucket_count <= row_count
            and 0 < config.min_ngram_length <= config.max_ngram_length
        )
        has_valid_keys = keys.shape == key_rows.shape and key_rows.max(initial=-1) < row_count
        if not has_valid_keys or (config.kind == "ngrams" and not has_valid_ngrams):
            raise ValueError(f"the index or {config} is invalid for {row_count=}")


def load_sentencepiece(serialized_model: bytes, source_path: Path) -> SentencePieceProcessor:
    """Deserialize `serialized_model`. An error message names `source_path`."""
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor()
    try:
        processor.LoadFromSerializedProto(serialized_model)
    except RuntimeError, ValueError:
        raise PharmatagError(f"{source_path}: the SentencePiece model is invalid") from None
    return processor


def map_tensors(path: Path, tensor_names: Sequence[str]) -> list[np.ndarray]:
    """Return read-only memory maps of `tensor_names` in the safetensors file `path`.

    The safetensors library would copy the tensors. A bfloat16 tensor is returned as uint16 bits.
    """
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    header_end = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header, buffer = json.loads(content[8:header_end].tobytes()), content[header_end:]
    return [
        buffer[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for entry in (header[name] for name in tensor_names)
    ]
