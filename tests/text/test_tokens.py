import re
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.kernels.ragged import gather_segments
from pharmatag.text.tokens import tokenize

TEXTS = st.text("aAñ1 .,-\n\r\u0301\u200c\ufeff\U0001f48a", max_size=30) | st.text(max_size=30)


def get_token_spans(text):
    tokens = tokenize([text])
    return list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True))


@given(st.text("abÑé09 .-_/\n\t", max_size=60))
def test_tokenize_matches_regular_expression(text):
    assert get_token_spans(text) == [match.span() for match in re.finditer(r"[abÑé]+|\d+|\S", text)]


@given(st.lists(TEXTS, max_size=5))
def test_tokenize_is_independent_of_batch(texts):
    batch_tokens = tokenize(texts)
    assert len(set(batch_tokens.words)) == len(batch_tokens.words)
    for text, (start, end) in zip(texts, pairwise(batch_tokens.text_offsets), strict=True):
        text_tokens = tokenize([text])
        assert batch_tokens.get_forms(start, end) == text_tokens.get_forms()
        assert batch_tokens.starts[start:end].tolist() == text_tokens.starts.tolist()


@pytest.mark.parametrize(
    ("text", "word", "span"),
    [
        ("Alta.\r\nToma heparina.", "heparina", (12, 20)),
        ("Dar\u200c heparina", "heparina", (5, 13)),
        ("Dar hepa\xadrina", "heparina", (4, 13)),
        ("\U0001f48a aspirin", "aspirin", (2, 9)),
        ("\ufeffToma heparina.", "heparina", (6, 14)),
        ("Dar heparina5000UI", "heparina", (4, 12)),
        ("Toma a\u0301cido fo\u0301lico.", "fólico", (12, 19)),
    ],
)
def test_tokenize_offsets_index_original_text(text, word, span):
    assert dict(zip(tokenize([text]).get_forms(), get_token_spans(text), strict=True))[word] == span


@given(st.text("aeñÁü .", max_size=30))
def test_tokenize_normalizes_decomposed_accents(text):
    assert (
        tokenize([unicodedata.normalize("NFD", text)]).get_forms() == tokenize([text]).get_forms()
    )


def test_gather_segments_concatenates_selected_segments():
    positions, offsets = gather_segments(np.array([0, 2, 3, 6]), np.array([2, 0]))
    assert (positions.tolist(), offsets.tolist()) == ([3, 4, 5, 0, 1], [0, 3, 5])
