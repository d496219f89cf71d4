"""Read word vectors from spaCy pipelines, transformer checkpoints and existing vector tables."""

import json
import unicodedata
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from pharmatag.embeddings.builders.table_writer import VectorStream, build_index, iter_blocks
from pharmatag.embeddings.table import (
    HashIndex,
    LookupConfig,
    VectorTable,
    load_sentencepiece,
    map_tensors,
)
from pharmatag.errors import PharmatagError

TRANSFORMER_FILES = (
    "model.safetensors",
    "tokenizer.json",
    "sentencepiece.bpe.model",
    "spiece.model",
)
_EMBEDDING_TENSOR_SUFFIXES = ("word_embeddings.weight", "shared.weight")


def read_table(path: Path, max_words: int | None) -> VectorStream:
    """Return the vectors of the table at `path`, with at most `max_words` word rows."""
    table = VectorTable.open(path)
    first_bucket_row = len(table.rows) - table.config.bucket_count
    word_rows = table.rows[:first_bucket_row][
        : None if table.config.kind == "pieces" else max_words
    ]
    key_mask = table.index.rows < len(word_rows)
    return VectorStream(
        chain(iter_blocks(word_rows), iter_blocks(table.rows[first_bucket_row:])),
        table.config,
        HashIndex(table.index.keys[key_mask], table.index.rows[key_mask]),
        table.sentencepiece_model.tobytes(),
    )


def find_spacy_vocab(pipeline: Path) -> Path | None:
    """Return the `vocab` directory of `pipeline`, which is a directory or a package name.

    The package is not imported.
    """
    directories = [pipeline]
    if str(pipeline).isidentifier() and (package := find_spec(str(pipeline))):
        directories += map(Path, package.submodule_search_locations or ())
    vocab_directories = (
        path.parent
        for directory in directories
        for pattern in ("vocab/key2row", "*/vocab/key2row")
        for path in sorted(directory.glob(pattern))
    )
    return next(vocab_directories, None)


def read_spacy(pipeline: Path, max_words: int | None) -> VectorStream:
    """Return the first `max_words` rows of `pipeline`. Several words can map to one row."""
    if (directory := find_spacy_vocab(pipeline)) is None:
        raise PharmatagError(
            f"{pipeline}: the name is not an installed spaCy pipeline or a pipeline directory"
        )
    try:
        from spacy.vocab import Vocab
    except ImportError:
        raise PharmatagError(
            f"{pipeline}: reading a spaCy pipeline needs `pip install 'pharmatag[pos]'`"
        ) from None
    try:
        vocab = Vocab().from_disk(directory, exclude=["lookups"])
    except ValueError, EOFError:
        raise PharmatagError(f"{directory}: the pipeline's vector files are corrupt") from None
    if not (rows_by_key := vocab.vectors.key2row) or not vocab.vectors.size:
        raise PharmatagError(f"{pipeline}: the pipeline has no word vectors")
    # Keys are in descending frequency order; rows need not be (en_core_web_lg shuffles them).
    source_rows = list(dict.fromkeys(rows_by_key.values()))[:max_words]
    output_rows = {row: index for index, row in enumerate(source_rows)}
    keys = [key for key, row in rows_by_key.items() if row in output_rows and key in vocab.strings]
    index = build_index(
        [vocab.strings[key] for key in keys],
        np.array([output_rows[rows_by_key[key]] for key in keys]),
    )
    return VectorStream(
        iter_blocks(np.asarray(vocab.vectors.data), row_indices=source_rows), index=index
    )


def read_transformer(directory: Path, max_words: int | None) -> VectorStream:
    """Return the input embeddings of the Latin and Greek subwords of the model in `directory`.

    The model must use SentencePiece. `max_words` is ignored, because every row is a subword.
    """
    weights_path, tokenizer_path, *candidate_paths = (
        directory / name for name in TRANSFORMER_FILES
    )
    sentencepiece_path = next((path for path in candidate_paths if path.is_file()), None)
    if sentencepiece_path is None:
        raise PharmatagError(
            f"{directory}: the directory has no SentencePiece model; specify a model such as XLM-R"
        )
    load_sentencepiece(sentencepiece_path.read_bytes(), sentencepiece_path)  # validates the model
    try:
        # Row indices follow tokenizer.json; in XLM-R they are SentencePiece's ids plus 1.
        subwords = [
            subword for subword, _ in json.loads(tokenizer_path.read_bytes())["model"]["vocab"]
        ]
    except ValueError, KeyError, TypeError:
        raise PharmatagError(
            f"{tokenizer_path}: model.vocab is not a list of (subword, score) pairs"
        ) from None
    try:
        with safe_open(weights_path, "numpy") as file:
            names = [name for name in file.keys() if name.endswith(_EMBEDDING_TENSOR_SUFFIXES)]  # noqa: SIM118
        (matrix,) = map_tensors(weights_path, names[:1])
    except SafetensorError, ValueError, KeyError:
        raise PharmatagError(
            f"{weights_path}: the file has no readable tensor named {_EMBEDDING_TENSOR_SUFFIXES}"
        ) from None
    row_indices = [
        index
        for index, subword in enumerate(subwords[: len(matrix)])
        if all(map(_is_supported_character, subword))
    ]
    return VectorStream(
        iter_blocks(matrix, [subwords[index] for index in row_indices], row_indices),
        LookupConfig("pieces"),
        sentencepiece_model=sentencepiece_path.read_bytes(),
    )


@cache
def _is_supported_character(character: str) -> bool:
    """Return whether `character` is a Latin or Greek letter, a combining mark or a non-letter."""
    is_letter = unicodedata.category(character)[0] in "LM"
    return not is_letter or unicodedata.name(character, "").startswith(("LATIN", "GREEK", "COMBI"))
