"""Classification of line breaks as boundaries (after a heading or list item) or as wraps.

A wrap is recognized by three kinds of evidence: the line ends mid-phrase; the line is *full*,
meaning that the next word would not have fitted in the width of the neighbouring lines; and the
following lines *complete* a sentence, which the items of a list do not. Line lengths exclude
indentation and line endings, so CRLF and LF give the same result.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.ragged import Indices
from pharmatag.text import line_features as line
from pharmatag.text import word_flags as word
from pharmatag.text.line_features import extract_line_features
from pharmatag.text.word_flags import Flags

_NEIGHBOUR_COUNT = 2  # the wrap width is estimated from this many lines on each side
_FULL_FRACTION = 0.9  # below 1, to allow for indentation and proportional fonts
_MIN_TYPICAL_WIDTH = 50  # at a smaller width, a full line is as likely to be a list item
_MAX_WRAP_WIDTH = 135
_SIMILAR_LENGTH_FRACTION = 0.6


class _Lines(NamedTuple):
    """The lines of one paragraph. Each array ends with a zero for the line after the last."""

    features: Indices  # the bits of `line_features`
    initial_flags: Indices  # the word flags of the first token
    lengths: Indices  # in characters
    wrap_widths: Indices  # if the line is full, its length with the next word; otherwise 0
    completes_sentence: NDArray[np.bool_]  # whether a sentence that enters the line terminates


@kernel
def mark_line_boundaries(
    flags: Flags,
    starts: Indices,
    ends: Indices,
    line_offsets: Indices,
    is_boundary: NDArray[np.bool_],
) -> None:
    """Set `is_boundary` for the first token of each line that does not continue a wrapped line.

    `line_offsets` contains the token offsets (lines + 1,) of the lines of one paragraph.
    """
    lines = _measure_lines(flags, starts, ends, line_offsets)
    item_index = 0  # the first line after the last boundary
    for index in range(len(line_offsets) - 2):
        if not _is_wrapped(lines, index, item_index):
            is_boundary[line_offsets[index + 1]] = True
            item_index = index + 1


@kernel
def _measure_lines(flags: Flags, starts: Indices, ends: Indices, line_offsets: Indices) -> _Lines:
    line_count = len(line_offsets) - 1
    features, initial_flags, lengths, wrap_widths = np.zeros((4, line_count + 1), np.int64)
    for index in range(line_count):
        start, end = line_offsets[index], line_offsets[index + 1]
        features[index] = extract_line_features(
            flags[start:end], starts[start:end], ends[start:end]
        )
        initial_flags[index], lengths[index] = flags[start], ends[end - 1] - starts[start]

    completes_sentence = np.zeros(line_count + 1, np.bool_)
    for index in range(line_count - 1, -1, -1):
        if index + 1 < line_count and lengths[index] <= _MAX_WRAP_WIDTH:
            word_start = word_end = line_offsets[index + 1]
            while word_end + 1 < line_offsets[index + 2] and starts[word_end + 1] == ends[word_end]:
                word_end += 1
            extended_length = lengths[index] + 1 + ends[word_end] - starts[word_start]
            width = lengths[max(index - _NEIGHBOUR_COUNT, 0) : index + _NEIGHBOUR_COUNT + 1].max()
            if extended_length > _FULL_FRACTION * width:
                wrap_widths[index] = extended_length
        can_wrap = wrap_widths[index] >= _MIN_TYPICAL_WIDTH or (
            features[index] & line.HAS_MANY_WORDS != 0
            and (wrap_widths[index] > 0 or initial_flags[index + 1] & word.LOWERCASE != 0)
        )
        completes_sentence[index] = (
            features[index] & (line.HAS_TERMINATOR | line.ENDS_MID_PHRASE) != 0
            or features[index] & (line.ENDS_WITH_COLON | line.STARTS_WITH_LABEL)
            == line.ENDS_WITH_COLON
            or (
                can_wrap
                and completes_sentence[index + 1]
                and not features[index + 1]
                & (features[index] | features[index + 2])
                & line.STARTS_WITH_MARKER
            )
        )
    return _Lines(features, initial_flags, lengths, wrap_widths, completes_sentence)


@kernel
def _is_wrapped(lines: _Lines, index: int, item_index: int) -> bool:
    """Return whether line `index + 1` continues the item that starts at line `item_index`."""
    features, next_features = lines.features[index], lines.features[index + 1]
    is_wide = lines.wrap_widths[index] >= _MIN_TYPICAL_WIDTH
    if features & line.ENDS_SENTENCE:
        return False
    if next_features & line.STARTS_WITH_MARKER:  # a wrap can precede a dash or `day 14. `
        has_sibling = (
            lines.features[item_index] | lines.features[index + 2]
        ) & line.STARTS_WITH_MARKER
        is_full_continuation = index > item_index and lines.wrap_widths[index] > 0
        is_interrupted = is_wide or is_full_continuation or features & line.ENDS_MID_PHRASE != 0
        return is_interrupted and not has_sibling and not features & line.ENDS_WITH_COLON
    if features & line.ENDS_MID_PHRASE:
        return True
    if features & line.ENDS_WITH_COLON:
        return (
            is_wide and lines.completes_sentence[index + 1] and not _is_list_start(lines, index + 1)
        )
    if next_features & line.STARTS_MID_PHRASE:
        return True
    if _is_new_item(lines, index, item_index):
        return False
    if is_wide:
        return _is_wide_line_wrapped(lines, index, item_index)
    return _is_short_line_wrapped(lines, index, item_index)


@inline
def _is_list_start(lines: _Lines, index: int) -> bool:
    """Return whether line `index` is a short item or starts like its successor."""
    if not lines.features[index] & (line.HAS_MANY_WORDS | line.ENDS_SENTENCE):
        return True
    shared_features = lines.features[index] & lines.features[index + 1]
    return shared_features & (line.STARTS_WITH_DOSE | line.STARTS_WITH_LABEL) != 0


@inline
def _has_case_contrast(lines: _Lines, index: int, item_index: int) -> bool:
    """Return whether line `index + 1` starts in lower case and line `item_index` does not."""
    return lines.initial_flags[index + 1] & ~lines.initial_flags[item_index] & word.LOWERCASE != 0


@inline
def _is_new_item(lines: _Lines, index: int, item_index: int) -> bool:
    """Return whether the start of line `index + 1` parallels a list item or opens a sentence."""
    features, next_features = lines.features[index], lines.features[index + 1]
    next_flags = lines.initial_flags[index + 1]
    is_short_item = index <= item_index + 1  # a longer one is a paragraph of prose
    shared_features = lines.features[item_index] & next_features if is_short_item else 0
    if shared_features & line.STARTS_WITH_DOSE:
        return True
    if shared_features & line.STARTS_WITH_LABEL and not _has_case_contrast(
        lines, index, item_index
    ):
        return True
    if not next_flags & word.CAPITALIZED or not next_features & line.HAS_LOWERCASE:
        return False  # the remaining evidence requires a capital letter in mixed-case text
    if next_flags & word.SENTENCE_OPENER:
        return True
    if index > item_index or features & line.HAS_TERMINATOR:
        return False
    is_third_capital = lines.initial_flags[index] & lines.initial_flags[
        index + 2
    ] & word.CAPITALIZED != 0 and not next_features & (line.HAS_TERMINATOR | line.ENDS_MID_PHRASE)
    follows_similar_item = (
        _follows_unterminated_line(lines, index)
        and not lines.features[index - 1] & line.ENDS_WITH_COLON
        and lines.lengths[index - 1] > _SIMILAR_LENGTH_FRACTION * lines.lengths[index]
    )
    is_prose = lines.initial_flags[index] & word.SENTENCE_OPENER != 0
    return (is_third_capital or follows_similar_item) and not is_prose


@inline
def _follows_unterminated_line(lines: _Lines, item_index: int) -> bool:
    return item_index > 0 and not lines.features[item_index - 1] & line.HAS_TERMINATOR


@inline
def _is_wide_line_wrapped(lines: _Lines, index: int, item_index: int) -> bool:
    """Classify a line that is full at a typical wrap width."""
    if lines.completes_sentence[index + 1] or index > item_index:
        return True
    introduces_list = (
        lines.initial_flags[index + 2] & word.LOWERCASE and not lines.wrap_widths[index + 1]
    )
    if _has_case_contrast(lines, index, item_index):
        return not introduces_list
    next_flags = lines.initial_flags[index + 1]
    is_prose = lines.initial_flags[index] & word.SENTENCE_OPENER or next_flags & word.CONNECTIVE
    return is_prose != 0 and not introduces_list


@inline
def _is_short_line_wrapped(lines: _Lines, index: int, item_index: int) -> bool:
    """Classify a line that is not full, or is full only at an atypically small width."""
    features, next_features = lines.features[index], lines.features[index + 1]
    next_flags = lines.initial_flags[index + 1]
    completes_sentence = lines.completes_sentence[index + 1]
    has_many_words = features & line.HAS_MANY_WORDS != 0
    is_full = has_many_words and lines.wrap_widths[index] > 0
    is_prose = index > item_index or lines.initial_flags[index] & word.SENTENCE_OPENER != 0
    is_list_item = _follows_unterminated_line(lines, item_index) and not is_prose
    if next_features & ~features & line.HAS_LOWERCASE and not is_prose:
        return False  # the line is a heading in upper case or title case
    if next_flags & word.LOWERCASE:
        if not _has_case_contrast(lines, index, item_index):
            return completes_sentence and has_many_words and not is_list_item
        is_last_line = not lines.lengths[index + 2]
        return completes_sentence or (is_full and is_last_line and not is_list_item)
    return completes_sentence and is_full and not is_list_item
