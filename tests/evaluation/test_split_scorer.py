import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.scheme import IOB2

from pharmatag import Document, Entity, Sentence
from pharmatag.evaluation.split_scorer import SplitScorer

TEXT = "Skin rash from warfarin. Took aspirin for fever. Well."
SENTENCE_SPANS = [(0, 24), (25, 48), (49, 54)]


def make_document(mentions, sentence_labels=()):
    entities = [
        Entity(TEXT.index(text), TEXT.index(text) + len(text), label) for text, label in mentions
    ]
    sentences = [
        Sentence(*span, label) for span, label in zip(SENTENCE_SPANS, sentence_labels, strict=False)
    ]
    return Document("a", TEXT, entities, sentences)


def score_documents(gold, predicted, *, has_entities=True, has_sentences=True, **options):
    scorer = SplitScorer(gold, **{"train": [], "ignore": [], "also_ignoring": {}} | options)
    return scorer.score_predictions(
        predicted, has_entities=has_entities, has_sentences=has_sentences
    )


def test_scorer_computes_every_measure():
    drugs = [("warfarin", "Drug"), ("aspirin", "Drug")]
    gold = make_document([("Skin rash", "ADE"), *drugs, ("Well", "UNCLEAR")], [True, False, False])
    predicted = make_document([("rash", "ADE"), ("fever", "ADE"), *drugs], [True, True, False])
    scores = score_documents(
        [gold],
        [predicted],
        train=[make_document(drugs[:1])],
        ignore=["UNCLEAR"],
        also_ignoring={"all-types": []},
    ).scores
    expected = {
        ("entity", "all"): (2 / 4, 2 / 3, 4 / 7),
        ("entity", "ADE"): (0, 0, 0),
        ("entity", "Drug"): (1, 1, 1),
        ("entity-all-types", "all"): (2 / 4, 2 / 4, 2 / 4),
        ("entity-all-types", "UNCLEAR"): (0, 0, 0),
        ("overlap", "ADE"): (1 / 2, 1, 2 / 3),
        ("word", "ADE"): (1 / 2, 1 / 2, 1 / 2),
        ("unseen", "all"): (1 / 3, 1 / 2, 2 / 5),
        ("entity-in-positive", "all"): (1 / 2, 1 / 2, 1 / 2),
        ("seqeval", "all"): (2 / 4, 2 / 3, 4 / 7),
        ("sentence", "all"): (1 / 2, 1, 2 / 3),
        ("sentence-always-yes", "all"): (1 / 3, 1, 1 / 2),
        ("sentence-matthews-rescaled", "all"): (0.75, 0.75, 0.75),
    }
    for key, values in expected.items():
        assert scores[key] == pytest.approx(values), key
    assert ("entity", "UNCLEAR") not in scores


def test_scorer_skips_tasks_without_head():
    gold = [make_document([("rash", "ADE")], [True, False, False])]
    sentence_keys = score_documents(gold, gold, has_entities=False).scores
    entity_keys = score_documents(gold, gold, has_sentences=False).scores
    assert {measure.startswith("sentence") for measure, _ in sentence_keys} == {True}
    assert {measure.startswith("sentence") for measure, _ in entity_keys} == {False}


def test_scorer_gives_zero_for_empty_predictions():
    gold = [make_document([("rash", "ADE")], [True, False, False])]
    result = score_documents(gold, [make_document([])])
    for measure in ("entity", "seqeval", "sentence"):
        assert result.scores[measure, "all"] == (0, 0, 0)
    assert result.outcomes == {"entity": [], "sentence": []}


def test_scorer_rejects_subtoken_span_by_offset_but_not_by_tag():
    gold, predicted = make_document([("farin", "Drug")]), make_document([("warfarin", "Drug")])
    scores = score_documents([gold], [predicted]).scores
    assert (scores["entity", "all"], scores["seqeval", "all"]) == ((0, 0, 0), (1, 1, 1))


@pytest.mark.parametrize("label", ["NO-NORMALIZABLES", "-NORMALIZABLES", "micro avg", "all"])
def test_scorer_distinguishes_similar_and_reserved_labels(label):
    gold, predicted = make_document([("rash", label)]), make_document([("rash", "NORMALIZABLES")])
    scores = score_documents([gold], [predicted]).scores
    assert set(scores.values()) == {(0, 0, 0)}
    measures = [measure for measure, _ in scores]
    assert measures.count("seqeval") == measures.count("entity") == 3


def test_scorer_sums_counts_by_article_and_excludes_ignored_labels_from_outcomes():
    text, rash = "Rash and fever.", Entity(0, 4, "ADE")
    gold = [
        Document(name, text, [rash], [Sentence(0, 15, name == "a1")], {"article": name[0]})
        for name in ("a1", "b1", "a2")
    ]
    entities = [Entity(0, 4, "ADE", score=0.95), Entity(5, 14, "ADE", score=0.55)]
    sentences = [Sentence(0, 4, False, 0.25), Sentence(5, 15, True, 0.75)]
    predicted = [
        Document("a1", text, [*entities, Entity(5, 8, "UNCLEAR", score=0.15)], sentences),
        Document("a2", text, entities[:1], sentences[:1]),
    ]
    result = score_documents(gold, predicted, ignore=["UNCLEAR"])
    assert {key: table.tolist() for key, table in result.counts.items()} == {
        ("entity", "all"): [[2, 3, 2], [0, 0, 1]],
        ("entity", "ADE"): [[2, 3, 2], [0, 0, 1]],
        ("word", "all"): [[2, 4, 2], [0, 0, 1]],
        ("word", "ADE"): [[2, 4, 2], [0, 0, 1]],
        ("sentence", "all"): [[1, 1, 1], [0, 0, 0]],
    }
    assert result.outcomes == {
        "entity": [(0.95, True), (0.55, False), (0.95, True)],
        "sentence": [(0.75, True), (0.25, False)],
    }


# Each segment is a label ("" outside entities) and a token count.
segment_lists = st.lists(st.tuples(st.sampled_from(["", "A", "B"]), st.integers(1, 3)), max_size=8)


def make_tagged_documents(segments_by_document):
    """Return the documents and their BIO tag sequences."""
    documents, sequences = [], []
    for index, segments in enumerate(segments_by_document):
        tags, entities = [], []
        for label, length in segments:
            if label:
                entities.append(Entity(2 * len(tags), 2 * (len(tags) + length) - 1, label))
            tags += [f"B-{label}", *[f"I-{label}"] * (length - 1)] if label else ["O"] * length
        documents.append(Document(str(index), "w " * 24, entities))
        sequences.append(tags + ["O"] * (24 - len(tags)))
    return documents, sequences


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.lists(st.tuples(segment_lists, segment_lists), min_size=1, max_size=3))
def test_scorer_matches_strict_seqeval_on_token_aligned_spans(pairs):
    (gold, gold_tags), (predicted, tags) = map(make_tagged_documents, zip(*pairs, strict=True))
    expected = [
        compute_metric(gold_tags, tags, mode="strict", scheme=IOB2, zero_division=0)
        for compute_metric in (precision_score, recall_score, f1_score)
    ]
    scores = score_documents(gold, predicted).scores
    assert scores["entity", "all"] == pytest.approx(expected)
    assert scores["seqeval", "all"] == pytest.approx(expected)
