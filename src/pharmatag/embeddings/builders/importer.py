"""Build a vector table from a local vector file or model."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pharmatag.embeddings.builders import model_readers, vector_formats
from pharmatag.embeddings.builders.table_writer import VectorStream, write_table
from pharmatag.embeddings.builders.vector_streams import open_stream
from pharmatag.embeddings.table import LookupConfig, load_sentencepiece
from pharmatag.errors import PharmatagError

VectorFormat = Literal["fasttext", "text", "word2vec", "bpemb", "spacy", "transformer", "table"]

_FILE_READERS = {
    "fasttext": vector_formats.read_fasttext,
    "text": vector_formats.read_text,
    "word2vec": vector_formats.read_word2vec,
}
_MODEL_READERS = {
    "spacy": model_readers.read_spacy,
    "transformer": model_readers.read_transformer,
    "table": model_readers.read_table,
}


def build_table(
    source: Path | str,
    target: Path,
    *,
    format: VectorFormat | None = None,
    width: int | None = None,
    max_words: int | None = None,
    member: str | None = None,
    pieces: Path | None = None,
) -> None:
    """Write the vectors of `source` as a table at the path `target`. The output is deterministic.

    `source` is a local path or the name of an installed spaCy pipeline; `format` is detected if it
    is None. `width` is the maximum number of columns, reached by PCA. `max_words` limits the word
    rows to the first, most frequent ones, and does not limit subword or n-gram rows. `member` is
    the file to read in a zip or tar archive, and `pieces` is BPEmb's SentencePiece model.
    """
    try:
        format = format or ("bpemb" if pieces else _detect_model_format(Path(source)))
        if (format == "bpemb") != (pieces is not None):
            raise PharmatagError(
                f"{source}: format is {format!r} and pieces is {pieces}; "
                "a SentencePiece model is required for 'bpemb' and invalid for other formats"
            )
        with _open_vectors(Path(source), format, max_words, member, pieces) as vectors:
            write_table(vectors, target, source_name=str(source), width=width)
    except OSError as error:
        raise PharmatagError(f"{error.filename or source}: {error.strerror or error}") from None


@contextmanager
def _open_vectors(
    path: Path,
    format: str | None,
    max_words: int | None,
    member: str | None,
    sentencepiece_path: Path | None,
) -> Iterator[VectorStream]:
    """Yield the vectors at `path`. The stream is readable until the context exits."""
    if format in _MODEL_READERS:
        yield _MODEL_READERS[format](path, max_words)
        return
    with open_stream(path, member) as (stream, file_name):
        read_vectors = _FILE_READERS[
            format if format in _FILE_READERS else _detect_file_format(stream.peek())
        ]
        if sentencepiece_path is None:
            yield read_vectors(stream, file_name, max_words)
        else:
            serialized_model = sentencepiece_path.read_bytes()
            load_sentencepiece(serialized_model, sentencepiece_path)  # validates the model
            yield replace(
                read_vectors(stream, file_name, None),
                config=LookupConfig("pieces", normalize_case_and_digits=True),
                sentencepiece_model=serialized_model,
            )


def _detect_model_format(path: Path) -> VectorFormat | None:
    """Return the key of `_MODEL_READERS` that can read `path`, or None for a vector file."""
    if path.is_file():
        return "table" if path.suffix == ".safetensors" else None
    if model_readers.find_spacy_vocab(path):
        return "spacy"
    if (path / "model.safetensors").is_file():
        return "transformer"
    if path.is_dir():
        raise PharmatagError(f"{path}: the directory contains no spaCy pipeline or transformer")
    return None


def _detect_file_format(prefix: bytes) -> str:
    """Return the key of `_FILE_READERS` for a file that starts with `prefix`.

    The file name is insufficient: fastText and word2vec both use .bin.
    """
    if prefix.startswith(vector_formats.FASTTEXT_MAGIC):
        return "fasttext"
    first_line, _, body = prefix.partition(b"\n")
    header = vector_formats.HEADER.fullmatch(first_line)
    second_line = body.lstrip().partition(b"\n")[0]
    if not header or vector_formats.count_trailing_numbers(second_line) >= int(header["width"]):
        return "text"
    # The first vector is either binary or a malformed line, which the text reader then reports.
    vector_bytes = body.partition(b" ")[2][: 4 * int(header["width"])]
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(vector_bytes)
    return "word2vec" if "\ufffd" in text or not "".join(text.split()).isprintable() else "text"
