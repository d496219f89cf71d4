"""The features of a line from which `lines` classifies the line break at its end."""

from pharmatag.kernels.jit import inline, kernel
from pharmatag.kernels.ragged import Indices
from pharmatag.text import word_flags as word
from pharmatag.text.word_flags import Flags

(
    STARTS_WITH_MARKER,  # a bullet or an enumerator: `- `, `2. `, `b) `
    STARTS_WITH_LABEL,  # `Blood pressure: `
    STARTS_WITH_DOSE,  # `metoprolol tartrate 25 mg`
    STARTS_MID_PHRASE,  # `and`, `was`, or the letter of a name: `B for two weeks`
    HAS_LOWERCASE,
    HAS_MANY_WORDS,
    HAS_TERMINATOR,  # a sentence could end in the line or at its end
    ENDS_SENTENCE,  # ends with a terminator that cannot be an abbreviation's period
    ENDS_WITH_COLON,
    ENDS_MID_PHRASE,  # ends with a connective, a word's hyphen or a prefix abbreviation
) = (1 << bit for bit in range(10))

_MANY_WORDS = 4
_MAX_NAME_TOKENS = 3  # the length limit of a label, and of the drug name before a dose
_MAX_ENUMERATOR_DIGITS = 2
_LETTER_A, _LETTER_I = ord("a"), ord("i")
_WORD = word.LOWERCASE | word.CAPITALIZED


@kernel
def extract_line_features(flags: Flags, starts: Indices, ends: Indices) -> int:
    """Return the feature bits of the line whose tokens have `flags`, `starts` and `ends`."""
    has_marker = _has_marker(flags, starts, ends)
    features = STARTS_WITH_MARKER if has_marker else _classify_line_start(flags, starts, ends)
    word_count = 1
    for token in range(len(flags)):
        if flags[token] & word.LOWERCASE:
            features |= HAS_LOWERCASE
        if token and starts[token] > ends[token - 1]:
            word_count += 1
            if (token > 2 or not has_marker) and _is_unambiguous_terminator(flags, token - 1):
                features |= HAS_TERMINATOR
    if word_count >= _MANY_WORDS:
        features |= HAS_MANY_WORDS
    return features | _classify_line_end(flags, starts, ends)


@inline
def is_enumerator(flags: Flags, starts: Indices, ends: Indices, token: int) -> bool:
    """Return whether `token` is a single letter or a number that could index a list item."""
    is_short = ends[token] - starts[token] <= _MAX_ENUMERATOR_DIGITS
    return is_short and flags[token] & (word.NUMBER | word.LETTER) != 0


@inline
def _has_marker(flags: Flags, starts: Indices, ends: Indices) -> bool:
    if flags[0] & word.BULLET:
        return True
    if len(flags) < 3 or not is_enumerator(flags, starts, ends, 0):
        return False
    if flags[1] & word.PERIOD:  # this excludes `E. coli` and `1.5 mg`
        is_decimal = flags[2] & word.NUMBER != 0 and starts[2] == ends[1]
        return flags[0] & word.NUMBER != 0 and not is_decimal
    return flags[1] & word.CLOSING_PUNCTUATION != 0 and starts[2] > ends[1]


@inline
def _classify_line_start(flags: Flags, starts: Indices, ends: Indices) -> int:
    """Return `STARTS_MID_PHRASE`, `STARTS_WITH_LABEL`, `STARTS_WITH_DOSE` or 0."""
    if flags[0] & word.NON_INITIAL or _starts_with_name_suffix(flags, starts, ends):
        return STARTS_MID_PHRASE
    token = 0
    if len(flags) > 2 and flags[0] & word.DOSE_FORM_ABBREVIATION and flags[1] & word.PERIOD:
        token = 2
    name_start, name_limit = token, min(token + _MAX_NAME_TOKENS, len(flags) - 1)
    while token < name_limit and flags[token] & _WORD and not flags[token] & word.CONNECTIVE:
        token += 1
    if token == name_start or flags[0] & word.SENTENCE_OPENER:
        return 0
    if flags[token] & word.COLON:
        return STARTS_WITH_LABEL
    if not flags[token] & word.NUMBER:
        return 0
    while token < len(flags) - 1 and not flags[token] & _WORD:
        token += 1
    return STARTS_WITH_DOSE if flags[token] & word.DOSE_UNIT else 0


@inline
def _starts_with_name_suffix(flags: Flags, starts: Indices, ends: Indices) -> bool:
    """Return whether the line starts with a capital letter that no noun or verb follows."""
    if not (flags[0] & word.LETTER and flags[0] & word.CAPITALIZED):
        return False
    if len(flags) == 1 or (len(flags) == 2 and flags[1] & word.PERIOD):
        return True
    is_word = (
        flags[0] >> word.LETTER_SHIFT == _LETTER_I or flags[0] >> word.LETTER_SHIFT == _LETTER_A
    )
    return not is_word and starts[1] > ends[0] and flags[1] & word.CONNECTIVE != 0


@inline
def _classify_line_end(flags: Flags, starts: Indices, ends: Indices) -> int:
    token = len(flags) - 1
    is_attached = token > 0 and starts[token] == ends[token - 1]
    if flags[token] & word.COLON:
        return ENDS_WITH_COLON
    if flags[token] & word.HYPHEN and is_attached and flags[token - 1] & (_WORD | word.NUMBER):
        return ENDS_MID_PHRASE
    # An attached letter is part of an abbreviation or a unit: `p.o`, `c/o`, `500u`.
    if flags[token] & word.CONNECTIVE and not (is_attached and flags[token] & word.LETTER):
        return ENDS_MID_PHRASE
    if is_attached and flags[token] & word.PERIOD and flags[token - 1] & word.PREFIX_ABBREVIATION:
        return ENDS_MID_PHRASE
    while token and flags[token] & word.CLOSING_PUNCTUATION:
        token -= 1
    if _is_unambiguous_terminator(flags, token):
        return HAS_TERMINATOR | ENDS_SENTENCE
    return HAS_TERMINATOR if flags[token] & word.TERMINATOR else 0


@inline
def _is_unambiguous_terminator(flags: Flags, token: int) -> bool:
    if token and flags[token] & word.PERIOD:
        return not flags[token - 1] & (word.LETTER | word.ABBREVIATION)
    return flags[token] & word.TERMINATOR != 0
