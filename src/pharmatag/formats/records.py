"""Types and value parsers shared by the readers and writers.

A reader is a function of an `InputFile` and `ReaderOptions` that yields a `ReadResult` per record.
`reading.read` then assigns missing document ids and validates the annotations.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pharmatag.document import AttributeValue, Concept, Document, Entity
from pharmatag.errors import InputIssue, IssueHandler
from pharmatag.formats.decoding import MAX_DOCUMENT_CHARACTERS, FileDecoder

LENGTH_ERROR = f"the document exceeds the limit of {MAX_DOCUMENT_CHARACTERS:,} characters"
# The `meta` key for relations between concept codes, which apply to a document and not to mentions.
CONCEPT_RELATIONS_KEY = "concept_relations"
# The exceptions that indexing or converting a parsed value of an unexpected type can raise.
MALFORMED_VALUE_ERRORS = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


class InvalidRecordError(Exception):
    """An error that rejects one record and does not stop the reader."""


class UnannotatedTaskError(InvalidRecordError):
    """An error for a task without gold annotations, which is omitted with a counted warning."""


ReadResult = tuple[str, Document | InvalidRecordError]  # The first item is the file and line.


class LossCounter:
    """A counter of dropped items that reports one warning per description."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first_origins: dict[str, str] = {}

    def add_loss(self, origin: str, description: str, count: int = 1) -> None:
        if count:
            self._counts[description] += count
            self._first_origins.setdefault(description, origin)

    def report_losses(self, on_problem: IssueHandler) -> None:
        for description, origin in self._first_origins.items():
            reason = f"{description} (count: {self._counts[description]:,})"
            on_problem(InputIssue("annotation", origin, reason))


@dataclass(frozen=True, slots=True)
class ReaderOptions:
    """The arguments of `reading.read`, and the state that its readers share.

    `losses` go to `on_problem`. `notices` describe how the input was interpreted, and are logged.
    A reader adds a record's origin to `annotated_origins` if the record has annotations that it
    can skip, so that the text is not converted from markup.
    """

    on_problem: IssueHandler
    annotations: bool = True
    text_field: str | None = None
    id_field: str | None = None
    losses: LossCounter = field(default_factory=LossCounter)
    notices: LossCounter = field(default_factory=LossCounter)
    decoder: FileDecoder = field(default_factory=FileDecoder)
    annotated_origins: set[str] = field(default_factory=set)

    def report_warning(self, origin: str, reason: str) -> None:
        self.on_problem(InputIssue("annotation", origin, reason))


def make_entity(
    spans: Iterable[Any], label: Any, mention_text: Any, origin: str, score: Any = None
) -> Entity:
    """Return an entity from parsed values. Raise ValueError or TypeError if one is invalid."""
    fragments = tuple(sorted((parse_int(start), parse_int(end)) for start, end in spans))
    if not fragments:
        raise ValueError("spans must contain at least one (start, end) pair")
    label, mention_text = parse_identifier(label), mention_text or ""
    str.encode(mention_text)  # This raises for a non-string and for undecodable bytes.
    start, end = fragments[0][0], max(end for _, end in fragments)
    fragments = fragments if len(fragments) > 1 else ()
    return Entity(start, end, label, mention_text, parse_float(score), fragments, origin)


def parse_identifier(value: object) -> str:
    """Return a label, id or code as a string. Raise ValueError if `value` is not a valid one."""
    if type(value) not in (str, int) or not (identifier := str(value).strip()).encode():
        raise ValueError(f"expected a non-blank string or an integer, got a {type(value).__name__}")
    return identifier


def parse_int(value: Any) -> int:
    """Parse 12, "12" or 12.0. pandas converts an integer column with nulls to floats."""
    if type(value) is int:
        return value
    if isinstance(value, bool) or not float(value).is_integer():
        raise ValueError(f"expected an integer, got a non-integral {type(value).__name__}")
    return int(float(value))


def parse_float(value: Any) -> float | None:
    """Parse a number with a decimal point or comma. Return None if it is blank or not finite."""
    if isinstance(value, str):
        value = value.strip().replace(",", ".") or None
    return None if value is None or not math.isfinite(float(value)) else float(value)


def parse_attribute_value(text: str) -> AttributeValue:
    """Convert "true" and "false" to booleans, for formats whose values are all strings."""
    return {"true": True, "false": False}.get(text, text)


def format_attribute_value(value: object) -> str:
    """Return `value` as a string, with booleans in lower case."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_concept_codes(text: str, default_system: str = "") -> tuple[Concept, ...]:
    """Parse a list such as "MESH:D007674|D008107". NCBI uses "-1" and "-" for a missing code."""
    items = (item.strip() for item in re.split(r"[|+;,]", text))
    parts = (item.split(":", 1) for item in items if item not in ("", "-", "-1"))
    return tuple(Concept(part[0] if len(part) > 1 else default_system, part[-1]) for part in parts)


def get_export_ids(document: Document, id_pattern: str) -> list[str]:
    """Return the entity ids if they are unique and match `id_pattern`, and T1, T2... otherwise."""
    ids = [entity.id for entity in document.entities]
    if all(re.fullmatch(id_pattern, id) for id in ids) and len(set(ids)) == len(ids):
        return ids
    return [f"T{index + 1}" for index in range(len(ids))]


def clear_unused_ids(document: Document) -> None:
    """Clear the entity ids if `document` has no relation annotations, in formats that need ids."""
    if document.relations is None:
        for entity in document.entities:
            entity.id = ""
