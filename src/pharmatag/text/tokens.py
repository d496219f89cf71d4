"""Batch tokenization into arrays, with no Python object per token.

A token is a run of letters, a run of digits, or any other single character. A combining mark
belongs to the preceding token. A format character belongs to a token only inside a run.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.ragged import Indices
from pharmatag.text.characters import (
    DIGIT,
    FORMAT,
    LINE_BREAK,
    LOWER,
    MARK,
    UPPER,
    classify_characters,
    normalize_word,
    to_code_points,
)

MAX_WORD_CHARACTERS = 40  # the networks truncate longer tokens

_LINE_FEED, _CARRIAGE_RETURN = ord("\n"), ord("\r")


@dataclass(frozen=True, slots=True)
class Tokens:
    """The concatenated tokens of several texts."""

    words: list[str]  # the distinct normalized forms
    word_ids: Indices  # (tokens,) indices into `words`
    starts: Indices  # (tokens,) character offsets, relative to the token's text
    ends: Indices  # (tokens,)
    line_breaks: NDArray[np.uint8]  # (tokens,) the count of preceding line breaks, capped at 2
    text_offsets: Indices  # (texts + 1,) text i has tokens text_offsets[i]:text_offsets[i + 1]

    def __len__(self) -> int:
        return len(self.word_ids)

    @property
    def no_space_before(self) -> NDArray[np.bool_]:
        """Whether each token starts at the end offset of the preceding token."""
        return np.append(False, self.starts[1:] == self.ends[:-1])[: len(self)]

    def get_forms(self, start: int = 0, end: int | None = None) -> list[str]:
        """Return the normalized forms of the tokens `start:end`."""
        return [self.words[word_id] for word_id in self.word_ids[start:end].tolist()]


def tokenize(texts: Sequence[str]) -> Tokens:
    """Return the tokens of all `texts`."""
    joined_text = " ".join(texts)
    code_points = to_code_points(joined_text)
    starts, ends, line_breaks = _scan_tokens(code_points, classify_characters(code_points))
    word_ids, first_occurrences = _intern_tokens(code_points, starts, ends)

    spans = map(slice, starts[first_occurrences].tolist(), ends[first_occurrences].tolist())
    surface_forms = map(joined_text.__getitem__, spans)
    words = [form if form.isascii() else normalize_word(form) for form in surface_forms]
    if len(set(words)) < len(words):  # distinct surface forms have the same normalized form
        vocabulary: dict[str, int] = {}
        merged_ids = np.array([vocabulary.setdefault(word, len(vocabulary)) for word in words])
        words, word_ids = list(vocabulary), merged_ids[word_ids]

    text_starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
    text_offsets = np.searchsorted(starts, text_starts)
    shifts = np.repeat(text_starts[:-1], text_offsets[1:] - text_offsets[:-1])
    return Tokens(words, word_ids, starts - shifts, ends - shifts, line_breaks, text_offsets)


@inline
def _is_same_run(initial_class: int, next_class: int) -> bool:
    if initial_class == DIGIT:
        return next_class == DIGIT
    return LOWER <= initial_class <= UPPER and LOWER <= next_class <= UPPER


@kernel
def _scan_tokens(
    code_points: NDArray[np.uint32], classes: NDArray[np.uint8]
) -> tuple[Indices, Indices, NDArray[np.uint8]]:
    """Return the start offset, end offset and preceding line break count of each token."""
    length = len(code_points)
    starts, ends = np.empty(length, np.int64), np.empty(length, np.int64)
    line_breaks = np.empty(length, np.uint8)
    token_count = position = break_count = 0
    while position < length:
        initial_class = classes[position]
        if initial_class < MARK:
            is_crlf = (
                code_points[position] == _LINE_FEED
                and position > 0
                and code_points[position - 1] == _CARRIAGE_RETURN
            )
            break_count += initial_class == LINE_BREAK and not is_crlf
            position += 1
            continue
        end = lookahead = position + 1
        while lookahead < length:
            next_class = classes[lookahead]
            if _is_same_run(initial_class, next_class) or next_class == MARK:
                end = lookahead + 1
            elif next_class != FORMAT:
                break
            lookahead += 1
        starts[token_count], ends[token_count] = position, end
        line_breaks[token_count] = min(break_count, 2)
        token_count, position, break_count = token_count + 1, lookahead, 0
    return starts[:token_count], ends[:token_count], line_breaks[:token_count]


@kernel
def _intern_tokens(
    code_points: NDArray[np.uint32], starts: Indices, ends: Indices
) -> tuple[Indices, Indices]:
    """Return an id per token, equal for identical strings, and the first token of each id."""
    slot_count = 16
    while slot_count < 2 * len(starts):
        slot_count *= 2
    slots = np.zeros(slot_count, np.int32)  # open addressing; a slot stores an id plus one
    word_ids, first_occurrences = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    word_count = 0
    for token_index in range(len(starts)):
        start, length = starts[token_index], ends[token_index] - starts[token_index]
        hash_value = 0
        for i in range(length):
            hash_value = (hash_value + code_points[start + i]) * 0x2545F4914F6CDD1D
        slot = (hash_value >> 32) & (slot_count - 1)
        while slots[slot]:
            candidate = first_occurrences[slots[slot] - 1]
            if ends[candidate] - starts[candidate] == length:
                i = 0
                while i < length and code_points[start + i] == code_points[starts[candidate] + i]:
                    i += 1
                if i == length:
                    break
            slot = (slot + 1) & (slot_count - 1)
        if not slots[slot]:
            first_occurrences[word_count] = token_index
            word_count += 1
            slots[slot] = word_count
        word_ids[token_index] = slots[slot] - 1
    return word_ids, first_occurrences[:word_count]
