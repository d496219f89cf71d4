"""Streaming readers for the text, binary word2vec and fastText vector formats.

Each reader returns at most `max_words` word rows, and names `file_name` in its error messages.
"""

import codecs
import re
import struct
from collections.abc import Iterator
from io import BufferedReader
from itertools import batched, chain, islice

import numpy as np

from pharmatag.embeddings.builders.table_writer import (
    BLOCK_ROW_COUNT,
    Float32Array,
    VectorBlock,
    VectorStream,
)
from pharmatag.embeddings.table import LookupConfig
from pharmatag.errors import PharmatagError

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
HEADER = re.compile(rb"\s*(?P<vector_count>\d{1,10})[ \t]+(?P<width>[1-9]\d{0,4})\s*")

_MAX_LINE_BYTES = 1 << 20
_MAX_WIDTH = 99_999
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_TRAILING_DECIMAL = re.compile(rb"\s[-+]?\d*\.\d+([eE][-+]?\d+)?$")

WordVector = tuple[bytes, Float32Array]


def read_text(stream: BufferedReader, file_name: str, max_words: int | None) -> VectorStream:
    """Read one word and vector per line, with a header (.vec, word2vec) or without one (GloVe)."""
    word_vectors = islice(_iter_text_vectors(stream, file_name), max_words)
    return VectorStream(_batch_vectors(word_vectors, file_name))


def read_word2vec(stream: BufferedReader, file_name: str, max_words: int | None) -> VectorStream:
    """Read the binary word2vec format."""
    if not (header := HEADER.fullmatch(stream.readline(_MAX_LINE_BYTES))):
        raise PharmatagError(f"{file_name}:1: the header must contain the vector count and width")
    word_vectors = (
        (
            _read_word(stream, b" ", file_name).lstrip(b"\n"),
            _read_floats(stream, int(header["width"]), file_name),
        )
        for _ in range(int(header["vector_count"]))
    )
    return VectorStream(_batch_vectors(islice(word_vectors, max_words), file_name))


def read_fasttext(stream: BufferedReader, file_name: str, max_words: int | None) -> VectorStream:
    """Read the input matrix of a fastText .bin file: the word rows, then the n-gram bucket rows."""
    if stream.read(4) != FASTTEXT_MAGIC:
        raise PharmatagError(f"{file_name}: the file is not a fastText .bin file")
    _, width, *_, bucket_count, min_length, max_length, _, _ = _read_struct(
        stream, "<13id", file_name
    )
    entry_count, word_count, _, _, pruned_count = _read_struct(stream, "<3i2q", file_name)
    words = []
    for _ in range(entry_count):  # in a classifier, label entries follow the word entries
        words.append(_read_word(stream, b"\0", file_name).decode(errors="replace"))
        _read_struct(stream, "<qb", file_name)
    is_quantized, *shape = _read_struct(stream, "<?2q", file_name)
    if is_quantized or pruned_count >= 0:
        raise PharmatagError(f"{file_name}: the fastText model is quantized (.ftz); use its .bin")
    if (
        shape != [word_count + bucket_count, width]
        or not 0 < width <= _MAX_WIDTH
        or min(word_count, bucket_count) < 0
    ):
        raise PharmatagError(
            f"{file_name}: the matrix {shape=} is invalid for the header's "
            f"{word_count=}, {bucket_count=} and {width=}"
        )
    words = words[:word_count][:max_words]
    has_ngrams = bucket_count > 0 and max(min_length, 1) <= max_length

    def iter_matrices(row_count: int) -> Iterator[tuple[int, Float32Array]]:
        for start in range(0, row_count, BLOCK_ROW_COUNT):
            value_count = min(BLOCK_ROW_COUNT, row_count - start) * width
            yield start, _read_floats(stream, value_count, file_name).reshape(-1, width)

    def iter_blocks() -> Iterator[VectorBlock]:
        for start, rows in iter_matrices(word_count):
            if block_words := words[start : start + BLOCK_ROW_COUNT]:
                yield VectorBlock(rows[: len(block_words)], block_words)
        if has_ngrams:
            yield from (VectorBlock(rows) for _, rows in iter_matrices(bucket_count))

    ngram_config = LookupConfig("ngrams", bucket_count, max(min_length, 1), max_length)
    return VectorStream(iter_blocks(), ngram_config if has_ngrams else LookupConfig())


