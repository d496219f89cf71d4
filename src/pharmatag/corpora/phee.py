"""PHEE (Sun et al. 2022): one document per sentence, with event arguments as MADE's entity labels.

Each drug of an adverse event has an `adverse_event` relation to each effect. An effect has the
boolean attributes `negated` and `speculated` of its event.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import orjson

from pharmatag.corpora.reader_utils import (
    SPLITS,
    Splits,
    iter_nonblank_lines,
    make_sentence_document,
)
from pharmatag.document import Document, Entity
from pharmatag.errors import InputIssue, IssueHandler, make_annotation_warning
from pharmatag.formats.records import MALFORMED_VALUE_ERRORS, make_entity

_TREATMENT_LABELS = {
    "Drug": "Drug",
    "Disorder": "Indication",
    "Dosage": "Dose",
    "Route": "Route",
    "Freq": "Frequency",
    "Duration": "Duration",
}

JsonObject = dict[str, Any]


def read_splits(source: Path, on_problem: IssueHandler) -> Splits:
    """Read the JSON Lines files train.json, dev.json and test.json from the directory `source`."""
    return {name: list(_read_split(source / f"{name}.json", on_problem)) for name in SPLITS}


def _read_split(path: Path, on_problem: IssueHandler) -> Iterator[Document]:
    for origin, line in iter_nonblank_lines(path):
        try:
            document = _parse_record(orjson.loads(line), origin)
        except MALFORMED_VALUE_ERRORS:
            on_problem(
                InputIssue("record", origin, "the line is not a record in PHEE's JSON format")
            )
            continue
        aligned_entities = []
        for entity in document.entities:
            if entity.matches_text(document.text):
                aligned_entities.append(entity)
            else:
                reason = "is dropped with its relations: it does not match its mention text"
                on_problem(make_annotation_warning(entity, reason))
        document.set_entities(aligned_entities)
        yield document


def _parse_record(record: JsonObject, origin: str) -> Document:
    if not isinstance(record["context"], str):
        raise TypeError("context must be a string")
    events = [event for annotation in record["annotations"] for event in annotation["events"]]
    entities: list[Entity] = []
    pairs: list[tuple[Entity, Entity]] = []
    # An effect of several events takes the attributes of the first, so affirmed events sort first.
    for event in sorted(events, key=lambda event: tuple(_get_attributes(event).values())):
        arguments = [
            _make_entity(fragment_texts, starts, label, origin)
            for label, argument in _iter_arguments(event)
            if argument
            for fragment_texts, starts in zip(argument["text"], argument["start"], strict=True)
        ]
        effects = [entity for entity in arguments if entity.label == "ADE"]
        for effect in effects:
            effect.attributes.update(_get_attributes(event))
        pairs += product((entity for entity in arguments if entity.label == "Drug"), effects)
        entities += arguments
    positive = any(_is_adverse(event) and not _get_attributes(event)["negated"] for event in events)
    return make_sentence_document(
        record["id"], record["context"], entities, pairs, positive=positive
    )


def _is_adverse(event: JsonObject) -> bool:
    return event["event_type"] == "Adverse_event"


def _get_attributes(event: JsonObject) -> dict[str, bool]:
    return {key.lower(): bool(event.get(key, {}).get("value")) for key in ("Negated", "Speculated")}


def _iter_arguments(event: JsonObject) -> Iterator[tuple[str, JsonObject | None]]:
    if _is_adverse(event):
        yield "ADE", event.get("Effect")
    yield "Severity", event.get("Severity")
    treatment = event.get("Treatment", {})
    for role, label in _TREATMENT_LABELS.items():
        yield label, treatment.get(role)
    for combination in treatment.get("Combination", ()):
        yield "Drug", combination.get("Drug")


def _make_entity(fragment_texts: list[str], starts: list[int], label: str, origin: str) -> Entity:
    fragments = sorted(zip(map(int, starts), fragment_texts, strict=True))  # Some are unordered.
    spans = ((start, start + len(text)) for start, text in fragments)
    return make_entity(spans, label, " ".join(text for _, text in fragments), origin)
