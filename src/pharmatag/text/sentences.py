"""Sentence splitting over tokens.

A sentence ends at a blank line; at a line break that is not a wrap (see `lines`); and at `.`, `!`
or `?` before white space and a capital letter, unless the period belongs to an abbreviation or to
the enumerator of a list item.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.ragged import Indices
from pharmatag.text import word_flags as word
from pharmatag.text.line_features import is_enumerator
from pharmatag.text.lines import mark_line_boundaries
from pharmatag.text.tokens import Tokens
from pharmatag.text.word_flags import Flags, classify_words

# Longer sentences are split, at clause punctuation if possible, to bound memory use.
MAX_SENTENCE_TOKENS = 1000

_BLANK_LINE = 2  # the value of `Tokens.line_breaks` after a blank line
# Two-letter dotted abbreviations that can precede a drug name: the routes, `e.g.` and `i.e.`
_DOTTED_PREFIXES = tuple(
    ord(letters[0]) << 8 | ord(letters[1])
    for letters in (
        "eg",
        "ev",
        "ia",
        "ie",
        "im",
        "ip",
        "it",
        "iv",
        "po",
        "pr",
        "sc",
        "sl",
        "sq",
        "vo",
    )
)


def split_sentences(tokens: Tokens) -> Indices:
    """Return the token offsets (sentences + 1,). No sentence is empty or spans two texts."""
    flags = classify_words(tokens.words)[tokens.word_ids]
    line_breaks = np.append(tokens.line_breaks, np.uint8(_BLANK_LINE))
    line_breaks[tokens.text_offsets] = _BLANK_LINE
    is_line_boundary = _find_line_boundaries(flags, tokens.starts, tokens.ends, line_breaks)
    return _find_offsets(flags, tokens.starts, tokens.ends, line_breaks, is_line_boundary)


def iter_sentence_forms(tokens: Tokens) -> Iterator[list[str]]:
    """Yield the normalized forms of the tokens of each sentence."""
    offsets = split_sentences(tokens).tolist()
    return map(tokens.get_forms, offsets, offsets[1:])


@kernel
def _find_line_boundaries(
    flags: Flags, starts: Indices, ends: Indices, line_breaks: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """Return whether a blank line, or a line break that is not a wrap, precedes each token."""
    is_boundary = np.zeros(len(line_breaks), np.bool_)
    line_offsets = np.flatnonzero(line_breaks)
    paragraph_start = 0
    for line_index, token in enumerate(line_offsets):
        if line_breaks[token] == _BLANK_LINE:
            is_boundary[token] = True
            if line_index > paragraph_start + 1:
                paragraph_offsets = line_offsets[paragraph_start : line_index + 1]
                mark_line_boundaries(flags, starts, ends, paragraph_offsets, is_boundary)
            paragraph_start = line_index
    return is_boundary


@kernel
def _find_offsets(
    flags: Flags,
    starts: Indices,
    ends: Indices,
    line_breaks: NDArray[np.uint8],
    is_line_boundary: NDArray[np.bool_],
) -> Indices:
    offsets = np.zeros(len(flags) + 1, np.int64)
    sentence_count = clause_start = word_start = 0
    terminator = -1  # the index of a terminator that only closing punctuation has followed
    for token in range(1, len(flags) + 1):
        sentence_start, previous_flags = offsets[sentence_count], flags[token - 1]
        if previous_flags & word.TERMINATOR:
            terminator = token - 1
        elif not previous_flags & word.CLOSING_PUNCTUATION:
            terminator = -1

        is_boundary = is_line_boundary[token]
        if not is_boundary and starts[token] > ends[token - 1]:
            word_start = token
            if previous_flags & (word.CLAUSE_PUNCTUATION | word.TERMINATOR) or line_breaks[token]:
                clause_start = token
            if terminator >= sentence_start and flags[token] & word.CAPITALIZED:
                is_list_marker = (
                    terminator == sentence_start + 1
                    and is_line_boundary[sentence_start]
                    and is_enumerator(flags, starts, ends, sentence_start)
                )
                is_boundary = not is_list_marker and not _is_abbreviation_period(
                    flags, sentence_start, terminator, token, is_line_boundary
                )
        if is_boundary:
            sentence_count += 1
            offsets[sentence_count] = token
        elif token - sentence_start >= MAX_SENTENCE_TOKENS:
            midpoint = token - MAX_SENTENCE_TOKENS // 2
            fallback = word_start if word_start > midpoint else token
            sentence_count += 1
            offsets[sentence_count] = clause_start if clause_start > midpoint else fallback
    return offsets[: sentence_count + 1]


@inline
def _is_connective_word(flags: int) -> bool:
    """Exclude the symbols and letters that precede a unit, as in `g/L.` and `36o C.`"""
    is_word = flags & (word.LOWERCASE | word.CAPITALIZED) != 0 and not flags & word.LETTER
    return is_word and flags & word.CONNECTIVE != 0


@inline
def _is_abbreviation_period(
    flags: Flags, sentence_start: int, period: int, token: int, is_line_boundary: NDArray[np.bool_]
) -> bool:
    """Return whether the sentence continues from `period` to the capitalized `token`."""
    if period == sentence_start or not flags[period] & word.PERIOD:
        return False
    previous_flags, next_flags = flags[period - 1], flags[token]
    if previous_flags & word.PREFIX_ABBREVIATION:
        return True
    if not previous_flags & (word.LETTER | word.ABBREVIATION):
        return False
    if token > period + 1:  # closing punctuation follows the period
        return next_flags & word.NON_INITIAL != 0
    if next_flags & word.SENTENCE_OPENER:
        return False
    if previous_flags & word.DOSE_FORM_ABBREVIATION or next_flags & word.NON_INITIAL:
        return True
    if not previous_flags & word.LETTER:
        return period == sentence_start + 1  # an abbreviation alone is not a sentence

    start = period - 1  # the first letter of a dotted abbreviation
    while (
        start - 2 >= sentence_start
        and flags[start - 1] & word.PERIOD
        and flags[start - 2] & word.LETTER
    ):
        start -= 2
    if start == period - 1:  # an initial: `caused by E. COLI`, but not `hepatitis B. Biopsy`
        return start == sentence_start or _is_connective_word(flags[start - 1])
    letters = (flags[start] >> word.LETTER_SHIFT) << 8 | previous_flags >> word.LETTER_SHIFT
    precedes_dotted_abbreviation = (
        next_flags & word.LETTER != 0
        and not is_line_boundary[token + 1]
        and flags[token + 1] & word.PERIOD != 0
    )
    return precedes_dotted_abbreviation or (start == period - 3 and letters in _DOTTED_PREFIXES)
