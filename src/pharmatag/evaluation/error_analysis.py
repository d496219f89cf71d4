"""Classification of prediction errors, and an HTML page that shows them in context."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pharmatag.evaluation.gold import AlignedPredictions, GoldCorpus
from pharmatag.metrics.matching import Mention, iter_overlapping_pairs
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.html_templates import load_template

MAX_ERRORS_PER_CATEGORY = 500  # limits the size of the page
_CONTEXT_LENGTH = 60  # characters on each side of a mention
_MAX_SEGMENT_LENGTH = 600  # characters
_FREQUENT_ERROR_COUNT = 10
# The key is (spans differ, labels differ), for a gold and a predicted mention that overlap.
_PAIR_CATEGORIES = {
    (False, True): "Label error",
    (True, False): "Boundary error",
    (True, True): "Label and boundary error",
}


class PredictionError(NamedTuple):
    gold: Mention | None
    predicted: Mention | None

    @property
    def mentions(self) -> list[Mention]:
        return [mention for mention in self if mention]


def classify_errors(
    gold: GoldCorpus, predictions: AlignedPredictions, ignored_labels: Collection[str]
) -> dict[str, list[PredictionError]]:
    """Return the errors by category. Each unmatched mention is in exactly one error."""
    exact = gold.match_entities(predictions, ignored_labels)
    unmatched_gold = set(exact.gold - exact.correct)
    unmatched_predicted = set(exact.predicted - exact.correct)
    pair_errors: dict[str, list[PredictionError]] = {name: [] for name in _PAIR_CATEGORIES.values()}
    # Sorting pairs mentions with equal spans first, and then mentions with equal labels.
    for mismatch, gold_mention, predicted_mention in sorted(
        ((left.spans != right.spans, left.label != right.label), left, right)
        for left, right in iter_overlapping_pairs(unmatched_gold, unmatched_predicted)
    ):
        if gold_mention in unmatched_gold and predicted_mention in unmatched_predicted:
            unmatched_gold.remove(gold_mention)
            unmatched_predicted.remove(predicted_mention)
            error = PredictionError(gold_mention, predicted_mention)
            pair_errors[_PAIR_CATEGORIES[mismatch]].append(error)
    errors_by_category = {
        "False negative": [PredictionError(mention, None) for mention in unmatched_gold],
        "False positive": [PredictionError(None, mention) for mention in unmatched_predicted],
        **pair_errors,
    }
    if predictions.has_sentence_labels:
        sentences = gold.match_sentences(predictions)
        errors_by_category |= {
            "False negative sentence": [
                PredictionError(mention, None) for mention in sentences.gold - sentences.correct
            ],
            "False positive sentence": [
                PredictionError(None, mention) for mention in sentences.predicted - sentences.gold
            ],
        }
    return {category: errors for category, errors in errors_by_category.items() if errors}


def write_error_page(
    path: Path,
    gold: GoldCorpus,
    errors_by_category: dict[str, list[PredictionError]],
    *,
    score_table: str,
    warnings: Sequence[str],
) -> None:
    page = load_template("pharmatag.evaluation", "error_analysis.html").render(
        score_table=score_table,
        warnings=warnings,
        document_ids=list(gold.index_by_id),
        errors_by_category=errors_by_category,
        select_errors=partial(
            heapq.nsmallest, MAX_ERRORS_PER_CATEGORY, key=lambda error: error.mentions
        ),
        count_frequent_errors=partial(_count_frequent_errors, gold),
        split_context=partial(_split_context, gold),
    )
    with write_atomically(path) as temporary_path:
        # Text read from JSON can contain a lone surrogate, which UTF-8 cannot encode.
        temporary_path.write_bytes(page.encode(errors="replace"))


def _count_frequent_errors(
    gold: GoldCorpus, errors: list[PredictionError]
) -> list[tuple[str, int]]:
    counts = Counter(_truncate_text(gold.get_mention_text(error.mentions[0])) for error in errors)
    repeated_texts = [(text, count) for text, count in counts.items() if text and count > 1]
    return heapq.nsmallest(
        _FREQUENT_ERROR_COUNT, repeated_texts, key=lambda item: (-item[1], item[0])
    )


def _split_context(gold: GoldCorpus, mention: Mention) -> list[str]:
    """Split the text around `mention` into segments. Those at odd indices are its fragments."""
    text = gold.texts[mention.document]
    offsets = [offset for span in mention.spans for offset in span]
    offsets = [max(offsets[0] - _CONTEXT_LENGTH, 0), *offsets, offsets[-1] + _CONTEXT_LENGTH]
    segments = [_truncate_text(text[start:end]) for start, end in pairwise(offsets)]
    segments[0] = ("…" if offsets[0] > 0 else "") + segments[0]
    segments[-1] += "…" if offsets[-1] < len(text) else ""
    return segments


def _truncate_text(text: str) -> str:
    half_length = _MAX_SEGMENT_LENGTH // 2
    if len(text) <= _MAX_SEGMENT_LENGTH:
        return text
    return f"{text[:half_length]} … {text[-half_length:]}"
