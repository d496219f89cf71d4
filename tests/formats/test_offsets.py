import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag import Entity
from pharmatag.formats.offsets import validate_offsets


def run_validation(text, *entities):
    issues = []
    return validate_offsets(text, entities, issues.append), [issue.reason for issue in issues]


@pytest.mark.parametrize(
    ("text", "source_span", "expected_span", "cause"),
    [
        ("Alta.\r\nToma heparina.", (11, 19), (12, 20), "CRLF"),
        ("Alta.\nToma heparina.", (12, 20), (11, 19), "LF line ending"),
        ("\U0001f48a heparina", (3, 11), (2, 10), "UTF-16"),
        ("\ufeffToma heparina.", (5, 13), (6, 14), "byte order mark"),
        ("Se pautó heparina.", (10, 18), (9, 17), "UTF-8 bytes"),
        ("\ufeffAlta.\r\nheparina\r\n", (6, 14), (8, 16), "counted and each CRLF"),
    ],
)
def test_validate_offsets_converts_and_names_convention(text, source_span, expected_span, cause):
    entities, (reason,) = run_validation(text, Entity(*source_span, "Drug", "heparina"))
    assert entities == [Entity(*expected_span, "Drug", "heparina")]
    assert cause in reason


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [("Dar\u200c heparina", 5, 13), ("\ufeffToma heparina.", 6, 14), ("a\u0301 heparina", 3, 11)],
)
def test_validate_offsets_counts_invisible_characters(text, start, end):
    entity = Entity(start, end, "Drug", "heparina")
    assert run_validation(text, entity) == ([Entity(start, end, "Drug", "heparina")], [])


def test_validate_offsets_requires_one_convention_for_all_entities():
    text = "Alta.\r\nToma heparina y litio."
    entities, reasons = run_validation(
        text, Entity(11, 19, "Drug", "heparina"), Entity(23, 28, "Drug", "litio")
    )
    assert [(entity.start, entity.has_text_mismatch(text)) for entity in entities] == [
        (11, True),
        (23, False),
    ]
    assert len(reasons) == 1
    assert "heparina" not in reasons[0]


@pytest.mark.parametrize("span", [(-1, 3), (4, 2), (2, 2), (3, 99)])
def test_validate_offsets_drops_invalid_spans(span):
    entities, (reason,) = run_validation("litio", Entity(*span, "Drug"))
    assert entities == []
    assert "dropped" in reason


@given(
    st.lists(st.sampled_from(["a", "ñ", "💊", "\r\n", " "]), max_size=12).map("".join),
    st.sampled_from(
        [
            lambda text: len(text.replace("\r\n", "\n")),
            lambda text: len(text.encode("utf-16-le")) // 2,
            lambda text: len(text.encode()),
            lambda text: len(text.replace("\r\n", "\n").encode()),
        ]
    ),
)
def test_validate_offsets_recovers_span_under_any_convention(prefix, get_length):
    entity = Entity(get_length(prefix), get_length(prefix + "fólico"), "Drug", "fólico")
    (converted_entity,), _ = run_validation(prefix + "fólico.", entity)
    assert (converted_entity.start, converted_entity.end) == (len(prefix), len(prefix) + 6)
