"""Comparison of an entity's mention text with the document, and trimming of its spans."""

import re
import unicodedata
from functools import lru_cache

from pharmatag.document import Entity, Span

_GAP_MARKER = re.compile(r"\s*(\[ ?(\.\.\.|…) ?\]|\.\.\.|…)\s*")
_MAX_TRANSLITERATED_LENGTH = 500  # The comparison takes quadratic time in the worst case.
_LETTER_NAME = re.compile(r"(?:LETTER|LIGATURE) (?:FINAL )?(\w+)")
_SYMBOL_REPLACEMENTS = (*"-'\"*./", "--")
_IRREGULAR_REPLACEMENTS = {
    "\n": ("\\n",),  # Label Studio and MADE escape line breaks.
    "\r": ("\\n", "\\r"),
    "\N{GREEK SMALL LETTER MU}": ("u", "micro"),
    "\N{GREEK SMALL LETTER LAMDA}": ("lambda",),
    "\N{MULTIPLICATION SIGN}": ("x",),
    "ß": ("ss", "b", "beta"),
    "±": ("+/-", "+-", "+"),
    "≥": (">=", ">"),
    "≤": ("<=", "<"),
    "®": ("(R)", "(r)"),
    "°": ("deg", "degrees", "o"),
}


def matches_mention(entity: Entity, text: str) -> bool:
    """Return whether the spans of `entity` select its mention text in `text`.

    The mention text may be transliterated to ASCII or have escaped line breaks. That of a
    discontinuous entity may have gap markers, or include the text between the fragments.
    """
    if not entity.is_within_bounds(text):
        return False
    if not entity.has_text_mismatch(text):
        return True
    span_text = entity.extract_text(text)
    return _is_transliteration(entity.text, span_text) or (
        bool(entity.fragments)
        and (
            _is_transliteration(_GAP_MARKER.sub(" ", entity.text), span_text)
            or _is_transliteration(entity.text, text[entity.start : entity.end])
        )
    )


def is_word_aligned(entity: Entity, text: str) -> bool:
    """Return whether every span of `entity` is within `text` and has no boundary inside a word."""
    length = len(text)
    for start, end in entity.spans:
        if (
            not 0 <= start < end <= length
            or (start > 0 and text[start - 1 : start + 1].isalnum())
            or (end < length and text[end - 1 : end + 1].isalnum())
        ):
            return False
    return True


def trim_spans(entity: Entity, text: str) -> tuple[Span, ...]:
    """Return the spans of `entity` without leading and trailing whitespace, omitting blank ones.

    If `text` is empty, the mention text of a continuous entity is used if it has the span's length.
    """
    if text:
        span_texts = [text[start:end] for start, end in entity.spans]
    elif not entity.fragments and len(entity.text) == entity.end - entity.start:
        span_texts = [entity.text]
    else:
        return entity.spans
    return tuple(
        (end - len(span_text.lstrip()), start + len(span_text.rstrip()))
        for (start, end), span_text in zip(entity.spans, span_texts, strict=True)
        if not span_text.isspace()
    )


def _is_transliteration(mention_text: str, span_text: str) -> bool:
    """Return whether `mention_text` consists of one replacement per character of `span_text`."""
    if len(span_text) > _MAX_TRANSLITERATED_LENGTH:
        return mention_text.replace("\\n", " ").split() == span_text.split()
    mention_text = re.sub(r"\s", " ", _remove_marks(mention_text))
    offsets = {0}  # Each offset ends a prefix of `mention_text` that matches the characters so far.
    for character in span_text:
        offsets = {
            offset + len(replacement)
            for offset in offsets
            for replacement in _get_replacements(character)
            if mention_text.startswith(replacement, offset)
        }
    return len(mention_text) in offsets


@lru_cache(maxsize=1024)
def _get_replacements(character: str) -> tuple[str, ...]:
    """Return the strings that can represent `character` in a mention text."""
    base = _remove_marks(character)
    replacements = (base, *_IRREGULAR_REPLACEMENTS.get(base, ()))
    if character.isspace():
        return *replacements, " ", ""
    if character.isascii():
        return replacements
    replacements += (" ", "?", "\N{REPLACEMENT CHARACTER}")
    if not character.isalnum():
        return *replacements, *_SYMBOL_REPLACEMENTS
    if len(base) == 1 and (match := _LETTER_NAME.search(unicodedata.name(base, ""))):
        name = match[1]  # A letter such as β is written as its name or as the initial of its name.
        replacements += (name, name.lower(), name.title(), name[0], name[0].lower())
    return replacements


def _remove_marks(text: str) -> str:
    """Return `text` in NFKD form, without combining marks and format characters."""
    characters = unicodedata.normalize("NFKD", text)
    return "".join(item for item in characters if unicodedata.category(item) not in ("Mn", "Cf"))
