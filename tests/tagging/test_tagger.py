from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pandas as pd
import pytest
from factories import get_spans, load_english_split, parse_markup
from hypothesis import given
from hypothesis import strategies as st

import pharmatag

ADE_TEXT = "She developed a rash after starting amoxicillin."


@pytest.fixture(scope="module")
def tagger(released_model):
    return pharmatag.load(released_model)


def collect_predictions(tagger, threshold):
    """Return the (document id, start, end, label) of each entity and each positive sentence."""
    documents = list(tagger.tag(load_english_split("test"), threshold=threshold))
    entities = {(d.id, *span) for d in documents for span in get_spans(d)}
    sentences = {
        (d.id, s.start, s.end, "sentence") for d in documents for s in d.sentences if s.positive
    }
    return entities | sentences


def filter_by_label(predictions, label):
    return {prediction for prediction in predictions if prediction[-1] == label}


@given(st.lists(st.text(max_size=30).map(lambda text: f"{text} {ADE_TEXT} {text}") | st.text()))
def test_tag_offsets_index_the_original_text(tagger, texts):
    documents = list(tagger.tag(texts))
    assert [(d.id, d.text) for d in documents] == [(str(i), text) for i, text in enumerate(texts)]
    for document in documents:
        for entity in document.entities:
            assert document.text[entity.start : entity.end] == entity.text
            assert 0 <= entity.score <= 1
            assert any(s.start <= entity.start and entity.end <= s.end for s in document.sentences)


def test_tag_preserves_order_of_empty_documents(tagger):
    documents = list(tagger.tag(["", "   ", "\ufeff", ADE_TEXT]))
    assert [len(document.sentences) for document in documents] == [0, 0, 0, 1]
    assert list(tagger.tag([])) == []


def test_tag_consumes_an_infinite_iterable_lazily(tagger):
    assert len(list(islice(tagger.tag(f"Lot X{i}: {ADE_TEXT}" for i in count()), 50))) == 50


def test_tag_yields_the_documents_that_precede_an_error(tagger):
    iterator, documents = tagger.tag([ADE_TEXT, ADE_TEXT, ADE_TEXT, None]), []
    with pytest.raises(TypeError, match=r"notes\[3\] is a NoneType"):
        documents.extend(iterator)
    assert len(documents) == 3


@pytest.mark.parametrize("filler", ["Stable. ", "he was stable and "])
def test_tag_finds_the_last_entity_of_a_five_megabyte_document(tagger, filler):
    prefix = filler * (5_000_000 // len(filler))
    (document,) = tagger.tag([prefix + ADE_TEXT.rstrip(".")])
    assert get_spans(document)[-1] == (len(prefix) + 36, len(prefix) + 47, "Drug")
    assert len(set(get_spans(document))) == len(document.entities)


def test_tag_with_a_higher_threshold_returns_a_subset(tagger):
    high, low = collect_predictions(tagger, 0.9), collect_predictions(tagger, 0.2)
    high_sentences, low_sentences = (filter_by_label(p, "sentence") for p in (high, low))
    assert set() < high_sentences < low_sentences
    assert set() < high - high_sentences < low - low_sentences


@pytest.mark.parametrize("label", ["ADE", "Drug", "sentence"])
@pytest.mark.parametrize("other_threshold", [None, 0.2])
def test_tag_applies_a_label_threshold_only_to_that_label(tagger, label, other_threshold):
    baseline = collect_predictions(tagger, other_threshold)
    accepted = filter_by_label(collect_predictions(tagger, 0.99), label)
    assert accepted < filter_by_label(baseline, label)
    thresholds = {label: 0.99} | ({"*": other_threshold} if other_threshold else {})
    expected = (baseline - filter_by_label(baseline, label)) | accepted
    assert collect_predictions(tagger, thresholds) == expected


def test_tag_rejects_a_threshold_for_an_unknown_label(tagger):
    with pytest.raises(pharmatag.PharmatagError, match=r"'Drugs' is not one of .*Drug"):
        tagger.tag([ADE_TEXT], threshold={"Drugs": 0.5})


@pytest.mark.parametrize("threshold", [-0.1, 50, float("nan"), {"Drug": 1.5}])
def test_tag_rejects_a_threshold_that_is_not_a_probability(tagger, threshold):
    with pytest.raises(ValueError, match="from 0 to 1"):
        tagger.tag([ADE_TEXT], threshold=threshold)


def test_tag_keeps_id_and_metadata_and_does_not_modify_its_input(tagger):
    original = parse_markup("[She|Person] developed a rash after starting amoxicillin.", id="007")
    original.meta["ward"] = "B"
    (document,) = tagger.tag([original])
    assert (document.id, document.meta) == ("007", {"ward": "B"})
    assert get_spans(document) == get_spans(next(tagger.tag([ADE_TEXT])))
    assert get_spans(original) == [(0, 3, "Person")]


def test_tagger_is_thread_safe(tagger):
    batches = [[f"{ADE_TEXT} Lot {i} x{j}." for j in range(40)] for i in range(8)]
    with ThreadPoolExecutor(4) as executor:
        actual = list(executor.map(lambda texts: list(tagger.tag(texts)), batches))
    assert actual == [list(tagger.tag(texts)) for texts in batches]


def test_tag_rejects_a_string_a_mapping_and_a_data_frame(tagger):
    table = pd.DataFrame({"text": [ADE_TEXT]})
    for invalid_input in (ADE_TEXT, {"n1": ADE_TEXT}, table):
        with pytest.raises(TypeError, match="must be an iterable of documents"):
            tagger.tag(invalid_input)
    assert next(tagger.tag(table["text"])).text == ADE_TEXT
