"""NLNDE's length, frequency and shape features (section 2.1), with ten classes each."""

from collections.abc import Mapping

CLASS_COUNT = 10
RAREST = CLASS_COUNT - 1  # the frequency class of rare and unseen words

_FREQUENCY_THRESHOLDS = (1e-2, 5e-3, 1e-3, 5e-4, 1e-4, 5e-5, 1e-5, 5e-6, 1e-6)

UPPER, LOWER, CAPITALISED, NUMERIC, MOSTLY_NUMERIC = range(5)
PUNCTUATION, MOSTLY_PUNCTUATION, LETTERS, ALPHANUMERIC, OTHER = range(5, 10)


def get_length_class(word: str) -> int:
    """Return the length of `word` minus 1, clipped to the last class."""
    return min(len(word), CLASS_COUNT) - 1


def compute_frequency_classes(counts: Mapping[str, int]) -> dict[str, int]:
    """Return the frequency class of each word in `counts`, omitting words of class RAREST.

    Frequencies are leave-one-out estimates. Otherwise no training word would have class RAREST, and
    the class of every unseen word would never be trained.
    """
    token_count = sum(counts.values())
    classes = {
        word: sum((count - 1) / token_count <= threshold for threshold in _FREQUENCY_THRESHOLDS)
        for word, count in counts.items()
    }
    return {word: class_id for word, class_id in classes.items() if class_id != RAREST}


def get_shape_class(word: str) -> int:
    """Return the class of `word` by its letter case, digits and punctuation."""
    if word.isalpha():
        if word.islower():
            return LOWER
        return UPPER if word.isupper() else CAPITALISED if word.istitle() else LETTERS
    if word.isdigit():
        return NUMERIC
    if 2 * sum(map(str.isdigit, word)) > len(word):
        return MOSTLY_NUMERIC
    symbol_count = len(word) - sum(map(str.isalnum, word))
    if symbol_count == len(word):
        return PUNCTUATION
    if 2 * symbol_count > len(word):
        return MOSTLY_PUNCTUATION
    return OTHER if symbol_count else ALPHANUMERIC