def count_trailing_numbers(line: bytes) -> int:
    """Return the number of numeric fields that end `line`. The first field is always the word."""
    fields = line.split()[:0:-1]
    return next((i for i, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _iter_text_vectors(stream: BufferedReader, file_name: str) -> Iterator[WordVector]:
    if stream.peek().startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    lines: Iterator[tuple[int, bytes]] = (
        (line_number, line)
        for line_number, line in enumerate(iter(lambda: stream.readline(_MAX_LINE_BYTES), b""), 1)
        if not line.isspace()
    )
    first_line_number, first_line = next(lines, (0, b""))
    if not first_line:
        return
    if header := HEADER.fullmatch(first_line):
        width = int(header["width"])
    elif width := count_trailing_numbers(first_line):
        lines = chain([(first_line_number, first_line)], lines)
    else:
        raise PharmatagError(
            f"{file_name}:{first_line_number}: the line must contain a word and numbers, in UTF-8"
        )

    vector_count = 0
    for line_number, line in lines:
        fields = line.rsplit(None, width)
        if len(fields) == width and line[:1].isspace():  # the word is a space character
            fields.insert(0, b" ")
        try:
            with np.errstate(over="ignore"):
                vector = np.array(fields[1:], np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        # A word can contain spaces, but a trailing decimal means that the vector is too long.
        if len(vector) != width or _TRAILING_DECIMAL.search(fields[0]):
            raise PharmatagError(
                f"{file_name}:{line_number}: the line must contain a word and {width} numbers"
            )
        if not np.isfinite(vector).all():
            raise PharmatagError(f"{file_name}:{line_number}: the vector has a non-finite value")
        vector_count += 1
        yield fields[0].lstrip(), vector
    if header and vector_count < int(header["vector_count"]):
        raise PharmatagError(
            f"{file_name}:{first_line_number}: the header declares "
            f"{int(header['vector_count'])} vectors, but the file has {vector_count}"
        )


def _batch_vectors(word_vectors: Iterator[WordVector], file_name: str) -> Iterator[VectorBlock]:
    for batch in batched(word_vectors, BLOCK_ROW_COUNT):
        words = [word.decode(errors="replace") for word, _ in batch]
        # Published files truncate a few words inside a character. More imply another encoding.
        if sum("\ufffd" in word for word in words) > max(1, len(words) // 50):
            raise PharmatagError(f"{file_name}: the words are not encoded in UTF-8")
        yield VectorBlock(np.stack([vector for _, vector in batch]), words)


def _read_bytes(stream: BufferedReader, byte_count: int, file_name: str) -> bytes:
    if len(content := stream.read(byte_count)) < byte_count:
        raise PharmatagError(f"{file_name}: the file is truncated after {stream.tell()} bytes")
    return content


def _read_floats(stream: BufferedReader, value_count: int, file_name: str) -> Float32Array:
    return np.frombuffer(_read_bytes(stream, 4 * value_count, file_name), "<f4")


def _read_struct(stream: BufferedReader, struct_format: str, file_name: str) -> tuple[int, ...]:
    return struct.unpack(
        struct_format, _read_bytes(stream, struct.calcsize(struct_format), file_name)
    )


def _read_word(stream: BufferedReader, terminator: bytes, file_name: str) -> bytes:
    """Return the bytes before the next `terminator`, and consume the terminator."""
    word = bytearray()
    while (byte := _read_bytes(stream, 1, file_name)) != terminator:
        word += byte
        if len(word) > _MAX_LINE_BYTES:
            raise PharmatagError(f"{file_name}: the word at byte {stream.tell()} is unterminated")
    return bytes(word)
