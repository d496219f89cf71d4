"""The character classes that the tokenizer and the sentence splitter use."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

UNKNOWN, SPACE, LINE_BREAK, FORMAT, MARK, DIGIT, LOWER, UPPER, SYMBOL = range(9)

_LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"
_ZERO_WIDTH_SPACE = "\u200b"
# The table is filled lazily, because classifying all of Unicode would dominate start-up time.
_class_table = np.zeros(0x110000, np.uint8)


def to_code_points(text: str) -> NDArray[np.uint32]:
    """Return the code points of `text`, including unpaired surrogates."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def classify_characters(code_points: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Return the character class of each element of `code_points`."""
    classes = _class_table.take(code_points)
    if classes.all():
        return classes
    for code_point in np.unique(code_points[classes == UNKNOWN]).tolist():
        _class_table[code_point] = _classify_character(chr(code_point))
    return _class_table.take(code_points)


def normalize_word(word: str) -> str:
    """Return `word` in Unicode normalization form NFC, without format characters (category Cf)."""
    if not word.isalpha():
        word = "".join(character for character in word if unicodedata.category(character) != "Cf")
    return unicodedata.normalize("NFC", word)


def _classify_character(character: str) -> int:
    category = unicodedata.category(character)
    if character in _LINE_BREAKS:
        return LINE_BREAK
    if character.isspace() or category == "Cc" or character == _ZERO_WIDTH_SPACE:
        return SPACE
    if category == "Cf":
        return FORMAT
    if category == "Nd":
        return DIGIT
    if category[0] == "L" and character.islower():
        return LOWER
    return {"L": UPPER, "M": MARK}.get(category[0], SYMBOL)
