import pytest
from factories import get_spans, parse_markup
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from pharmatag.document import Document, Entity
from pharmatag.text.bio import build_transition_mask, decode_tags, encode_tags, get_tag_names
from pharmatag.text.tokens import tokenize

LABELS = ["A", "B"]


def encode_document(document):
    issues = []
    tags = encode_tags([document], tokenize([document.text]), LABELS, issues.append)
    return tags, [str(issue) for issue in issues]


@given(st.lists(st.sampled_from(["y", "[litio|A]", "[S-100|B]", "[ácido fólico|A]"]), min_size=1))
def test_bio_tags_round_trip_and_match_seqeval(phrases):
    document = parse_markup(" ".join(phrases))
    tokens, (tags, issues) = tokenize([document.text]), encode_document(document)
    spans = [
        (LABELS[label_index], start, end - 1)
        for start, end, label_index in zip(*decode_tags(tags), strict=True)
    ]
    assert not issues
    assert spans == get_entities([get_tag_names(LABELS)[tag] for tag in tags])
    assert get_spans(document) == [
        (tokens.starts[start], tokens.ends[inclusive_end], label)
        for label, start, inclusive_end in spans
    ]
    assert (build_transition_mask(len(LABELS))[[-1, *tags], [*tags, -1]] == 0).all()


@pytest.mark.parametrize(
    ("entities", "expected_tags", "reason"),
    [
        ([Entity(12, 20, "A"), Entity(0, 20, "B")], [3, 4, 4], "12-20 is skipped: it overlaps"),
        ([Entity(0, 20, "A", fragments=((0, 8), (12, 20)))], [1, 0, 1], "discontinuous"),
        ([Entity(12, 17, "A")], [0, 0, 1], "expanded to the token boundaries"),
        ([Entity(11, 19, "A", "insulina")], [0, 0, 0], "differs from the text at its offsets"),
        ([Entity(8, 9, "A")], [0, 0, 0], "contains no token"),
    ],
)
def test_encode_tags_reports_lossy_conversions_without_text(entities, expected_tags, reason):
    entities[0].origin = "a.ann:7"
    tags, (issue,) = encode_document(Document("d", "receptor de insulina", entities))
    assert tags.tolist() == expected_tags
    assert issue.startswith("a.ann:7: ")
    assert reason in issue
    assert "insulina" not in issue
