"""The English and Spanish word classes that the sentence splitter uses, as bit flags."""

from collections import defaultdict
from itertools import repeat
from string import ascii_letters

import numpy as np
from numpy.typing import NDArray

from pharmatag.text.characters import DIGIT, LOWER, UPPER, classify_characters, to_code_points

Flags = NDArray[np.int32]

(
    LOWERCASE,  # starts with a lower-case letter
    CAPITALIZED,  # starts with any other letter, or opens a Spanish question or exclamation
    NUMBER,
    LETTER,  # a single ASCII letter
    TERMINATOR,
    PERIOD,
    COLON,
    CLAUSE_PUNCTUATION,
    CLOSING_PUNCTUATION,
    BULLET,
    HYPHEN,
    CONNECTIVE,  # cannot end a sentence
    NON_INITIAL,  # cannot start a sentence
    SENTENCE_OPENER,  # starts a sentence more often than it is a name
    PREFIX_ABBREVIATION,  # always precedes a name
    DOSE_FORM_ABBREVIATION,  # precedes a drug name, or ends a sentence
    SUFFIX_ABBREVIATION,  # often ends a sentence
    DOSE_UNIT,
) = (1 << bit for bit in range(18))
ABBREVIATION = PREFIX_ABBREVIATION | DOSE_FORM_ABBREVIATION | SUFFIX_ABBREVIATION
LETTER_SHIFT = 24  # the bits from this index store the lower-case code point of a `LETTER`

# Each word matches in lower case, title case and upper case.
_CASE_INSENSITIVE_WORDS = {
    CONNECTIVE: """after and are at because been between but by developed during for from had has
        have his including into is its of on than that the their to was were when which while whose
        with without con de del desde durante en entre fue fueron hasta las los mediante para pero
        por que sin sobre sus tras una""",
    SENTENCE_OPENER: """after afterwards although an because despite during following he her his
        however if in it later no on patient she since subsequently the their then there these they
        this upon we when within además al ante con dada dado desde después durante el en esta este
        la las los paciente por posteriormente se sin tras un una""",
    PREFIX_ABBREVIATION: "ac ác approx aprox dr dra fig hep mr mrs prof sr sra st sta vit vs",
    DOSE_FORM_ABBREVIATION: """amp amps cap caps cáp cáps comp comps elix gts gtt inh inj iny jbe
        liq neb oint soln supp susp syp syr tab tabs ung""",
    SUFFIX_ABBREVIATION: "al cc cm etc gr hr hrs kg mcg mg min ml mm ms sp spp ui",
    DOSE_UNIT: "g gr iu mcg meq mg ml puffs ui unidades units µg μg mEq mL",
}
# In another case, these are acronyms (`AS`, `LA`, `MS`), name parts (`vitamin A`) or other words.
_CASE_SENSITIVE_WORDS = {
    CONNECTIVE: "a al an as e el her in la o or se su u un y IN SE , ( [ / &",
    NON_INITIAL: """and are del fue fueron is of or que than was were which y ) ] , ;
        AND ARE FOR FUE FUERON IS OF OR QUE THAN TO WAS WERE WHICH WITH Y""",
    PREFIX_ABBREVIATION: "Ms",
    DOSE_FORM_ABBREVIATION: "Inf Sol Sy",
    CAPITALIZED: "¿ ¡",
    TERMINATOR: ". ! ?",
    PERIOD: ".",
    COLON: ":",
    CLAUSE_PUNCTUATION: ", ; :",
    CLOSING_PUNCTUATION: ") ] \" ' ” ’ »",
    BULLET: "- – — * # > » • · ● ○ ◦ ▪ ■ □ ‣ \uf0b7",
    HYPHEN: "- \u2010 \u2011",
}


def _build_flag_table() -> dict[str, int]:
    table = defaultdict(int)
    for letter in ascii_letters:
        table[letter] = LETTER | ord(letter.lower()) << LETTER_SHIFT
    for flag, words in _CASE_INSENSITIVE_WORDS.items():
        for word in words.split():
            for form in (word, word.title(), word.upper()):
                table[form] |= flag
    for flag, words in _CASE_SENSITIVE_WORDS.items():
        for word in words.split():
            table[word] |= flag
    return dict(table)


_FLAG_TABLE = _build_flag_table()
_INITIAL_FLAGS = np.zeros(256, np.int32)  # indexed by the character class of a word's initial
_INITIAL_FLAGS[[LOWER, UPPER, DIGIT]] = LOWERCASE, CAPITALIZED, NUMBER


def classify_words(words: list[str]) -> Flags:
    """Return the flags of each of `words`."""
    initials = to_code_points("".join([word[0] for word in words]))
    table_flags = np.fromiter(map(_FLAG_TABLE.get, words, repeat(0)), np.int32, len(words))
    return _INITIAL_FLAGS[classify_characters(initials)] | table_flags
