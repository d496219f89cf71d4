import pytest
from factories import RELEASED, get_spans
from hypothesis import given
from hypothesis import strategies as st

import pharmatag
from pharmatag.artifacts.migrations import migrate_lexicon
from pharmatag.embeddings.casing import build_case_table, restore_case
from pharmatag.embeddings.lexicon import Lexicon
from pharmatag.text.sentences import split_sentences
from pharmatag.text.tokens import tokenize

WORD_COUNTS = {"the": 9, "The": 3, "all": 5, "rash": 4, "on": 4, "IgG": 2, "AIDS": 3, "aids": 1}
CASE_TABLE = build_case_table(WORD_COUNTS | {"Coumadin": 2})


def restore_texts(*texts):
    tokens = tokenize(texts)
    return restore_case(CASE_TABLE, tokens, split_sentences(tokens))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("THE RASH ON COUMADIN", "The rash on Coumadin"),
        ("HEPATITIS , AIDS , IGG , CMV", "Hepatitis , AIDS , IgG , CMV"),
        ("He had a RASH on WARFARIN today", "He had a rash on warfarin today"),
        ("She has ALL , AIDS and SIADH since then", "She has ALL , AIDS and SIADH since then"),
        ("ÁCIDO FÓLICO 5 mg", "Ácido fólico 5 mg"),
    ],
)
def test_restore_case_gives_usual_forms_and_keeps_acronyms(text, expected):
    assert restore_texts(text).get_forms() == expected.split()


WORDS = st.sampled_from(["THE", "the", "RASH", "IGG", "İSTANBUL", "STRAßE", "X" * 70, ".", "5"])
TEXTS = st.lists(WORDS | st.text(max_size=8), max_size=9).map(" ".join)


@given(st.lists(TEXTS, max_size=4))
def test_restore_case_depends_on_each_text_alone_and_keeps_words_distinct(texts):
    tokens = restore_texts(*texts)
    assert tokens.get_forms() == [
        form for text in texts for form in restore_texts(text).get_forms()
    ]
    assert len(set(tokens.words)) == len(tokens.words)


@pytest.mark.parametrize("name", ["format-1", "fast", "s5", "mgade"])
@pytest.mark.parametrize("uppercase_text", ["amoxicillin", "rash", None])
def test_released_model_tags_capitals_like_mixed_case(name, uppercase_text):
    text = "She developed a rash after starting amoxicillin."
    variant = text.replace(uppercase_text or text, (uppercase_text or text).upper())
    expected, actual = pharmatag.load(RELEASED / "models" / name).tag([text, variant])
    assert (36, 47, "Drug") in get_spans(expected)
    assert get_spans(actual) == get_spans(expected)
    assert actual.sentences == expected.sentences
    assert actual.entities[-1].text == variant[36:47]


def test_lexicon_of_uppercase_corpus_gives_same_forms_for_either_case():
    tokens = tokenize(["Severe bleeding after warfarin", "SEVERE BLEEDING AFTER WARFARIN"])
    training_tokens = tokenize(["SEVERE BLEEDING AFTER WARFARIN"] * 3)
    lexicon = Lexicon.from_tokens(training_tokens, tables={}, gazetteers={}, lowercase=False)
    forms = lexicon.restore_case(tokens, split_sentences(tokens)).get_forms()
    assert forms[:4] == forms[4:]
    assert "e" in lexicon.alphabet


@pytest.mark.parametrize(("words", "expected"), [("RASH ON mg", False), ("rash on CMV", True)])
def test_legacy_model_of_uppercase_corpus_keeps_capitals(words, expected):
    values = {"alphabet": "", "name_lists": [], "lowercase": False, "name_flags": {}}
    frequencies = dict.fromkeys(words.split(), 1)
    assert migrate_lexicon(values | {"frequencies": frequencies})["restores_case"] is expected
