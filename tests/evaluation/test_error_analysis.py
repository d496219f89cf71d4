from hypothesis import given
from mention_factories import TEXT_LENGTH, make_entity, mention_sets

from pharmatag import Document
from pharmatag.evaluation.error_analysis import classify_errors
from pharmatag.evaluation.gold import GoldCorpus


def make_documents(mentions):
    documents = [Document(str(index), "x" * TEXT_LENGTH) for index in (0, 1)]
    for index, spans, label in mentions:
        documents[index].entities.append(make_entity(*spans, label=label))
    return documents


@given(mention_sets, mention_sets)
def test_classify_errors_lists_each_unmatched_mention_once(gold_mentions, predicted_mentions):
    gold = GoldCorpus(make_documents(gold_mentions))
    predictions = gold.align_predictions(make_documents(predicted_mentions))
    listed_mentions = [
        mention
        for errors in classify_errors(gold, predictions, ()).values()
        for error in errors
        for mention in error.mentions
    ]
    assert sorted(listed_mentions) == sorted(gold_mentions ^ predicted_mentions)
