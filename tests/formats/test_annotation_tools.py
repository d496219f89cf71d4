import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag import Document, Entity, PharmatagError
from pharmatag.formats.mentions import matches_mention, trim_spans
from pharmatag.formats.reading import read
from pharmatag.formats.writing import write

TEXT = "Rash after heparin."
SPAN = {"start": 11, "end": 18, "labels": ["Drug"]}
TOKENS = ["Lithium", "caused", "hand", "tremor", "."]
TAGS = ["B-Drug", "O", "B-ADE", "I-ADE", "O"]


@pytest.fixture
def read_content(tmp_path, read_input):
    """Return a function that reads text or records, and returns documents and issues."""

    def read_content(content, suffix="json", **options):
        path = tmp_path / f"input.{suffix}"
        if isinstance(content, str):
            path.write_bytes(content.encode())
        elif suffix == "parquet":
            pq.write_table(pa.Table.from_pylist(content), path)
        elif suffix == "csv":
            with path.open("w", newline="") as stream:
                rows = (
                    [
                        json.dumps(cell) if isinstance(cell, list) else cell
                        for cell in record.values()
                    ]
                    for record in content
                )
                csv.writer(stream).writerows([content[0], *rows])
        else:
            path.write_text(json.dumps(content))
        return read_input(path, **options)

    return read_content


def get_spans(documents):
    return [
        [(item.start, item.end, item.text) for item in document.entities] for document in documents
    ]


def make_task(text=TEXT, spans=(SPAN,), **fields):
    annotation = {"result": [{"type": "labels", "value": span} for span in spans]}
    return {"data": {"text": text}, "annotations": [annotation]} | fields


@pytest.mark.parametrize("output_name", ["a.jsonl", "a.xml", "a.bioc.json", "a.csv", "brat"])
def test_read_trims_whitespace_with_one_count(tmp_path, output_name):
    entities = [Entity(0, 5, "ADE", "Rash "), Entity(10, 18, "Drug", " heparin")]
    write([Document(id, TEXT, entities) for id in "ab"], tmp_path / output_name)
    issues = []
    documents = list(read(tmp_path / output_name, on_problem=issues.append))
    assert get_spans(documents) == [[(0, 4, "Rash"), (11, 18, "heparin")]] * 2
    assert [issue.reason for issue in issues] == [
        "whitespace at the start or end of a span is trimmed (count: 4)"
    ]


def test_read_trims_fragments_and_drops_blank_spans(read_content):
    spans = [{"fragments": [[0, 5], [10, 11]], "label": "ADE"}, [4, 5, "ADE"]]
    (document,), issues = read_content([{"text": TEXT, "entities": spans}])
    assert document.entities == [Entity(0, 4, "ADE", "Rash")]
    assert "only whitespace" in issues[0].reason


