"""Scores over BIO tags, computed by seqeval in strict IOB2 mode.

BIO tags cannot represent overlapping spans, discontinuous spans or boundaries inside a token, so
these scores differ from the offset-based scores on a corpus that has such spans.
"""

from collections.abc import Sequence, Set

import numpy as np
from numpy.typing import NDArray
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

from pharmatag.document import Document, Entity
from pharmatag.metrics.matching import MatchResult, Mention
from pharmatag.text.bio import encode_tags, get_tag_names
from pharmatag.text.tokens import Tokens


def score_tags(result: MatchResult, tokens: Tokens) -> dict[str | None, tuple[float, ...]]:
    """Return (precision, recall, F1) by label, preceded by the micro average under the key None."""
    labels = list(result.group_by_label())
    tag_ids = np.stack(
        [_encode_mentions(mentions, tokens, labels) for mentions in (result.gold, result.predicted)]
    )
    if not (is_tagged := tag_ids.any(axis=0)).any():
        return {None: (0.0, 0.0, 0.0)}
    # seqeval takes quadratic time in the sequence length, so split where both tags are O.
    ranges = np.flatnonzero(np.diff(is_tagged, prepend=False, append=False)).reshape(-1, 2).tolist()
    # Indices replace the labels, which seqeval would strip or confuse with its summary keys.
    label_by_key = {str(index): label for index, label in enumerate(labels)}
    gold, predicted = (
        [tags[start:end] for start, end in ranges]
        for tags in np.array(get_tag_names(list(label_by_key)), object)[tag_ids].tolist()
    )
    report = classification_report(
        gold, predicted, mode="strict", scheme=IOB2, output_dict=True, zero_division=0
    )
    return {
        label: tuple(float(report[key][name]) for name in ("precision", "recall", "f1-score"))
        for key, label in [("micro avg", None), *label_by_key.items()]
        if key in report
    }


def _encode_mentions(
    mentions: Set[Mention], tokens: Tokens, labels: Sequence[str]
) -> NDArray[np.integer]:
    documents = [Document("", "") for _ in tokens.text_offsets[1:]]
    for document_index, spans, label in sorted(mentions):
        entity = Entity(spans[0][0], spans[-1][1], label, fragments=spans if len(spans) > 1 else ())
        documents[document_index].entities.append(entity)
    return encode_tags(documents, tokens, labels)
