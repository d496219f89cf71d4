"""Tests on public files that other tools wrote."""

import pytest

# The values are the expected counts of documents, entities and issues.
SAMPLES = {
    "bioc/cdr_test_first5_crlf.xml": (5, 81, 1),  # The passage infons are dropped.
    "bioc/everything.json": (2, 5, 8),  # It has no types, extra infons and a unary relation.
    "bioc/everything.xml": (2, 5, 8),
    "brat/bio_event_structures.ann": (1, 14, 0),
    "brat/bio_intro.ann": (1, 6, 0),
    "brat/news_intro.ann": (1, 7, 0),
    "brat/phee_10327035_1.ann": (1, 8, 0),
    "brat/phee_10456487_15.ann": (1, 9, 0),
    "brat/phee_11126885_7.ann": (1, 9, 0),
    "brat_crlf_derived/offsets_count_cr.ann": (1, 7, 0),
    "brat_crlf_derived/offsets_ignore_cr.ann": (1, 7, 1),
    "conll/anem_offsets.conll": (5, 27, 0),
    "conll/phee_io.conll": (40, 204, 0),
    "conll/wikigold_iob1_space.conll": (3, 93, 0),
    "conll/wnut17_bio_tab.conll": (40, 18, 0),
    "doccano/export_intent.jsonl": (2, 3, 0),
    "doccano/export_relations_pretty.jsonl": (1, 4, 0),
    "doccano/export_spans.jsonl": (3, 4, 0),
    "doccano/import_overlapping.jsonl": (1, 2, 0),
    "doccano/import_relations.jsonl": (1, 4, 0),
    "label_studio/export_choices.json": (0, 0, 2),  # It has no text, and a document-level result.
    "label_studio/ner_annotated_task.json": (1, 1, 0),
    "label_studio/ner_tasks_predictions.json": (1, 1, 1),
    "prodigy/ner_fashion.jsonl": (20, 4, 0),
    "prodigy/rel_annotations.jsonl": (15, 48, 0),
    "pubtator/cdr_sample.PubTator": (50, 934, 0),
}


@pytest.fixture
def samples(shared_data):
    return shared_data / "formats"


def test_sample_table_lists_every_file(samples):
    paths = (
        path for path in samples.glob("*/*") if not path.name.startswith(("LICENSE", "SOURCE"))
    )
    names = {path.relative_to(samples).as_posix().replace(".txt", ".ann") for path in paths}
    assert names == set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_read_sample_gives_expected_counts(samples, read_input, name):
    documents, issues = read_input(samples / name)
    assert (
        len(documents),
        sum(len(document.entities) for document in documents),
        len(issues),
    ) == SAMPLES[name]
    for document in documents:
        for entity in document.entities:
            assert entity.text == entity.extract_text(document.text) != ""
            assert entity.origin.startswith(f"{samples / name}:")


def test_label_studio_reader_requires_text_field(samples, read_input):
    path = samples / "label_studio/export_choices.json"
    assert "--text-field" in read_input(path)[1][0].reason
    assert len(read_input(path, text_field="title")[0]) == 1


def test_bioc_xml_and_json_samples_are_equal(samples, read_input):
    assert (
        read_input(samples / "bioc/everything.xml")[0]
        == read_input(samples / "bioc/everything.json")[0]
    )


def test_brat_line_ending_conventions_give_equal_entities(samples, read_input):
    (crlf_document, lf_document), (issue,) = read_input(samples / "brat_crlf_derived")
    assert crlf_document.entities == lf_document.entities
    assert "CRLF" in issue.reason


def test_predictions_without_text_align_by_id(shared_data, read_input):
    gold, issues = read_input(shared_data / "pharmaconer/pharmaconer.zip")
    predictions, _ = read_input(shared_data / "pharmaconer/sample-predictions.zip")
    assert (len(gold), sum(len(document.entities) for document in gold), len(issues)) == (
        1000,
        7624,
        5,
    )
    assert (
        len({document.id for document in gold} & {document.id for document in predictions}) == 250
    )


@pytest.mark.parametrize(
    ("name", "expected_counts"),
    [
        ("brat/news_intro.ann", (6, 6, 1)),
        ("doccano/export_relations_pretty.jsonl", (3, 0, 0)),
        ("bioc/cdr_test_first5_crlf.xml", (0, 0, 81)),
    ],
)
def test_read_sample_retains_relations_attributes_and_concepts(
    samples, read_input, name, expected_counts
):
    documents, _ = read_input(samples / name)
    entities = [entity for document in documents for entity in document.entities]
    assert expected_counts == (
        sum(len(document.relations or ()) for document in documents),
        sum(len(entity.attributes) for entity in entities),
        sum(len(entity.concepts) for entity in entities),
    )