@given(st.text("ab \n\xa0", min_size=1), st.data())
def test_trim_spans_equals_strip(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    spans = trim_spans(Entity(start, end, "Drug"), text)
    assert "".join(text[slice(*span)] for span in spans) == text[start:end].strip()


@pytest.mark.parametrize(
    ("span_text", "mention_text"),
    [
        ("Interferon-β", "Interferon-b"),
        ("TGF-β1", "TGF-beta1"),
        ("5\u2010fluorouracil", "5 fluorouracil"),
        ("5\u2010fluorouracil", "5-fluorouracil"),
        ("Sjögren\u2019s", "Sjogren's"),
        ("5 \xb5g", "5 ug"),
        ("\ufb01brosis", "fibrosis"),
        ("fo\u0301lico", "fólico"),
        ("renal\nfailure", "renal\\nfailure"),
        ("renal\r\nfailure", "renal\\n\\nfailure"),
    ],
)
def test_read_replaces_variant_mention_with_document_text(read_content, span_text, mention_text):
    span = SPAN | {"start": 4, "end": 4 + len(span_text), "text": mention_text}
    documents, issues = read_content([make_task(f"Had {span_text} today.", [span])])
    assert (get_spans(documents), issues) == ([[(4, span["end"], span_text)]], [])


@pytest.mark.parametrize(
    ("span_text", "mention_text"),
    [
        ("TGF-\u03b1", "TGF-b"),
        ("IL-β", "IL-6"),
        ("GF-β1 ", "TGF-b1"),
        ("“heparin", "heparin"),
        ("сыпь", "rash"),
    ],
)
def test_matches_mention_rejects_other_text(span_text, mention_text):
    assert not matches_mention(Entity(0, len(span_text), "Drug", mention_text), span_text)


@pytest.mark.parametrize("gap", [" [...] ", " ... ", "…", " and renal "])
def test_matches_mention_accepts_gap_only_at_correct_offsets(gap):
    text, mention_text = "Hepatic and renal failure.", f"Hepatic{gap}failure"
    assert matches_mention(Entity(0, 25, "ADE", mention_text, fragments=((0, 7), (18, 25))), text)
    assert not matches_mention(
        Entity(0, 17, "ADE", mention_text, fragments=((0, 7), (12, 17))), text
    )


@pytest.mark.parametrize(
    ("text", "spans", "expected_mentions"),
    [
        ("😀 Rash after heparin today.", [(14, 21)], ["heparin"]),
        ("😀 Rash after heparin today.", [(13, 20)], ["heparin"]),
        ("Rash 😀😀 after heparin", [(0, 4), (16, 23)], ["Rash", "heparin"]),
        ("😀 Rash after heparin today.", [(14, 22)], ["heparin"]),
        ("Rash.\r\nTook heparin today.", [(11, 18)], ["heparin"]),
        ("Pautó heparina y litio.", [(7, 15), (18, 23)], ["heparina", "litio"]),
        ("😀 Had hepatotoxicity today.", [(12, 20)], ["toxicity"]),
    ],
)
def test_read_aligns_offsets_without_mention_text(read_content, text, spans, expected_mentions):
    (document,), _ = read_content([{"text": text, "label": [[*span, "Drug"] for span in spans]}])
    assert [entity.text for entity in document.entities] == expected_mentions


@pytest.mark.parametrize(
    "reference",
    [
        "/data/upload/4/1a-ward note.txt",
        "https://example.org/a?x=1",
        "s3://bucket/notes/1",
        "C:\\notes\\ward note 1.txt",
    ],
)
def test_read_rejects_file_reference(read_content, reference):
    documents, issues = read_content([make_task(reference), {"text": reference, "drugs": [SPAN]}])
    assert documents == []
    assert [(issue.kind, "path or URL" in issue.reason) for issue in issues] == [
        ("record", True)
    ] * 2
    assert read_content([make_task(reference)], annotations=False)[0] == []


@pytest.mark.parametrize("text", ["n/a", "120/80", "See https://example.org/a for the rash."])
def test_read_accepts_text_with_slashes(read_content, text):
    assert read_content([make_task(text, [])])[0][0].text == text


@pytest.mark.parametrize(
    "task",
    [
        make_task(annotations=[]),
        make_task(annotations=[], predictions=[17]),
        make_task(annotations=[{"was_cancelled": True, "result": []}], predictions=[17]),
        make_task(annotations=[{"was_cancelled": True}], predictions=make_task()["annotations"]),
        {"text": TEXT, "annotator": None, "annotation_id": None},
        {"text": TEXT, "answer": "ignore"},
        {"text": TEXT, "spans": [], "answer": "reject"},
    ],
)
def test_read_omits_unannotated_task_except_for_tagging(read_content, task):
    tasks = [task, make_task(predictions=[18]), make_task(spans=[])]
    documents, issues = read_content(tasks)
    assert get_spans(documents) == [[(11, 18, "heparin")], []]
    assert [(issue.kind, "omitted (count: 1)" in issue.reason) for issue in issues] == [
        ("annotation", True)
    ]
    tagging_ids = [document.id for document in read_content(tasks, annotations=False)[0]]
    assert tagging_ids == ["record-1", *(document.id for document in documents)]
    with pytest.raises(PharmatagError, match="every task is skipped"):
        read_content([task])


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_read_finds_label_studio_spans_in_any_field(read_content, suffix):
    record = {"text": TEXT, "drugs": [SPAN], "events": [SPAN | {"start": 0, "end": 4}]}
    documents, issues = read_content([record], suffix)
    assert (get_spans(documents), issues) == ([[(11, 18, "heparin"), (0, 4, "Rash")]], [])


@pytest.mark.parametrize("suffix", ["json", "parquet", "csv"])
@pytest.mark.parametrize("tag_field", ["ner_tags", "labels", "tags"])
@pytest.mark.parametrize("text_fields", [{}, {"text": "Lithium caused hand tremor."}])
def test_read_converts_token_tags(read_content, suffix, tag_field, text_fields):
    records = [{"id": "a", "tokens": TOKENS, tag_field: TAGS} | text_fields]
    options = {"text_field": "tokens"} if suffix == "csv" and not text_fields else {}
    documents, issues = read_content(records, suffix, **options)
    assert (get_spans(documents), issues) == ([[(0, 7, "Lithium"), (15, 26, "hand tremor")]], [])
    expected_document = Document("a", text_fields.get("text", " ".join(TOKENS)))
    assert read_content(records, suffix, annotations=False, **options)[0] == [expected_document]


@pytest.mark.parametrize(
    ("fields", "expected_reason"),
    [
        ({"ner_tags": [1, 0, 3, 4, 0]}, "integer tags"),
        ({"ner_tags": TAGS[1:]}, "one tag per string"),
        ({"labels": TAGS[1:]}, "one tag per string"),
        ({"ner_tags": ["Drug", *TAGS[1:]]}, "item 1 of the field 'ner_tags' is not a tag"),
        ({"ner_tags": TAGS, "text": "Lithium never caused hand tremor."}, "token 2 does not match"),
    ],
)
def test_read_rejects_invalid_token_tags(read_content, fields, expected_reason):
    documents, (issue,) = read_content([{"tokens": TOKENS} | fields])
    assert (documents, issue.kind) == ([], "record")
    assert expected_reason in issue.reason


def test_parquet_names_integer_tags_from_schema(tmp_path):
    features = {"ner_tags": {"feature": {"names": ["O", "B-Drug", "B-ADE", "I-ADE"]}}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"tokens": [TOKENS], "ner_tags": [[1, 0, 2, 3, 0]]}, metadata=metadata)
    pq.write_table(table, tmp_path / "a.parquet")
    assert get_spans(read(tmp_path / "a.parquet")) == [[(0, 7, "Lithium"), (15, 26, "hand tremor")]]


