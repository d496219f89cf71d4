"""Decoding of per-token tags, and conversion of records that have token and tag lists."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from pharmatag.document import Entity, Span
from pharmatag.formats.field_names import TEXT_FIELDS, find_field, normalize_field_name
from pharmatag.formats.records import (
    MALFORMED_VALUE_ERRORS,
    InvalidRecordError,
    ReaderOptions,
    parse_identifier,
)
from pharmatag.formats.spans import DEFAULT_ENTITY_LABEL, decode_json_cell, find_annotation_list

_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?")
_NON_WORD_CHARACTERS = re.compile(r"\W*")
_TOKEN_FIELDS = ("tokens", "words")
_TAG_FIELDS = ("nertags", "nerlabels", "biotags", "biolabels", "iobtags")
_AMBIGUOUS_TAG_FIELDS = ("ner", "tags", "labels", "label")  # These may have spans or categories.


def apply_tag(
    entities: list[Entity], tag: str, span: Span, open_label: str | None, origin: str
) -> str | None:
    """Add the token at `span` to `entities`, and return the label that the next token may extend.

    `open_label` is the result for the previous token. Raise ValueError if `tag` is not a BIO, IOB1,
    IO, BIOES or BILOU tag.
    """
    if tag == "O":
        return None
    prefix, label = _parse_tag(tag)
    if label == open_label and prefix in "IEL":
        entities[-1].end = span[1]
    else:
        entities.append(Entity(*span, label, origin=origin))
    return label if prefix in "BI" else None


@lru_cache(maxsize=256)
def has_token_fields(field_names: tuple[str, ...]) -> bool:
    return find_field(field_names, _TOKEN_FIELDS + _TAG_FIELDS) is not None


def convert_record(record: dict[str, Any], options: ReaderOptions) -> dict[str, Any]:
    """Return `record` with its token and tag lists replaced by a text and entities.

    Without a text field, the tokens are joined by spaces. Raise InvalidRecordError if the tags
    cannot be converted to spans.
    """
    field_names = tuple(record)
    token_field, tag_field = find_field(field_names, _TOKEN_FIELDS), _find_tag_field(record)
    tokens = _parse_list(record.get(token_field or ""), str)
    text_field = find_field(
        field_names, [options.text_field] if options.text_field else TEXT_FIELDS
    )
    converted_record = dict(record)
    if tokens is not None and text_field in (None, token_field):
        text_field = options.text_field or "text"
        del converted_record[token_field or ""]
        converted_record[text_field] = " ".join(tokens)
    text = converted_record.get(text_field or "")
    if tag_field is None or not isinstance(text, str):
        return converted_record

    del converted_record[tag_field]
    if tokens is not None and token_field != text_field:
        converted_record.pop(token_field or "", None)
    if options.annotations and not _has_spans(converted_record):
        converted_record["entities"] = [
            {
                "start": item.start,
                "end": item.end,
                "label": item.label,
                "text": item.extract_text(text),
            }
            for item in _decode_tags(text, tokens, record[tag_field], tag_field)
        ]
    return converted_record


def name_integer_tags(
    rows: Iterator[tuple[str, Any]], schema_metadata: Mapping[bytes, bytes] | None
) -> Iterator[tuple[str, Any]]:
    """Yield Parquet `rows` with the tag names that Hugging Face stores in `schema_metadata`."""
    names_by_field = {}
    with suppress(*MALFORMED_VALUE_ERRORS):
        features = orjson.loads((schema_metadata or {})[b"huggingface"])["info"]["features"]
        for field_name, feature in features.items():
            match feature:
                case {"feature": {"names": list(names)}} | [{"names": list(names)}]:
                    names_by_field[field_name] = dict(enumerate(names))
    for origin, row in rows:
        for field_name, names_by_index in names_by_field.items():
            if tags := _parse_list(row.get(field_name), int):
                row[field_name] = [names_by_index.get(tag, tag) for tag in tags]
        yield origin, row


@lru_cache(maxsize=1024)
def _parse_tag(tag: str) -> tuple[str, str]:
    """Return the prefix and the label of `tag`. Raise ValueError if either is invalid."""
    if not (match := _TAG.fullmatch(tag)):
        raise ValueError(f"tag must match the pattern {_TAG.pattern}")
    return match[1], parse_identifier(match[2] or DEFAULT_ENTITY_LABEL)


def _find_tag_field(record: dict[str, Any]) -> str | None:
    """Return the field with one tag per token. An ambiguous name also requires tag-like values."""
    field_names = tuple(record)
    if (name := find_field(field_names, _TAG_FIELDS)) and record[name] not in (None, ""):
        return name
    tokens = _parse_list(record.get(find_field(field_names, _TOKEN_FIELDS) or ""), str)
    for candidate in _AMBIGUOUS_TAG_FIELDS if tokens else ():
        name = find_field(field_names, [candidate])
        tags = _parse_list(record.get(name or ""), str, int) or []
        if len(tags) == len(tokens or ()) or any(
            tag == "O" or _TAG.fullmatch(str(tag)) for tag in tags
        ):
            return name
    return None


def _parse_list(value: object, *item_types: type) -> list[Any] | None:
    """Return the list in `value`, which may be a JSON cell, if its items have `item_types`."""
    with suppress(ValueError):
        items = decode_json_cell(value)
        if isinstance(items, list) and all(type(item) in item_types for item in items):
            return items
    return None


def _has_spans(record: dict[str, Any]) -> bool:
    return any(
        find_annotation_list(key, value)
        for name, value in record.items()
        if (key := normalize_field_name(name)) not in ("sentences", "relations")
    )


def _decode_tags(
    text: str, tokens: list[str] | None, value: object, tag_field: str
) -> list[Entity]:
    tags = _parse_list(value, str, int)
    if tokens is None or tags is None or len(tags) != len(tokens):
        raise InvalidRecordError(
            f"the field {tag_field!r} must be a JSON list with one tag per string of the token list"
        )
    if any(isinstance(tag, int) for tag in tags):
        raise InvalidRecordError(
            f"the field {tag_field!r} has integer tags, and the file does not name them; "
            "replace each integer with its name, such as O or B-Drug"
        )
    entities: list[Entity] = []
    end, open_label = 0, None
    for position, (token, tag) in enumerate(zip(tokens, tags, strict=True), 1):
        start = text.find(token, end)
        if start < 0 or not _NON_WORD_CHARACTERS.fullmatch(text, end, start):
            raise InvalidRecordError(
                f"token {position} does not match the text; correct it, or remove the text field"
            )
        end = start + len(token)
        try:
            open_label = apply_tag(entities, tag, (start, end), open_label, "")
        except ValueError:
            raise InvalidRecordError(
                f"item {position} of the field {tag_field!r} is not a tag such as O or B-Drug"
            ) from None
    return entities
