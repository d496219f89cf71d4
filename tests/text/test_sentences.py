import textwrap
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.text.sentences import MAX_SENTENCE_TOKENS, split_sentences
from pharmatag.text.tokens import tokenize

TEXTS = st.text("aAñ1 .,-\n\r\u0301\u200c\ufeff\U0001f48a", max_size=30) | st.text(max_size=30)


def get_sentence_spans(text):
    tokens = tokenize([text])
    offsets = split_sentences(tokens)
    return [(tokens.starts[start], tokens.ends[end - 1]) for start, end in pairwise(offsets)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  Alta.\n\n\n Toma litio.", [(2, 7), (11, 22)]),
        ("Niveles de vit. B12 bajos.", [(0, 26)]),
        ("Toma ácido\nfólico.", [(0, 18)]),
        ("Toma ácido\r\nfólico.", [(0, 19)]),
        ("Toma\n\nlitio", [(0, 4), (6, 11)]),
        ("Plan\nLitio", [(0, 4), (5, 10)]),
        ("Dio 1.5 mg (v.o.) Alta. ¿Bien?", [(0, 17), (18, 23), (24, 30)]),
        ("E. coli crece.", [(0, 14)]),
        ("\ufeff", []),
    ],
)
def test_split_sentences_finds_boundaries(text, expected):
    assert get_sentence_spans(text) == expected


def get_sentences(text):
    return [text[start:end] for start, end in get_sentence_spans(text)]


LISTS = [
    ["warfarin", "digoxin", "furosemide", "metformin"],
    ["nausea", "vomiting", "tinnitus", "neuropathy."],
    ["vitamin D", "type 2 diabetes", "no fever", "B complex", "hepatitis A", "Inderal LA", "gout"],
    ["chronic kidney disease stage 3", "type 2 diabetes with neuropathy", "pain in the left knee"],
    ["lisinopril 10 mg p.o. q.d.", "metformin 500 mg p.o. b.i.d.", "aspirin 81 mg p.o. q.d."],
    ["ceftriaxone i.v.", "morphine i.v.", "ranitidine p.o."],
    ["tab. paracetamol 500 mg twice daily", "cap. omeprazole 20 mg every morning"],
    [
        "metoprolol tartrate 25 mg by mouth twice daily with meals",
        "atorvastatin 40 mg by mouth once daily before going to bed",
        "oxycodone 5 mg by mouth every six hours as needed for pain.",
    ],
    [
        "coronary artery disease with two stents placed last year",
        "chronic obstructive pulmonary disease needing home oxygen",
        "paroxysmal atrial fibrillation treated with cardioversion",
    ],
    ["blood pressure: 120/80 while seated", "heart rate: 72 and regular", "smoker: no", "BMI: 31"],
    ["ácido fólico", "omeprazol 20 mg cada 24 horas", "vitamina E", "sin alergias", "enalapril"],
]
PROSE = [
    "He developed acute renal failure after two weeks of treatment with amphotericin B.",
    "On the ninth day she developed a severe form of Stevens-Johnson syndrome from Lamictal.",
    "She received Syr. Paracetamol and 1 g i.v. Vancomycin for E. coli, as Dr. Roe advised.",
    "The creatinine rose to 3.1 mg/dl within 48 hours and fell again after day 14.",
    "Se pautó 1 comp. Sintrom al día y presentó una hemorragia digestiva alta grado 3.",
]


@pytest.mark.parametrize("items", LISTS, ids=lambda items: items[0][:12])
@pytest.mark.parametrize("convert_case", [str, str.upper, lambda item: item[0].upper() + item[1:]])
def test_split_sentences_gives_one_sentence_per_list_item(items, convert_case):
    for heading in [[], ["Medications:"], ["Side effects of cisplatin:"], ["CURRENT PROBLEMS"]]:
        for marker in ["", "- ", "  • ", "{}. ", "{}) "]:
            lines = [marker.format(i) + convert_case(item) for i, item in enumerate(items, 1)]
            expected = [line.strip() for line in heading + lines]
            assert get_sentences("\n".join(heading + lines)) == expected


