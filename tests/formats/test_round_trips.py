from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pharmatag import Concept, Document, Entity, Relation, Sentence
from pharmatag.formats import jsonl
from pharmatag.formats.reading import read
from pharmatag.formats.writing import write

WORDS = ["litio", "ácido", "a\u0301cido", "5", "#", "=", "'", '"', ",", "<", "&", "💊", "測試"]
SEPARATORS = [" ", "  ", "\t", "\n", "\r\n", "\r", "\n\n", "\u00a0", "\u2028"]
LABELS = st.sampled_from(["Drug", "NO-NORMALIZABLES", "Treatment.Drug", "O", "Fármaco"])
SCORES = st.none() | st.floats(0, 1)
# Every format that has attributes and concepts can store these values.
PORTABLE_ATTRIBUTES = st.fixed_dictionaries(
    {},
    optional={
        "Negated": st.booleans(),
        "assertion": st.sampled_from(["present", "histórico", "3", "=1"]),
        "type": st.just("brand"),
        "AnnotatorNotes": st.sampled_from(["check the dose", "true", "a\tb"]),
    },
)
PORTABLE_CONCEPTS = st.builds(
    Concept,
    st.sampled_from(["", "MeSH", "SNOMED-CT"]),
    st.sampled_from(["D014859", "CHEBI:1", "a|b", "-1", "007"]),
    st.sampled_from(["", "ácido fólico"]),
)


@st.composite
def make_document_strategy(draw, *, flat=False, portable=False):
    """Draw a document whose entities are word-aligned.

    With `flat`, entities are contiguous and disjoint. With `portable`, brat can store every value.
    """
    scores = st.none() if portable else SCORES
    text, words = draw(st.sampled_from(["", "\ufeff", " "])), []
    for word in draw(st.lists(st.sampled_from(WORDS), max_size=8)):
        words.append((len(text), len(text) + len(word)))
        text += word + draw(st.sampled_from(SEPARATORS))
    entities, min_index = [], 0
    for _ in range(draw(st.integers(0, 3))):
        if min_index < len(words):
            start_index = draw(st.integers(min_index, len(words) - 1))
            last_index = draw(st.integers(start_index, len(words) - 1))
            entity = Entity(
                words[start_index][0], words[last_index][1], draw(LABELS), score=draw(scores)
            )
            entity.id = f"T{2 * len(entities) + 1}"
            entity.attributes = draw(PORTABLE_ATTRIBUTES)
            concepts = draw(st.lists(PORTABLE_CONCEPTS, max_size=2))
            entity.concepts = tuple(replace(item, score=draw(scores)) for item in concepts)
            if not portable and draw(st.booleans()):
                entity.attributes["grade"] = draw(st.sampled_from([2, 0.5, "false", "a b", ""]))
                entity.attribute_scores["grade"] = 0.5
            if not flat and last_index - start_index > 1 and draw(st.booleans()):
                entity.fragments = (words[start_index], words[last_index])
            entities.append(replace(entity, text=entity.extract_text(text)))
            min_index = last_index + 1 if flat else 0
    relations = [
        Relation(draw(LABELS), head.id, tail.id, draw(scores))
        for head in entities
        for tail in entities
        if draw(st.booleans())
    ]
    if portable:
        return Document("", text, entities, relations=relations)
    if draw(st.booleans()):
        entities, relations = [replace(entity, id="") for entity in entities], None
    sentences = [Sentence(0, len(text), True, draw(SCORES))] if text else []
    meta = draw(st.sampled_from([{}, {"patient": "007"}]))
    return Document("", text, entities, sentences, meta, relations=relations)


def make_corpus_strategy(**options):
    def assign_ids(documents, stem):
        return [replace(document, id=f"{stem}{index}") for index, document in enumerate(documents)]

    stems = st.sampled_from(["00", "n.", "=ñ ", "'-"])
    return st.builds(
        assign_ids, st.lists(make_document_strategy(**options), min_size=1, max_size=3), stems
    )


def run_round_trip(corpus, tmp_path_factory, name):
    path, issues = tmp_path_factory.mktemp("round_trip") / name, []
    assert write(corpus, path) == len(corpus)
    result = list(read(path, on_problem=issues.append))
    assert not issues
    return result


def get_spans(document):
    return [(entity.spans, entity.label) for entity in document.entities]


quick_settings = settings(max_examples=25)


@quick_settings
@given(corpus=make_corpus_strategy())
@pytest.mark.parametrize("name", ["a.jsonl", "a.JSONL.gz"])
def test_jsonl_round_trip_preserves_documents(tmp_path_factory, name, corpus):
    assert run_round_trip(corpus, tmp_path_factory, name) == corpus


@quick_settings
@given(corpus=make_corpus_strategy())
def test_load_documents_inverts_save_documents(tmp_path_factory, corpus):
    path = tmp_path_factory.mktemp("round_trip") / "a.jsonl"
    jsonl.save_documents(corpus, path)
    assert list(jsonl.load_documents(path)) == corpus


@quick_settings
@given(corpus=make_corpus_strategy())
@pytest.mark.parametrize("name", ["a.bioc.xml", "a.bioc.json"])
def test_bioc_round_trip_preserves_all_but_sentences(tmp_path_factory, name, corpus):
    expected = [replace(document, sentences=[]) for document in corpus]
    assert run_round_trip(corpus, tmp_path_factory, name) == expected


@quick_settings
@given(corpus=make_corpus_strategy())
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.parquet"])
def test_table_round_trip_preserves_all_but_text(tmp_path_factory, name, corpus):
    expected = [replace(document, text="") for document in corpus]
    assert run_round_trip(corpus, tmp_path_factory, name) == expected


@given(corpus=make_corpus_strategy())
def test_brat_round_trip_preserves_text_and_spans(tmp_path_factory, corpus):
    result = run_round_trip(corpus, tmp_path_factory, "brat")
    assert [(document.id, document.text, get_spans(document)) for document in result] == [
        (document.id, document.text, get_spans(document)) for document in corpus
    ]


@given(corpus=make_corpus_strategy(flat=True))
def test_conll_round_trip_preserves_flat_spans(tmp_path_factory, corpus):
    result = run_round_trip(corpus, tmp_path_factory, "a.conll")
    assert [(document.id, get_spans(document)) for document in result] == [
        (document.id, get_spans(document)) for document in corpus
    ]
    for source, result_document in zip(corpus, result, strict=True):
        assert not any(entity.has_text_mismatch(result_document.text) for entity in source.entities)


@quick_settings
@given(corpus=make_corpus_strategy(portable=True).filter(lambda corpus: corpus[0].relations))
@pytest.mark.parametrize("name", ["a.jsonl", "a.bioc.xml", "a.bioc.json"])
def test_brat_conversion_round_trip_preserves_annotations(tmp_path_factory, name, corpus):
    directory, issues = tmp_path_factory.mktemp("conversion"), []
    documents = corpus
    for path in (directory / "source", directory / name, directory / "result"):
        write(documents, str(path), on_problem=issues.append)
        documents = list(read(str(path), on_problem=issues.append))
        assert documents == corpus
    renaming_count = 2 if " " in corpus[0].id else 0  # Each brat output reports positional names.
    assert ["named by position" in issue.reason for issue in issues] == [True] * renaming_count
