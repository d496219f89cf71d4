"""The rule for which words of a user's text may be keys of a model's tables."""

from collections.abc import Mapping

PRIVATE_MIN_DOCUMENTS = 3  # the `min_documents` of every model that is trained on a user's corpus

_MIN_IDENTIFIER_DIGITS = 5


def is_long_number(word: str) -> bool:
    """Return whether `word` has enough digits to be a record or telephone number."""
    return word.isdigit() and len(word) >= _MIN_IDENTIFIER_DIGITS


def select_storable_words(document_counts: Mapping[str, int], min_documents: int) -> set[str]:
    """Return the words that occur in at least `min_documents` documents, except long numbers."""
    return {
        word
        for word, count in document_counts.items()
        if count >= min_documents and not is_long_number(word)
    }
