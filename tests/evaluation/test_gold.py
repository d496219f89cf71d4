import pytest
from mention_factories import make_entity

from pharmatag import Document, Entity, PharmatagError, Sentence
from pharmatag.evaluation.gold import GoldCorpus, collect_training_mentions


def count_matches(text, gold_entities, predicted_entities):
    gold = GoldCorpus([Document("a", text, gold_entities)])
    predictions = gold.align_predictions([Document("a", "", predicted_entities)])
    return gold.match_entities(predictions).counts


def test_match_entities_joins_whitespace_separated_fragments():
    contiguous, fragmented = [make_entity((5, 17))], [make_entity((5, 10), (11, 17))]
    assert count_matches("Toma ácido\nfólico.", contiguous, fragmented) == (1, 1, 1)
    assert count_matches("Toma ácido\nfólico.", fragmented, contiguous) == (1, 1, 1)


def test_match_entities_requires_equal_fragments_for_discontinuous_span():
    text, gold = "vitaminas A y D", [make_entity((0, 9), (14, 15))]
    assert count_matches(text, gold, gold) == (1, 1, 1)
    assert count_matches(text, gold, [make_entity((0, 15))]) == (0, 1, 1)
    assert count_matches(text, gold, [make_entity((0, 9)), make_entity((14, 15))]) == (0, 2, 1)


def test_match_entities_counts_nested_spans_and_deduplicates():
    gold = [make_entity((0, 20)), make_entity((12, 20)), make_entity((12, 20))]
    assert count_matches("receptor de insulina", gold, [make_entity((0, 20))] * 2) == (1, 1, 2)


def test_match_entities_counts_truncated_predictions_as_false_negatives():
    gold = [make_entity((10, 11)), make_entity((1200, 1201))]
    assert count_matches("a " * 700, gold, gold[:1]).recall == 0.5


@pytest.mark.parametrize(
    ("sentences", "expected_counts"),
    [
        ([Sentence(0, 19, True)], (2, 3, 2)),
        ([Sentence(0, 2, True), Sentence(2, 4, True), Sentence(5, 9, False)], (1, 1, 2)),
        ([Sentence(4, 9, True)], (0, 1, 2)),  # overlaps the first sentence only in whitespace
        ([Sentence(10, 14, True)], (0, 0, 2)),  # overlaps only the unlabelled sentence
    ],
)
def test_match_sentences_uses_overlap_with_labelled_sentences(sentences, expected_counts):
    labels = {(0, 5): True, (5, 10): False, (10, 15): None, (15, 19): True}
    gold_sentences = [Sentence(*span, label) for span, label in labels.items()]
    gold = GoldCorpus([Document("a", "Aaa. Bbb. Ccc. Ddd.", [], gold_sentences)])
    predictions = gold.align_predictions([Document("a", "", [], sentences)])
    assert gold.match_sentences(predictions).counts == expected_counts


def test_filter_unseen_ignores_case_unicode_form_and_label():
    train = [Document("t", "A\u0301CIDO  X", [Entity(0, 9, "Other")])]
    document = Document("a", "ácido x, litio", [make_entity((0, 7)), make_entity((9, 14))])
    gold = GoldCorpus([document])
    result = gold.match_entities(gold.align_predictions([document]))
    unseen = gold.filter_unseen(result, collect_training_mentions(train))
    assert [gold.get_mention_text(mention) for mention in unseen.gold] == ["litio"]


def test_align_predictions_accepts_only_offset_preserving_text_differences():
    gold = GoldCorpus([Document("a", "Alta.\nToma litio.\n")])
    assert gold.align_predictions([Document("a", "Alta. Toma litio.")]).document_indices == {0}
    with pytest.raises(PharmatagError, match="line endings"):
        gold.align_predictions([Document("a", "Alta.\r\nToma litio.\r\n")])
