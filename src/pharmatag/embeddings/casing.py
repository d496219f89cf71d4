"""Truecasing: restoration of the usual letter case of words that are written in capitals."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pharmatag.embeddings.subword_hashing import hash_words
from pharmatag.embeddings.word_table import WordTable
from pharmatag.kernels.ragged import Indices
from pharmatag.text.tokens import MAX_WORD_CHARACTERS, Tokens

# Shorter upper-case words are treated as acronyms, and keep their case. The rows are for a
# mixed-case and an upper-case sentence; the columns for a known and an unknown word.
_MIN_LENGTHS = np.array([[4, 6], [1, 5]])


def build_case_table(word_weights: Mapping[str, float]) -> WordTable:
    """Map each lower-cased word to the bit mask of the capitals in its highest-weighted form."""
    words = (word for word in word_weights if word.isalpha() and len(word) <= MAX_WORD_CHARACTERS)
    return WordTable.from_mapping(
        {
            word.lower(): sum(1 << i for i, character in enumerate(word) if character.isupper())
            for word in sorted(words, key=lambda word: (word_weights[word], word))
        }
    )


def find_uppercase_sentences(tokens: Tokens, sentence_offsets: Indices) -> NDArray[np.bool_]:
    """Return, for each token, whether upper-case words have most of the letters of its sentence."""
    letter_counts = np.array(
        [len(word) if word.isalpha() else 0 for word in tokens.words], np.int64
    )
    margins = np.where(list(map(str.isupper, tokens.words)), letter_counts, -letter_counts)
    is_uppercase = np.add.reduceat(margins[tokens.word_ids], sentence_offsets[:-1]) > 0
    return np.repeat(is_uppercase, np.diff(sentence_offsets))


def restore_case(case_table: WordTable, tokens: Tokens, sentence_offsets: Indices) -> Tokens:
    """Return `tokens` with upper-case words in their form in `case_table`, or else in lower case.

    The first word of a sentence is capitalized. Offsets do not change.
    """
    is_uppercase_word = np.fromiter(map(str.isupper, tokens.words), bool, len(tokens.words))
    if not len(rows := np.flatnonzero(is_uppercase_word[tokens.word_ids])):
        return tokens
    uppercase_ids, type_indices = np.unique(tokens.word_ids[rows], return_inverse=True)
    words = [tokens.words[word_id].lower() for word_id in uppercase_ids.tolist()]
    masks = case_table.get_values(hash_words(words), -1)
    sentence_kinds = find_uppercase_sentences(tokens, sentence_offsets)[rows].astype(int)
    min_lengths = _MIN_LENGTHS[sentence_kinds, (masks < 0).astype(int)[type_indices]]
    is_restored = np.array(list(map(len, words)))[type_indices] >= min_lengths
    rows, type_indices = rows[is_restored], type_indices[is_restored]
    is_first = sentence_offsets[sentence_offsets.searchsorted(rows)] == rows

    word_ids = {word: word_id for word_id, word in enumerate(tokens.words)}
    variants, variant_indices = np.unique(2 * type_indices + is_first, return_inverse=True)
    variant_ids = [
        word_ids.setdefault(_apply_case_mask(words[index], masks[index], capitalize), len(word_ids))
        for index, capitalize in (divmod(variant, 2) for variant in variants.tolist())
    ]
    token_ids = tokens.word_ids.copy()
    token_ids[rows] = np.array(variant_ids, np.int64)[variant_indices]
    return replace(tokens, words=list(word_ids), word_ids=token_ids)


def _apply_case_mask(word: str, mask: int, capitalize: int) -> str:
    if mask <= 0:
        return word.capitalize() if capitalize else word
    return "".join(c.upper() if int(mask) >> i & 1 else c for i, c in enumerate(word))
