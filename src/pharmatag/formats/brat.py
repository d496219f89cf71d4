"""Reader for brat standoff, which stores the text in X.txt and the annotations in X.ann."""

import re
from itertools import pairwise

from pharmatag.document import Concept, Document, Entity, Relation, Span
from pharmatag.errors import InputIssue, IssueHandler
from pharmatag.formats.decoding import BOM
from pharmatag.formats.offsets import validate_annotations
from pharmatag.formats.records import (
    ReaderOptions,
    clear_unused_ids,
    make_entity,
    parse_attribute_value,
)

LINE_CONTENT = re.compile(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
# This matches a relation line, an equivalence line, or an event line that has an argument.
RELATION_LINE = re.compile(r"^(R\w*|\*|E\w*[ \t]+\S+)[ \t]+\S", re.MULTILINE)
COMMENT_ATTRIBUTE = "AnnotatorNotes"
UNKNOWN_SYSTEM = "unknown"  # brat requires a database name before each code.

_ENTITY_LINE = re.compile(
    r"(T\S*)\s+([^\t]+?)[ \t]+(-?\d+[ \t]+-?\d+(?:; ?\d+ \d+)*)(?:[\t ](.*))?"
)


class _DuplicateAttributeError(ValueError):
    """An entity has two values for one attribute."""


def parse_document(
    document: Document, standoff_text: str, file_name: str, options: ReaderOptions
) -> None:
    """Add the annotations in `standoff_text`, the content of `file_name`, to `document`.

    An event is represented by its trigger entity, and each argument by a relation from the trigger.
    """
    dependent_lines, on_problem = [], options.on_problem
    for line_number, line in enumerate(re.split(r"\r\n?|\n", standoff_text.removeprefix(BOM)), 1):
        line, origin = line.lstrip(), f"{file_name}:{line_number}"
        if match := _ENTITY_LINE.fullmatch(line):
            try:
                spans = (span.split() for span in match[3].split(";"))
                mention_text = match[4] if match[4] and not match[4].isspace() else ""
                document.entities.append(make_entity(spans, match[2], mention_text, origin))
                document.entities[-1].id = match[1].encode().decode()
            except ValueError:
                reason = f"entity {match[1]!a} is dropped: its offsets or its encoding are invalid"
                on_problem(InputIssue("annotation", origin, reason))
        elif line:
            dependent_lines.append((origin, line.rstrip()))

    targets = _resolve_targets(document.entities, dependent_lines, on_problem)
    for origin, line in dependent_lines:
        try:
            _apply_line(document, line, targets)
        except KeyError:
            reason = f"the {line[0]} line is dropped: its target id is not defined in this file"
            on_problem(InputIssue("annotation", origin, reason))
        except _DuplicateAttributeError as error:
            on_problem(InputIssue("annotation", origin, f"the {line[0]} line is dropped: {error}"))
        except IndexError, ValueError:
            reason = "the line is dropped: expected a brat T, R, E, A, M, N, * or # annotation"
            on_problem(InputIssue("annotation", origin, reason))
    validate_annotations(document, file_name, options)
    clear_unused_ids(document)
    for entity in document.entities:
        if entity.fragments and not entity.has_text_mismatch(document.text):
            fragments = join_line_fragments(document.text, entity.fragments)
            entity.fragments = fragments if len(fragments) > 1 else ()
            entity.text = entity.extract_text(document.text)


def join_line_fragments(text: str, spans: tuple[Span, ...]) -> tuple[Span, ...]:
    """Merge consecutive `spans` that are separated only by whitespace with a line break."""
    merged_spans = [spans[0]]
    for start, end in spans[1:]:
        gap = text[merged_spans[-1][1] : start]
        if gap.isspace() and not LINE_CONTENT.fullmatch(gap):
            start = merged_spans.pop()[0]
        merged_spans.append((start, end))
    return tuple(merged_spans)


def _resolve_targets(
    entities: list[Entity], lines: list[tuple[str, str]], on_problem: IssueHandler
) -> dict[str, Entity]:
    """Map each entity id to its entity, and each event id to its trigger entity."""
    targets = {entity.id: entity for entity in entities}
    trigger_ids = set()
    for origin, line in lines:
        if (match := re.match(r"(E\w*)\s+\S+:(\S+)", line)) and match[2] in targets:
            targets[match[1]] = targets[match[2]]
            if match[2] in trigger_ids:
                reason = f"event {match[1]} is merged with another event that has the same trigger"
                on_problem(InputIssue("annotation", origin, reason))
            trigger_ids.add(match[2])
    return targets


def _apply_line(document: Document, line: str, targets: dict[str, Entity]) -> None:
    """Add the annotation in `line` to `document`. Raise LookupError or ValueError if invalid."""
    line.encode()  # This raises for undecodable bytes.
    id, label, *arguments = line.split()
    relations = []
    match id[0]:
        case "A" | "M" | "#":
            _, _, target_id, *text = line.split(maxsplit=3)
            value = (
                "".join(text) if id[0] == "#" else parse_attribute_value("".join(text) or "true")
            )
            if targets[target_id].attributes.setdefault(label, value) != value:
                raise _DuplicateAttributeError(f"attribute {label!r} already has another value")
        case "N":
            _, _, target_id, reference, *name = line.split(maxsplit=4)
            system, code = reference.split(":", 1)
            system = "" if system == UNKNOWN_SYSTEM else system
            targets[target_id].concepts += (Concept(system, code, "".join(name)),)
        case "R":
            arguments.sort(key=lambda argument: argument.startswith("Arg2:"))
            head, tail = (targets[argument.rpartition(":")[2]] for argument in arguments[:2])
            relations = [Relation(label, head.id, tail.id)]
        case "*":
            member_ids = [targets[argument].id for argument in arguments]
            relations = [Relation(label, head, tail) for head, tail in pairwise(member_ids)]
        case "E":
            trigger_id = targets[id].id
            # brat numbers repeated roles: Theme, Theme2.
            relations = [
                Relation(re.sub(r"(?<=\D)\d+$", "", role), trigger_id, targets[target_id].id)
                for role, target_id in (argument.rsplit(":", 1) for argument in arguments)
            ]
        case _:
            raise ValueError(f"unknown annotation type {id[0]!r}")
    if relations:
        document.relations = document.relations or []
        document.relations += relations