@pytest.mark.parametrize("convert_case", [str, str.upper])
def test_split_sentences_ignores_wraps_at_any_width(convert_case):
    expected = list(map(convert_case, PROSE))
    for width in range(40, 121):
        text = "\n".join(textwrap.wrap(" ".join(expected), width))
        sentences = [text.replace("-\n", "-").replace("\n", " ") for text in get_sentences(text)]
        assert sentences == expected, width


@pytest.mark.parametrize("items", LISTS[:7], ids=lambda items: items[0][:12])
@pytest.mark.parametrize("convert_case", [str, str.upper])
def test_split_sentences_finds_list_inside_wrapped_prose(items, convert_case):
    for width in (60, 72, 80):
        introduction = "At the time of her admission to the ward, her record listed these items:"
        parts = [PROSE[1], introduction, *items, PROSE[0]]
        expected = [convert_case(textwrap.fill(part, width)) for part in parts]
        assert get_sentences("\n".join(expected)) == expected


@pytest.mark.parametrize(
    "sentences",
    [
        ["Gross hematuria was caused by\nCoumadin."],
        ["He developed acute renal failure after treatment with amphotericin\nB for two weeks."],
        ["Given amphotericin\nB for two weeks."],
        ["She had Stevens-\nJohnson syndrome."],
        ["The patient developed acute pancrea-\ntitis after treatment with azathio\xadprine."],
        ["He developed a severe rash after he had started taking oral\nBactrim"],
        ["Presentó una hematuria por\nSintrom."],
        ["Hepatitis developed after Syr. Paracetamol was given."],
        ["Diarrhea followed Cap. Amoxicillin and p.o. Metformin."],
        ["He developed hypotension after i.v. Morphine was given."],
        ["Amoxicillin 500 mg p.o. t.i.d. was started by Dr. Roe for E. coli."],
        ["He takes amoxicillin 500 mg p.o. t.i.d.", "Rash appeared later."],
        ["Morphine was given i.v.", "The pain resolved."],
        ["Toma 1 comp.", "Se suspendió."],
        ["Albumin was 25 g/L.", "Colonoscopy showed ulcers."],
        ["Ms. Roe is well."],
        ["She has hepatitis B.", "Biopsy was normal."],
    ],
)
@pytest.mark.parametrize("convert_case", [str, str.upper])
def test_split_sentences_continues_after_wraps_and_abbreviations(sentences, convert_case):
    expected = list(map(convert_case, sentences))
    assert get_sentences(" ".join(expected)) == expected


@given(
    st.lists(st.sampled_from([*PROSE, *LISTS[2], *LISTS[4], "Plan:", "1.", "-", ""]), max_size=8),
    st.integers(20, 80),
)
def test_split_sentences_treats_crlf_as_lf(parts, width):
    text = "\n".join(textwrap.fill(part, width) for part in parts)
    offsets = split_sentences(tokenize([text]))
    assert split_sentences(tokenize([text.replace("\n", "\r\n")])).tolist() == offsets.tolist()


@given(st.lists(TEXTS, max_size=5))
def test_split_sentences_is_independent_of_batch(texts):
    batch_tokens = tokenize(texts)
    offsets = split_sentences(batch_tokens)
    assert set(batch_tokens.text_offsets) <= set(offsets)
    assert (np.diff(offsets) > 0).all()
    for text, (start, end) in zip(texts, pairwise(batch_tokens.text_offsets), strict=True):
        relative_offsets = offsets[(start <= offsets) & (offsets <= end)] - start
        assert relative_offsets.tolist() == split_sentences(tokenize([text])).tolist()


def test_split_sentences_limits_length_at_clause_punctuation():
    tokens = tokenize(["toma ácido fólico cada día sin falta , " * 700])
    offsets = split_sentences(tokens)
    assert np.diff(offsets).max() <= MAX_SENTENCE_TOKENS
    assert offsets[-1] == len(tokens)
    assert {tokens.get_forms(offset - 1, offset)[0] for offset in offsets[1:]} == {","}