def test_conll_ignores_lone_document_marker(read_content):
    content = "-DOCSTART- -X- O\nRash -X- _ B-ADE\n\nFever -X- _ B-ADE\n"
    assert [document.text for document in read_content(content, "conll")[0]] == ["Rash", "Fever"]
    assert [document.text for document in read_content(content * 2, "conll")[0]] == [
        "Rash\nFever"
    ] * 2


def test_conll_reads_tags_without_label(read_content):
    (document,), _ = read_content("dry B\ncough I\nfever B\n. O\n", "conll")
    assert document.entities == [
        Entity(0, 9, "Entity", "dry cough"),
        Entity(10, 15, "Entity", "fever"),
    ]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("conll", f"a\t{'9' * 5000}\t{'9' * 5000}\tO\n\nRash\t0\t4\tO\n"),
        ("conll", "a\tB-\xa0\n\nRash\tO\n"),
        (
            "xml",
            f"<collection><document>{'<passage>' * 1500}{'</passage>' * 1500}</document><document>"
            "<passage><offset>0</offset><text>Rash</text></passage></document></collection>",
        ),
    ],
    ids=["long offset", "blank label", "deep nesting"],
)
def test_read_rejects_only_malformed_record(read_content, suffix, content):
    documents, issues = read_content(content, suffix)
    assert ([item.text for item in documents], [item.kind for item in issues]) == (
        ["Rash"],
        ["record"],
    )


@pytest.mark.parametrize(
    ("encoding", "unit_size"), [("utf-8", 1), ("utf-16-le", 2), ("utf-32-le", 4)]
)
def test_bioc_converts_offsets_across_passages(read_content, encoding, unit_size):
    passage_texts = ["Pautó 💊 ácido fólico", "Añadió β y heparina", "Después litio"]
    mentions, passages, offset = ["fólico", "heparina", "litio"], [], 0
    for text, mention in zip(passage_texts, mentions, strict=True):
        text_length, length = (len(item.encode(encoding)) // unit_size for item in (text, mention))
        location = {"offset": offset + text_length - length, "length": length}
        annotation = {"infons": {"type": "Drug"}, "text": mention, "locations": [location]}
        passages.append({"offset": offset, "text": text, "annotations": [annotation]})
        offset += text_length + 1
    (document,), _ = read_content([{"passages": passages}])
    assert document.text == " ".join(passage_texts)
    assert [entity.extract_text(document.text) for entity in document.entities] == mentions
    assert read_content([{"passages": passages}], annotations=False)[0][0].text == document.text


def test_bioc_omits_individual_mentions_of_composite(read_content):
    annotations = [
        {
            "infons": {"type": "ADE", "CompositeRole": role},
            "locations": [{"offset": start, "length": 25 - start}],
        }
        for role, start in [("CompositeMention", 0), ("IndividualMention", 12)]
    ]
    passage = {"offset": 0, "text": "Hepatic and renal failure", "annotations": annotations}
    assert get_spans(read_content([{"passages": [passage]}])[0]) == [[(0, 25, passage["text"])]]
