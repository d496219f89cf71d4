"""Tests of attributes, relations and concepts in the data model and in each format."""

import json

import pytest
from typer.testing import CliRunner

from pharmatag import Concept, Document, Entity, Relation
from pharmatag.cli.main import app
from pharmatag.formats import jsonl
from pharmatag.formats.writing import write

TEXT = "No rash on warfarin."
RASH = {"start": 3, "end": 7, "label": "ADE"}
DRUG = {"start": 11, "end": 19, "label": "Drug"}
STANDOFF = "T1\tADE 3 7\trash\nT2\tDrug 11 19\twarfarin\n"
RECORD = {
    "id": "n",
    "text": TEXT,
    "entities": [
        {"id": "T1", **RASH, "text": "rash"}
        | {"attributes": {"assertion": "negated"}, "attribute_scores": {"assertion": 0.5}},
        {"id": "T2", **DRUG, "text": "warfarin"}
        | {"concepts": [{"system": "MeSH", "code": "D014859", "name": "Warfarin", "score": 1.0}]},
    ],
    "sentences": [],
    "relations": [{"label": "adverse_event", "head": "T2", "tail": "T1", "score": 0.5}],
}


def test_set_entities_merges_duplicates_and_repairs_relations():
    entities = [
        Entity(5, 6, "B", id="b"),
        Entity(0, 1, "A", id="a1", attributes={"x": True}),
        Entity(
            0, 1, "A", id="a2", attributes={"x": False, "y": "v"}, concepts=(Concept("S", "1"),)
        ),
    ]
    relations = [Relation("r", "a1", "b"), Relation("r", "a2", "b"), Relation("r", "a1", "removed")]
    document = Document("n", TEXT, relations=relations)
    assert document.set_entities(entities, merge_duplicates=True) == 1
    assert document.entities == [
        Entity(0, 1, "A", id="a1", attributes={"x": True, "y": "v"}, concepts=(Concept("S", "1"),)),
        entities[0],
    ]
    assert document.relations == [Relation("r", "a1", "b")]


def test_jsonl_schema_is_read_and_written_unchanged(write_file, read_input):
    (document,), issues = read_input(write_file("a.jsonl", json.dumps(RECORD)))
    assert (json.loads(jsonl.encode_document(document)), issues) == (RECORD, [])


def test_brat_reader_resolves_events_to_triggers(write_file, read_input):
    write_file("in/a.txt", TEXT)
    write_file("in/b.txt", TEXT)
    write_file("in/b.ann", STANDOFF)
    lines = "M1\tNegated E1\nE1\tADE:T1 Cause2:E2\nE2\tDrug:T2 \n"
    lines += "R1\tOn Arg2:E1 Arg1:T2\n*\tSame T1 E2\n"
    path = write_file("in/a.ann", STANDOFF + lines + "R2\tOn Arg1:T9 Arg2:T1\nA1\tNegated R1\n")
    (document, other_document), issues = read_input(path.parent)
    assert document.entities[0].attributes == {"Negated": True}
    assert document.relations == [
        Relation("Cause", "T1", "T2"),
        Relation("On", "T2", "T1"),
        Relation("Same", "T1", "T2"),
    ]
    assert other_document.relations == []
    assert [issue.origin[-2:] for issue in issues] == [":8", ":9"]


def test_brat_writer_declares_relations_and_attributes(tmp_path):
    write([jsonl.decode_document(json.dumps(RECORD))], tmp_path / "out")
    assert (tmp_path / "out/n.ann").read_text() == STANDOFF + (
        "A1\tassertion T1 negated\nR1\tadverse_event Arg1:T2 Arg2:T1\n"
        "N1\tReference T2 MeSH:D014859\tWarfarin\n"
    )
    config = (tmp_path / "out/annotation.conf").read_text()
    assert "[relations]\nadverse_event\tArg1:<ENTITY>, Arg2:<ENTITY>\n" in config
    assert "[attributes]\nassertion\tArg:<ENTITY>, Value:negated\n" in config


