"""Hash words and character n-grams to rows of a vector table, and average bags of rows."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.ragged import Indices

ByteArray = NDArray[np.uint8]
HashArray = NDArray[np.uint64]


def hash_words(words: Sequence[str]) -> HashArray:
    """Return the 64-bit FNV-1a hash of each of `words`. A table stores hashes instead of words."""
    return _hash_byte_strings(*_encode_words(words))


def build_ngram_bags(
    words: Sequence[str],
    word_rows: Indices,
    first_bucket_row: int,
    bucket_count: int,
    ngram_length_range: tuple[int, int],
) -> tuple[Indices, Indices]:
    """Return the concatenated row indices of fastText's bag for each word, and the bag offsets.

    A bag contains the word's entry in `word_rows`, then the bucket row of each character n-gram.
    `ngram_length_range` is inclusive.
    """
    text_bytes, offsets = _encode_words([f"<{word}>" for word in words])
    return _hash_ngrams(
        text_bytes, offsets, word_rows, first_bucket_row, bucket_count, *ngram_length_range
    )


def _encode_words(words: Sequence[str]) -> tuple[ByteArray, Indices]:
    """Return the concatenated UTF-8 bytes of `words`, and the offset of each word."""
    encoded_words = [word.encode("utf-8", "surrogatepass") for word in words]
    offsets = np.array([0, *accumulate(map(len, encoded_words))], np.int64)
    return np.frombuffer(b"".join(encoded_words), np.uint8), offsets


@kernel
def _hash_byte_strings(text_bytes: ByteArray, offsets: Indices) -> HashArray:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for word_index in range(len(keys)):
        digest = np.uint64(0xCBF29CE484222325)
        for byte in text_bytes[offsets[word_index] : offsets[word_index + 1]]:
            digest = (digest ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        keys[word_index] = digest
    return keys


@kernel
def find_rows(query_keys: HashArray, keys: HashArray, key_rows: NDArray[np.int32]) -> Indices:
    """Return the row of each of `query_keys`, or -1 if it is not in the sorted array `keys`."""
    rows = np.searchsorted(keys, query_keys)
    for i, index in enumerate(rows):
        rows[i] = key_rows[index] if index < len(keys) and keys[index] == query_keys[i] else -1
    return rows


@inline
def _is_continuation_byte(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@kernel
def _hash_ngrams(
    text_bytes: ByteArray,
    offsets: Indices,
    word_rows: Indices,
    first_bucket_row: int,
    bucket_count: int,
    min_length: int,
    max_length: int,
) -> tuple[Indices, Indices]:
    bag_rows = np.empty(len(word_rows) + len(text_bytes) * (max_length - min_length + 1), np.int64)
    bag_offsets = np.zeros(len(offsets), np.int64)
    row_count = 0
    for word_index in range(len(word_rows)):
        bag_rows[row_count] = word_rows[word_index]
        row_count += 1
        word_start, word_end = offsets[word_index], offsets[word_index + 1]
        for start in range(word_start, word_end):
            if _is_continuation_byte(text_bytes[start]):
                continue
            digest, length = 0x811C9DC5, 0
            for end in range(start + 1, word_end + 1):
                # fastText computes 32-bit FNV-1a over signed bytes.
                digest = ((digest ^ int(np.int8(text_bytes[end - 1]))) * 0x1000193) & 0xFFFFFFFF
                if end < word_end and _is_continuation_byte(text_bytes[end]):
                    continue
                length += 1
                is_boundary_marker = length == 1 and (start == word_start or end == word_end)
                if length >= min_length and not is_boundary_marker:
                    bag_rows[row_count] = first_bucket_row + digest % bucket_count
                    row_count += 1
                if length == max_length:
                    break
        bag_offsets[word_index + 1] = row_count
    return bag_rows[:row_count], bag_offsets


@inline
def _decode_float16(bits: np.uint16) -> np.float32:
    """Return the finite float16 value with the bit pattern `bits`. numba has no float16 type."""
    magnitude = np.int32(bits & 0x7FFF)
    normal_value = np.int32((magnitude << 13) + (112 << 23)).view(np.float32)
    value = normal_value if magnitude >= 0x400 else np.float32(magnitude) * np.float32(2.0**-24)
    return -value if bits & 0x8000 else value


@kernel
def average_bags(
    rows: NDArray[np.uint16], bag_rows: Indices, bag_offsets: Indices, scale: float
) -> NDArray[np.float32]:
    """Return `scale` times the mean of each bag of float16 `rows`, ignoring indices of -1."""
    means = np.zeros((len(bag_offsets) - 1, rows.shape[1]), np.float32)
    for bag_index in range(len(means)):
        row_sum, row_count = means[bag_index], 0
        for row_index in bag_rows[bag_offsets[bag_index] : bag_offsets[bag_index + 1]]:
            if row_index >= 0:
                row = rows[row_index]
                for column in range(len(row_sum)):
                    row_sum[column] += _decode_float16(row[column])
                row_count += 1
        row_sum *= np.float32(scale / max(row_count, 1))
    return means
