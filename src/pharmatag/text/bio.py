"""Conversion between character spans and BIO tags.

Tag 0 is O. Label i has the tags 2i + 1 (B) and 2i + 2 (I).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pharmatag.document import Document, Entity
from pharmatag.errors import IssueHandler, ignore_issue, make_annotation_warning
from pharmatag.kernels.ragged import Float64Array, Indices
from pharmatag.text.tokens import Tokens


class TokenSpans(NamedTuple):
    """Entity i has the tokens `starts[i]:ends[i]` and the label index `labels[i]`."""

    starts: Indices
    ends: Indices
    labels: Indices


def get_tag_names(labels: Sequence[str]) -> list[str]:
    """Return the name of each tag, in index order."""
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def get_label_tags(label_index: int) -> slice:
    """Return the slice of the tag axis that contains the B and I tags of `label_index`."""
    return slice(2 * label_index + 1, 2 * label_index + 3)


def is_inside_tag(tags: Indices) -> NDArray[np.bool_]:
    """Return whether each element of `tags` is an I tag."""
    return (tags > 0) & (tags % 2 == 0)


def build_transition_mask(label_count: int) -> Float64Array:
    """Return (tags + 1, tags + 1): 0 if the column's tag may follow the row's, else -inf.

    The last row and column are the start and stop states, which have the constraints of O.
    """
    tags = np.append(np.arange(2 * label_count + 1), 0)
    labels = (tags + 1) // 2
    return np.where(~is_inside_tag(tags) | (labels[:, None] == labels), 0, -np.inf)


def encode_tags(
    documents: Sequence[Document],
    tokens: Tokens,
    labels: Sequence[str],
    on_problem: IssueHandler = ignore_issue,
) -> Indices:
    """Return one tag per token. Entities whose label is not in `labels` are skipped.

    Each lossy conversion is reported to `on_problem`. Of overlapping entities the longest is kept,
    then the earliest; fragments are tagged separately; a boundary inside a token is expanded.
    """
    label_indices = {label: index for index, label in enumerate(labels)}
    tags = np.zeros(len(tokens), np.int64)
    for index, document in enumerate(documents):
        rows = slice(*tokens.text_offsets[index : index + 2])
        entities = {(e.spans, e.label): e for e in document.entities if e.label in label_indices}
        for entity in sorted(entities.values(), key=_get_precedence):
            if entity.has_text_mismatch(document.text):
                reason = "is skipped: its text differs from the text at its offsets"
            else:
                begin_tag = get_label_tags(label_indices[entity.label]).start
                reason = _write_entity_tags(
                    entity, begin_tag, tokens.starts[rows], tokens.ends[rows], tags[rows]
                )
            if reason:
                on_problem(make_annotation_warning(entity, reason, f"document {index + 1}"))
    return tags


def decode_tags(tags: Indices) -> TokenSpans:
    """Return the entities of the valid BIO sequence `tags`."""
    starts = np.flatnonzero(tags % 2)
    boundaries = np.append(np.flatnonzero(~is_inside_tag(tags)), len(tags))
    return TokenSpans(starts, boundaries[boundaries.searchsorted(starts) + 1], tags[starts] // 2)


def _get_precedence(entity: Entity) -> tuple[int, int, str]:
    return sum(start - end for start, end in entity.spans), entity.start, entity.label


def _write_entity_tags(
    entity: Entity, begin_tag: int, token_starts: Indices, token_ends: Indices, tags: Indices
) -> str:
    """Write `entity` into `tags`. Return a description of the information lost, or ""."""
    ranges = [
        (int(token_ends.searchsorted(start, "right")), int(token_starts.searchsorted(end)))
        for start, end in entity.spans
    ]
    if any(start >= end for start, end in ranges):
        return "is skipped: it contains no token"
    if any(tags[start:end].any() for start, end in ranges):
        return "is skipped: it overlaps a longer or earlier entity"
    for start, end in ranges:
        tags[start:end] = begin_tag + 1
        tags[start] = begin_tag
    if entity.fragments:
        return "is discontinuous: its fragments are tagged separately"
    if (token_starts[ranges[0][0]], token_ends[ranges[0][1] - 1]) != (entity.start, entity.end):
        return "starts or ends inside a token: it is expanded to the token boundaries"
    return ""
