"""Validate the bundled sample. It is parsed with `json`, so that no reader can hide an error."""

import json
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[1] / "workflow" / "sample"
SPLITS = ("train", "dev", "test")
CORPORA = ("spanish", "english")


def read_records(name):
    lines = (SAMPLE / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    assert lines
    return [json.loads(line) for line in lines]


def read_corpus(corpus):
    return [document for split in SPLITS for document in read_records(f"{corpus}/{split}")]


@pytest.mark.parametrize("corpus", CORPORA)
def test_sample_offsets_match_entity_text(corpus):
    for document in read_corpus(corpus):
        for entity in document["entities"]:
            assert document["text"][entity["start"] : entity["end"]] == entity["text"]


@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("field", ["id", "text"])
def test_sample_has_no_duplicate_document(corpus, field):
    values = [document[field] for document in read_corpus(corpus)]
    assert len(set(values)) == len(values)


@pytest.mark.parametrize(("corpus", "label_count"), [("spanish", 4), ("english", 9)])
@pytest.mark.parametrize("split", SPLITS)
def test_sample_split_contains_every_label(corpus, label_count, split):
    entities = [
        entity for document in read_records(f"{corpus}/{split}") for entity in document["entities"]
    ]
    assert len({entity["label"] for entity in entities}) == label_count


def test_english_sentence_label_matches_ade_entities():
    for document in read_corpus("english"):
        is_positive = any(entity["label"] == "ADE" for entity in document["entities"])
        sentence = {"start": 0, "end": len(document["text"]), "positive": is_positive}
        assert document["sentences"] == [sentence]


def test_tutorial_offsets_match_entity_text():
    text_paths = list((SAMPLE / "tutorial" / "annotated").glob("*.txt"))
    assert text_paths
    for text_path in text_paths:
        text = text_path.read_text(encoding="utf-8")
        for line in text_path.with_suffix(".ann").read_text(encoding="utf-8").splitlines():
            _, location, mention_text = line.split("\t")
            _, start, end = location.split()
            assert text[int(start) : int(end)] == mention_text
