from dataclasses import replace

import pytest
from factories import SAMPLE, load_english_split, parse_markup
from typer.testing import CliRunner

from pharmatag.cli.main import app
from pharmatag.corpora.cleaning import clean_documents
from pharmatag.corpora.splits import create_missing_splits
from pharmatag.document import Document, Sentence
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl


def test_clean_documents_removes_only_scored_sentence_labels():
    sentences = [Sentence(0, 5, True, 0.9), Sentence(6, 10, False)]
    (document,) = clean_documents([Document("d", "Fine. Odd.", [], sentences)], "train")
    assert document.sentences == sentences[1:]


@pytest.mark.parametrize("copy_id", ["1", "admin.jsonl-record-1"])
def test_clean_documents_removes_unannotated_copies(copy_id, caplog):
    annotated, negative = parse_markup("Took [aspirin|Drug].", "1"), Document("2", "Stable.")
    documents = [Document(copy_id, annotated.text), negative, annotated, negative]
    assert clean_documents(documents, "train") == [negative, annotated]
    assert "train: 2 documents repeat" in caplog.text


def test_clean_documents_keeps_the_most_annotated_copy_of_an_id():
    markups = ["[Rash|ADE] on aspirin.", "[Rash|ADE] on [aspirin|Drug]."]
    documents = [parse_markup(markup, "1") for markup in markups]
    other_document = parse_markup(markups[0], "2")
    assert clean_documents([*documents, other_document], "train") == [documents[1], other_document]


@pytest.mark.parametrize("field", ["patient_id", "MRN", "Patient ID", "person_id", "NHC"])
def test_default_split_keeps_each_patient_together(field):
    documents = [
        replace(document, meta={field: index % 20} if index else {})
        for index, document in enumerate(load_english_split("train"))
    ]
    splits = create_missing_splits({"train": documents}, ["dev"], fraction=0.15, group_field=None)
    train, dev = ({d.meta.get(field) for d in split} for split in splits.values())
    assert len(dev) > 1
    assert train.isdisjoint(dev)


def test_default_split_of_one_patient_names_the_field():
    documents = [replace(d, meta={"mrn": "7"}) for d in load_english_split("train")]
    with pytest.raises(PharmatagError, match="too few values of mrn"):
        create_missing_splits({"train": documents}, ["dev"], fraction=0.15, group_field=None)


def test_train_merges_a_split_corpus_with_an_unsplit_one(tmp_path):
    documents = [parse_markup(f"Ate [kiwi|Food] {i} times.", str(i)) for i in range(20)]
    jsonl.save_documents(documents, tmp_path / "food.jsonl")
    arguments = ["train", SAMPLE / "english", tmp_path / "food.jsonl", "--out", tmp_path / "model"]
    options = ["--set=max_epochs=1", "--set=min_epoch_steps=1", "--set=lstm_width=8"]
    result = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
    assert "train: 167 documents" in result.output
    assert "dev: 43 documents" in result.output
    assert "english has no Food" in result.output
