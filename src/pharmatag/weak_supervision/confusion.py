"""The confusion matrix of automatic annotation on the training split (NLNDE, Figure 3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pharmatag.document import Document, collect_labels
from pharmatag.text.bio import encode_tags, get_tag_names
from pharmatag.text.tokens import tokenize
from pharmatag.weak_supervision.matching import GazetteerMatcher


@dataclass(frozen=True, slots=True)
class ConfusionMatrix:
    """Token counts by pair of BIO tags. The field names are the keys of `confusion.json`."""

    tags: list[str]
    counts: list[list[int]]  # indexed by [gold tag][automatic tag]


def compute_confusion_matrix(
    documents: Sequence[Document], matcher: GazetteerMatcher
) -> ConfusionMatrix:
    """Compare the gold tags of `documents` with the tags that `matcher` assigns."""
    labels, tokens = collect_labels(documents), tokenize([document.text for document in documents])
    gold_tags = encode_tags(documents, tokens, labels)
    automatic_tags = encode_tags(list(matcher.annotate_documents(documents)), tokens, labels)
    tag_names = get_tag_names(labels)
    counts = np.bincount(gold_tags * len(tag_names) + automatic_tags, minlength=len(tag_names) ** 2)
    return ConfusionMatrix(tag_names, counts.reshape(len(tag_names), -1).tolist())
