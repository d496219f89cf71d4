import json

import pytest

from pharmatag.corpora.phee import read_splits
from pharmatag.document import Entity

TEXT = "Severe liver and kidney injury on 5 mg oral zolpidem and aspirin daily for a week for pain"


def make_argument(*mentions):
    fragments = [mention.split("+") for mention in mentions]
    return {
        "text": fragments,
        "start": [[TEXT.index(text) for text in texts] for texts in fragments],
    }


def make_record(*events):
    return json.dumps({"id": "7_1", "context": TEXT, "annotations": [{"events": events}]})


def read_dev_split(directory, *lines):
    for split in ("train", "dev", "test"):
        (directory / f"{split}.json").write_text(
            "\n".join(lines) if split == "dev" else make_record()
        )
    issues = []
    return read_splits(directory, issues.append)["dev"], issues


def test_phee_reader_maps_arguments_to_entities_and_relations(tmp_path):
    treatment = {
        "Drug": make_argument("zolpidem"),
        "Dosage": make_argument("5 mg"),
        "Route": make_argument("oral"),
        "Freq": make_argument("daily"),
        "Duration": make_argument("a week"),
        "Disorder": make_argument("pain"),
        "Combination": [{"Drug": make_argument("zolpidem", "aspirin")}],
    }
    event = {
        "event_type": "Adverse_event",
        "Effect": make_argument("injury+liver", "kidney injury"),
        "Severity": make_argument("Severe"),
        "Subject": {"Disorder": make_argument("kidney")},
        "Treatment": treatment,
    }
    (document,), issues = read_dev_split(tmp_path, make_record(event, event))
    assert not issues
    assert [f"{entity.label} {entity.text}" for entity in document.entities] == [
        *("Severity Severe", "ADE liver injury", "ADE kidney injury", "Dose 5 mg", "Route oral"),
        *("Drug zolpidem", "Drug aspirin", "Frequency daily", "Duration a week", "Indication pain"),
    ]
    assert document.entities[1].fragments == ((7, 12), (24, 30))
    texts = {entity.id: entity.text for entity in document.entities}
    assert [(item.label, texts[item.head], texts[item.tail]) for item in document.relations] == [
        ("adverse_event", drug, effect)
        for drug in ("zolpidem", "aspirin")
        for effect in ("liver injury", "kidney injury")
    ]


def test_phee_reader_labels_only_affirmed_adverse_events_positive(tmp_path):
    adverse = {"event_type": "Adverse_event", "Effect": make_argument("pain")}
    negated = adverse | {"Negated": {"value": True}}
    therapeutic = adverse | {"event_type": "Potential_therapeutic_event"}
    documents, _ = read_dev_split(
        tmp_path, make_record(negated), make_record(therapeutic), make_record(negated, adverse)
    )
    assert [document.sentences[0].positive for document in documents] == [False, False, True]
    assert [len(document.entities) for document in documents] == [1, 0, 1]
    assert [item.entities[0].attributes["negated"] for item in documents[::2]] == [True, False]


def test_phee_reader_reports_invalid_records_and_annotations(tmp_path):
    attributes = {"negated": False, "speculated": False}
    effect = {"text": [["liver"], ["pain"], ["pai"]], "start": [[7], [3], [-4]]}
    event = {"event_type": "Adverse_event", "Effect": effect}
    (document,), issues = read_dev_split(tmp_path, "{", "[]", make_record({}), make_record(event))
    assert document.entities == [Entity(7, 12, "ADE", "liver", id="T1", attributes=attributes)]
    assert [(issue.kind, issue.origin.rpartition(":")[2]) for issue in issues] == [
        *(("record", line) for line in "123"),
        *(("annotation", line) for line in "44"),
    ]


def test_phee_reader_matches_published_counts(shared_data):
    splits = read_splits(shared_data / "phee", pytest.fail)
    assert [len(split) for split in splits.values()] == [2_898, 961, 968]
    documents = [document for split in splits.values() for document in split]
    positive_count = sum(document.sentences[0].positive for document in documents)
    assert positive_count / len(documents) == pytest.approx(0.9, abs=0.01)
    assert len({entity.label for document in documents for entity in document.entities}) == 8
    assert all(
        entity.extract_text(document.text) == entity.text and entity.origin
        for document in documents
        for entity in document.entities
    )
