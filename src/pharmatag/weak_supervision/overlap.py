"""Detect unlabelled documents that overlap an annotated corpus.

PharmaCoNER was extracted from SciELO articles, so downloaded articles contain its dev and test
documents. Texts are compared by shingles: word 8-grams that ignore case, accents and punctuation.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pharmatag.document import Document
from pharmatag.text.tokens import tokenize

_ARTICLE_ID = re.compile(r"S\d{4}-\d{3}[\dX]\d{13}(?!\d)", re.IGNORECASE)
_SHINGLE_WORD_COUNT = 8
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MAX_DOCUMENT_FREQUENCY = 5  # a shingle that occurs in more annotated texts is boilerplate
_MIN_SHARED_SHINGLES = 10  # a common phrase of up to 16 words is below this threshold
_MIN_ANNOTATED_FRACTION = 0.1  # of an annotated text's shingles; detects an embedded copy
_MIN_UNLABELLED_FRACTION = 0.5  # of the unlabelled text's shingles; detects an excerpt


class OverlapFilter:
    """An index of the ids, SciELO article ids and shingles of `annotated_documents`."""

    def __init__(self, annotated_documents: Iterable[Document]) -> None:
        self._document_ids: set[str] = set()
        self._text_keys: set[bytes] = set()
        text_shingles = [np.empty(0, np.uint64)]  # np.concatenate rejects an empty list
        for document in annotated_documents:
            self._document_ids.add(document.id)
            word_hashes = _hash_words(document.text)
            if len(word_hashes) and word_hashes.tobytes() not in self._text_keys:
                self._text_keys.add(word_hashes.tobytes())
                text_shingles.append(_hash_shingles(word_hashes))
        self._article_ids = set(map(_parse_article_id, self._document_ids)) - {None}

        shingle_counts = np.array([len(shingles) for shingles in text_shingles])
        shingles = np.concatenate(text_shingles)
        text_indices = np.repeat(np.arange(len(text_shingles)), shingle_counts)
        _, frequencies = np.unique(shingles, return_counts=True)
        order = np.argsort(shingles)[np.repeat(frequencies <= _MAX_DOCUMENT_FREQUENCY, frequencies)]
        self._shingles, self._text_indices = shingles[order], text_indices[order]
        indexed_counts = np.bincount(self._text_indices, minlength=len(text_shingles))
        self._min_shared_counts = np.minimum(
            shingle_counts,
            np.maximum(_MIN_SHARED_SHINGLES, _MIN_ANNOTATED_FRACTION * indexed_counts),
        )

    def find_overlap(self, document: Document) -> Literal["id", "article", "text"] | None:
        """Return how `document` overlaps the annotated documents, or None if it does not."""
        if document.id in self._document_ids:
            return "id"
        if _parse_article_id(document.id) in self._article_ids:
            return "article"
        word_hashes = _hash_words(document.text)
        if word_hashes.tobytes() in self._text_keys or self._has_shared_text(word_hashes):
            return "text"
        return None

    def _has_shared_text(self, word_hashes: NDArray[np.uint64]) -> bool:
        """Return whether the shingles shared with any one annotated text reach a threshold."""
        shingles = _hash_shingles(word_hashes)
        start_indices = np.searchsorted(self._shingles, shingles, "left")
        end_indices = np.searchsorted(self._shingles, shingles, "right")
        indices = start_indices[:, None] + np.arange(_MAX_DOCUMENT_FREQUENCY)
        text_indices, shared_counts = np.unique(
            self._text_indices[indices[indices < end_indices[:, None]]], return_counts=True
        )
        excerpt_threshold = max(_MIN_SHARED_SHINGLES, _MIN_UNLABELLED_FRACTION * len(shingles))
        thresholds = np.minimum(self._min_shared_counts[text_indices], excerpt_threshold)
        return bool((shared_counts >= thresholds).any())


def _parse_article_id(document_id: str) -> str | None:
    """Return the SciELO article id in a `document_id` such as S0004-06142005000200009-2."""
    match = _ARTICLE_ID.search(document_id)
    return match[0].upper() if match else None


def _hash_words(text: str) -> NDArray[np.uint64]:
    """Return the hash of each token of `text`, excluding punctuation."""
    tokens = tokenize([text])
    hashes = np.array([_hash_word(word) for word in tokens.words], np.uint64)[tokens.word_ids]
    return hashes[hashes != 0]


@lru_cache(maxsize=1 << 17)
def _hash_word(word: str) -> int:
    """Return a hash of the normalized `word` that is stable across processes; 0 for punctuation."""
    normalized = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word).casefold()))
    return int.from_bytes(blake2b(normalized.encode(), digest_size=8).digest()) if normalized else 0


def _hash_shingles(word_hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return the sorted, distinct hashes of the shingles of `word_hashes`."""
    shingle_count = max(len(word_hashes) - _SHINGLE_WORD_COUNT + 1, 0)
    hashes = np.zeros(shingle_count, np.uint64)
    for offset in range(_SHINGLE_WORD_COUNT):
        hashes = hashes * _HASH_MULTIPLIER + word_hashes[offset : offset + shingle_count]
    hashes.sort()  # sorting and masking is several times faster than np.unique
    return np.concatenate([hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]])
