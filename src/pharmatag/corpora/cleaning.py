"""Removal of the parts of a user's corpus that are not ground truth."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from pharmatag.document import Document

logger = logging.getLogger(__name__)


def clean_documents(documents: Sequence[Document], split: str) -> list[Document]:
    """Return `documents` without predicted sentence labels and annotators' extra copies."""
    if count := sum(s.score is not None for document in documents for s in document.sentences):
        logger.info("%s: ignoring %d sentence labels with a score, as predictions", split, count)
    documents = [
        replace(d, sentences=[s for s in d.sentences if s.score is None]) for d in documents
    ]
    return _remove_copies(documents, split)


def _remove_copies(documents: Sequence[Document], split: str) -> list[Document]:
    """Remove the copies that annotation tools export for each member of a project.

    Of the copies with one id and text, the one with the most annotations is kept. An unannotated
    copy of an annotated text is removed under any id, because it would teach false negatives.
    """
    annotated_texts = {document.text for document in documents if _count_annotations(document)}
    copies: dict[tuple[str, str], list[Document]] = {}
    for document in documents:
        if _count_annotations(document) or document.text not in annotated_texts:
            copies.setdefault((document.id, document.text), []).append(document)
    if len(copies) < len(documents):
        logger.warning(
            "%s: %d documents repeat another's text with no or other labels, or under its id; "
            "keeping the %d most annotated copies",
            split,
            len(documents) - len(copies),
            len(copies),
        )
    return [max(group, key=_count_annotations) for group in copies.values()]


def _count_annotations(document: Document) -> int:
    return len(document.entities) + sum(s.positive is not None for s in document.sentences)