DOCCANO_RECORD = {
    "text": TEXT,
    "entities": [RASH | {"id": 0, "negated": "yes"}, DRUG | {"id": 1}],
    "relations": [{"id": 5, "from_id": 1, "to_id": 0, "type": "causes"}],
}
PRODIGY_TASK = {
    "text": TEXT,
    "spans": [RASH | {"negated": "yes", "token_start": 1, "type": "span"}, DRUG],
    "relations": [
        {"head": 3, "child": 1, "head_span": DRUG, "child_span": RASH, "label": "causes"}
    ],
}
LABEL_STUDIO_RESULTS = [
    {"id": "a", "type": "labels", "value": {"start": 3, "end": 7, "labels": ["ADE"]}},
    {"id": "a", "type": "choices", "from_name": "negated", "value": {"choices": ["yes"]}},
    {"id": "b", "type": "labels", "value": {"start": 11, "end": 19, "labels": ["Drug"]}},
    {"type": "relation", "from_id": "a", "to_id": "b", "direction": "left", "labels": ["causes"]},
]
LABEL_STUDIO_TASK = {"data": {"text": TEXT}, "annotations": [{"result": LABEL_STUDIO_RESULTS}]}


@pytest.mark.parametrize("record", [DOCCANO_RECORD, PRODIGY_TASK, LABEL_STUDIO_TASK])
def test_annotation_tool_readers_retain_attributes_and_relations(write_file, read_input, record):
    (document,), issues = read_input(write_file("a.json", json.dumps(record)))
    rash, drug = document.entities
    assert (rash.attributes, drug.attributes, issues) == ({"negated": "yes"}, {}, [])
    assert document.relations == [Relation("causes", drug.id, rash.id)]


def test_pubtator_codes_and_concept_relations_are_written_to_bioc(write_file, read_input, tmp_path):
    content = f"1|t|{TEXT}\n1\t3\t7\trash\tDisease\tD1|OMIM:2|-1\n1\tCID\tD3\tD1\n"
    (document,), _ = read_input(write_file("a.pubtator", content))
    assert document.entities[0].concepts == (Concept("", "D1"), Concept("OMIM", "2"))
    assert document.meta["concept_relations"] == [{"type": "CID", "entity1": "D3", "entity2": "D1"}]
    write([document], tmp_path / "a.xml")
    assert read_input(tmp_path / "a.xml") == ([document], [])


def test_json_reader_counts_dropped_fields_once(write_file, read_input):
    line = json.dumps({"text": TEXT, "spans": [RASH | {"negated": True, "cues": [1]}], "cats": [1]})
    documents, issues = read_input(write_file("a.jsonl", f"{line}\n" * 50))
    assert documents[0].entities[0].attributes == {"negated": True}
    assert documents[0].meta == {"cats": [1]}
    assert [issue.reason for issue in issues] == [
        "the non-scalar entity field 'cues' is dropped (count: 50)",
    ]


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("a.html", {"attributes", "concepts", "relations"}),
        ("a.conll", {"attributes", "concepts", "relations"}),
        ("brat", {"attribute scores", "concept scores", "relation scores"}),
    ],
)
def test_write_counts_unsupported_features(tmp_path, name, features):
    issues = []
    documents = [jsonl.decode_document(json.dumps(RECORD | {"id": id})) for id in "abc"]
    write(documents, tmp_path / name, on_problem=issues.append)
    assert sorted(issue.reason.partition(" cannot store ")[2] for issue in issues) == sorted(
        f"{feature} (count: 3)" for feature in features
    )


def test_convert_limits_repeated_warnings(write_file, tmp_path):
    source = write_file("a.jsonl", '{"text": "a", "label": [[5, 9, "X"]]}\n' * 500)
    result = CliRunner().invoke(app, ["convert", str(source), "--out", str(tmp_path / "b.jsonl")])
    assert len(result.stderr.splitlines()) == 12
    assert "490 further warnings" in result.stderr
    assert "warnings: 500" in result.stderr
