import pytest
from hypothesis import given
from hypothesis import strategies as st
from mention_factories import contiguous_spans, make_entity, spans

from pharmatag import Document, Entity, Sentence
from pharmatag.evaluation.gold import GoldCorpus
from pharmatag.metrics.documents import (
    align_sentence_scores,
    collect_mentions,
    match_entities,
    match_sentences,
)
from pharmatag.metrics.matching import Mention

TEXT = "Aaa. Bbb. Ccc. Ddd."

entities = st.builds(
    lambda fragments, label: make_entity(*fragments, label=label), spans, st.sampled_from("AB")
)
sentences = st.builds(
    lambda spans, positive: Sentence(*spans[0], positive),
    contiguous_spans,
    st.none() | st.booleans(),
)
annotations = st.tuples(st.lists(entities, max_size=4), st.lists(sentences, max_size=3))


def test_collect_mentions_joins_fragments_and_filters_by_label():
    split_entity = Entity(0, 8, "A", fragments=((0, 4), (5, 8)))
    documents = [Document("a", TEXT, [Entity(0, 3, "B")]), Document("b", TEXT, [split_entity])]
    assert collect_mentions(documents, "A") == {Mention(1, ((0, 8),), "A")}
    assert len(collect_mentions(documents)) == 2


def test_match_entities_rejects_unequal_document_counts():
    with pytest.raises(ValueError, match="shorter"):
        match_entities([Document("a", TEXT)], [])


def test_align_sentence_scores_uses_highest_overlapping_score():
    gold = [Sentence(0, 5, True), Sentence(5, 10, False), Sentence(10, 14), Sentence(15, 19, True)]
    predicted = [Sentence(0, 2, score=0.2), Sentence(2, 4, score=0.6), Sentence(4, 14, score=0.9)]
    scores = align_sentence_scores(
        [Document("a", TEXT, [], gold)], [Document("a", "", [], predicted)]
    )
    assert scores == [(True, 0.6), (False, 0.9), (True, 0.0)]


@given(st.lists(st.tuples(annotations, annotations), min_size=1, max_size=3))
def test_matching_by_index_equals_evaluation_by_id(pairs):
    gold = [Document(str(index), TEXT, *pair[0]) for index, pair in enumerate(pairs)]
    predicted = [Document(str(index), "", *pair[1]) for index, pair in enumerate(pairs)]
    corpus = GoldCorpus(gold)
    predictions = corpus.align_predictions(reversed(predicted))
    assert match_entities(gold, predicted) == corpus.match_entities(predictions)
    assert match_sentences(gold, predicted) == corpus.match_sentences(predictions)
