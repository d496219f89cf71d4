import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.embeddings import features
from pharmatag.embeddings.lexicon import Lexicon
from pharmatag.embeddings.subword_hashing import hash_words
from pharmatag.embeddings.word_table import WordTable
from pharmatag.text.tokens import MAX_WORD_CHARACTERS, tokenize

WORDS = st.text(min_size=1, max_size=8)


def test_get_shape_class_distinguishes_ten_shapes():
    words = ["LDH", "litio", "Litio", "125", "CA125", "%", "+/a", "IgM", "CD3", "anti-ADN"]
    assert [features.get_shape_class(word) for word in words] == list(range(10))


def test_get_length_class_is_constant_from_ten_characters():
    assert [features.get_length_class("x" * length) for length in (1, 9, 10, 50)] == [0, 8, 9, 9]


def test_compute_frequency_classes_omits_words_that_occur_once():
    counts = {"de": 9_867, "con": 80, "sin": 30, "mg": 20, "litio": 2, "raro": 1}
    expected = {"de": 0, "con": 1, "sin": 2, "mg": 2, "litio": 5}
    assert features.compute_frequency_classes(counts) == expected


def test_lexicon_extracts_features_of_known_and_unknown_words():
    gazetteers = {"Drug": ["Litio", "ácido fólico"], "Gene": ["ácido"]}
    tokens = tokenize(["Toma litio, y toma agua"])
    lexicon = Lexicon.from_tokens(tokens, tables={}, gazetteers=gazetteers, lowercase=False)
    words = ["TOMA", "litio", "ácido", "fólico", "\U0001f48a" * 99]
    inputs = lexicon.extract_features(words, np.zeros(5, int))
    assert inputs.gazetteer_bits.tolist() == [0, 0b001, 0b001_010, 0b100, 0]
    assert inputs.select_words(np.array([4])).characters.tolist() == [0] * MAX_WORD_CHARACTERS
    character_ids = inputs.select_words(np.array([1])).characters
    assert "".join(("?" + lexicon.alphabet)[index] for index in character_ids) == "?itio"


@given(st.dictionaries(WORDS, st.integers(0, 2**63 - 1)), st.lists(WORDS))
def test_word_table_matches_a_dict(values, other_words):
    words = [*values, *other_words]
    actual = WordTable.from_mapping(values).get_values(hash_words(words), -1)
    assert actual.tolist() == [values.get(word, -1) for word in words]


@given(st.dictionaries(WORDS, st.integers(0, 9)))
def test_word_table_does_not_depend_on_insertion_order(values):
    reversed_values = dict(reversed(values.items()))
    np.testing.assert_equal(WordTable.from_mapping(values), WordTable.from_mapping(reversed_values))
