"""User-facing errors and input issues. No message may contain document text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pharmatag.document import Entity

_PROSE = re.compile(r"[^\W\d_]{2}\S*\s.*[^\W\d_]{2}|[\r\n]", re.S)
_MAX_QUOTED_ID_LENGTH = 200


class PharmatagError(Exception):
    """An error that the user can correct. Commands print its message without a traceback."""


@dataclass(frozen=True, slots=True)
class InputIssue:
    """A non-fatal error in an input.

    A `record` issue represents exactly one rejected document. An `annotation` issue is a warning
    about annotations that were dropped, modified, or retained for scoring only.
    """

    kind: Literal["record", "annotation"]
    origin: str  # The file and line, such as "notes.csv:12" or "corpus.zip/a.ann:3".
    reason: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.reason}"


IssueHandler = Callable[[InputIssue], None]


def ignore_issue(issue: InputIssue) -> None:
    """Discard `issue`. This is the default handler for annotation warnings."""


def format_id(id: str) -> str:
    """Return a document id for a message, or a placeholder if `id` could be document text."""
    is_quotable = len(id) <= _MAX_QUOTED_ID_LENGTH and not _PROSE.search(id)
    return id if is_quotable else f"<id of {len(id):,} characters>"


def make_annotation_warning(entity: Entity, reason: str, origin: str = "") -> InputIssue:
    """Return a warning about `entity`. `origin` is used if `entity.origin` is empty."""
    message = f"{entity.label} at {entity.start}-{entity.end} {reason}"
    return InputIssue("annotation", entity.origin or origin, message)
