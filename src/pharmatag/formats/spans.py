"""Parsing of entities, relations and sentences from JSON values.

The key aliases cover the native format, doccano, spaCy and Hugging Face pipelines. The modules of
the other annotation tools convert their exports to these keys.
"""

from functools import lru_cache
from typing import Any

import orjson

from pharmatag.document import AttributeValue, Concept, Document, Entity, Relation, Sentence
from pharmatag.formats.field_names import find_field
from pharmatag.formats.records import (
    MALFORMED_VALUE_ERRORS,
    ReaderOptions,
    make_entity,
    parse_float,
    parse_identifier,
    parse_int,
)

DEFAULT_ENTITY_LABEL = "Entity"  # This is the label of an entity whose source gives none.

_ENTITY_FIELDS = ("entities", "spans", "label", "labels", "ents", "annotations", "ner")
_SPAN_KEY_ALIASES = (
    ("start", "start_offset", "start_char", "begin"),
    ("end", "end_offset", "end_char"),
    ("label", "labels", "entity_group", "type"),
    ("text",),
    ("score",),
)
# These keys are read separately, or are derived from the offsets and the text.
_NON_ATTRIBUTE_KEYS = ("fragments", "token_start", "token_end", "word")
_RELATION_KEY_ALIASES = (("label", "type"), ("head", "from_id"), ("tail", "to_id"), ("score",))
_SENTENCE_LABELS = {"true": True, "1": True, "false": False, "0": False, "none": None, "": None}
_REQUIRED_VALUES = {
    "span": "a start, an end and a label",
    "relation": "a label, a head and a tail",
    "sentence": "a start, an end, and a positive value that is true, false or null",
}


def find_annotation_list(field_name: str, value: object) -> list[Any] | None:
    """Return the annotations in a field, or None if the field contains other data.

    A field that must contain annotations but is malformed gives `[None]`, which is then reported.
    """
    if field_name == "sentences":
        return value if isinstance(value, list) else None
    if field_name not in (*_ENTITY_FIELDS, "relations"):
        return _find_label_studio_spans(value)
    try:
        value = decode_json_cell(value)
    except orjson.JSONDecodeError:
        return [None]
    if not isinstance(value, list):
        return [None] if value and field_name in ("entities", "spans") else None
    is_category_list = field_name.startswith("label") and all(type(item) is str for item in value)
    return None if is_category_list else value


def add_annotations(
    document: Document, field_name: str, items: list[Any], origin: str, options: ReaderOptions
) -> None:
    """Parse `items` into `document`, and report each malformed item."""
    kind = {"relations": "relation", "sentences": "sentence"}.get(field_name, "span")
    relations = document.relations or []
    for position, item in enumerate(items, 1):
        try:
            if kind == "span":
                document.entities += parse_span(item, origin, options)
            elif kind == "relation":
                relations.append(_parse_relation(item, origin, options))
            else:
                document.sentences.append(parse_sentence(item))
        except MALFORMED_VALUE_ERRORS:
            reason = f"{kind} {position} is dropped: it requires {_REQUIRED_VALUES[kind]}"
            options.report_warning(origin, reason)
    if kind == "relation":
        document.relations = relations


def parse_span(span: Any, origin: str, options: ReaderOptions) -> list[Entity]:
    """Return one entity per label of `span`, which is an object or `[start, end, label]`."""
    if isinstance(span, list):
        options.losses.add_loss(origin, "span items after the label are dropped", len(span[3:]))
        return [make_entity([span[:2]], span[2], "", origin)]
    span_keys, extra_keys = find_keys(tuple(span), _SPAN_KEY_ALIASES)
    start, end, label, mention_text, score = map(span.get, span_keys)
    fragments = span.get("fragments") or [(start, end)]
    labels = label if label and isinstance(label, list) else [label]
    entities = [make_entity(fragments, label, mention_text, origin, score) for label in labels]
    for key in extra_keys:
        if span[key] not in (None, ""):
            # Ids must be unique, so only the first entity of a multi-label span gets the id.
            for entity in entities[:1] if key == "id" else entities:
                set_entity_field(entity, key, span[key], options)
    return entities


def set_entity_field(entity: Entity, key: str, value: Any, options: ReaderOptions) -> None:
    """Set the field `key` of `entity`. A scalar `value` with an unknown key is an attribute."""
    try:
        orjson.dumps((key, value))  # This raises for undecodable bytes.
        if key == "id":
            entity.id = parse_identifier(value)
        elif key == "concepts":
            entity.concepts = tuple(map(_parse_concept, decode_json_cell(value)))
        elif key == "attribute_scores":
            scores = decode_json_cell(value).items()
            entity.attribute_scores = {name: float(score) for name, score in scores}
        else:
            attributes = decode_json_cell(value) if key == "attributes" else {key: value}
            for name, attribute_value in attributes.items():
                if isinstance(attribute_value, AttributeValue):
                    entity.attributes[name] = attribute_value
                elif attribute_value:
                    description = f"the non-scalar entity field {name!r} is dropped"
                    options.losses.add_loss(entity.origin, description)
    except MALFORMED_VALUE_ERRORS:
        options.losses.add_loss(entity.origin, f"the malformed entity field {key!r} is dropped")


def parse_sentence(item: dict[str, Any], key_prefix: str = "") -> Sentence:
    """Return the sentence in `item`. Raise one of MALFORMED_VALUE_ERRORS if it is invalid."""
    return Sentence(
        parse_int(item[f"{key_prefix}start"]),
        parse_int(item[f"{key_prefix}end"]),
        _SENTENCE_LABELS[str(item.get(f"{key_prefix}positive")).lower()],
        parse_float(item.get(f"{key_prefix}score")),
    )


def decode_json_cell(value: Any) -> Any:
    """Parse `value` if it is a string with a JSON array or object, as in a table cell."""
    return (
        orjson.loads(value) if isinstance(value, str) and value.startswith(("[", '{"')) else value
    )


@lru_cache(maxsize=256)
def find_keys(
    keys: tuple[str, ...], aliases: tuple[tuple[str, ...], ...] = _SPAN_KEY_ALIASES
) -> tuple[list[str | None], list[str]]:
    """Return the item of `keys` that matches each group of `aliases`, and the remaining keys."""
    matched_keys = [find_field(keys, group) for group in aliases]
    return matched_keys, [key for key in keys if key not in (*matched_keys, *_NON_ATTRIBUTE_KEYS)]


def _find_label_studio_spans(value: object) -> list[Any] | None:
    """Return the spans in `value`. JSON-MIN and CSV exports name the field after a user's tag."""
    try:
        items = decode_json_cell(value)
    except orjson.JSONDecodeError:
        return None
    match items:
        case [{"start": _, "end": _, "labels": list()}, *_]:
            return list(items)
    return None


def _parse_concept(item: dict[str, Any]) -> Concept:
    return Concept(
        str(item.get("system") or ""),
        parse_identifier(item["code"]),
        str(item.get("name") or ""),
        parse_float(item.get("score")),
    )


def _parse_relation(item: dict[str, Any], origin: str, options: ReaderOptions) -> Relation:
    relation_keys, extra_keys = find_keys(tuple(item), _RELATION_KEY_ALIASES)
    label, head, tail, score = (item.get(key or "") for key in relation_keys)
    for key in extra_keys:
        options.losses.add_loss(origin, f"the relation field {key!r} is dropped", int(key != "id"))
    return Relation(
        parse_identifier(label), parse_identifier(head), parse_identifier(tail), parse_float(score)
    )
