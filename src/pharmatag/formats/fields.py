"""Conversion of a flat record, which is a JSON object or a table row, to a document."""

from contextlib import suppress
from typing import Any

import orjson

from pharmatag.document import Document
from pharmatag.formats import spans, task_checks, token_tags
from pharmatag.formats.field_names import resolve_field_mapping
from pharmatag.formats.metadata import make_serializable, unwrap_extended_json
from pharmatag.formats.records import InvalidRecordError, ReaderOptions, ReadResult


def parse_record(record: dict[str, Any], origin: str, options: ReaderOptions) -> ReadResult:
    """Return the document in `record`. Fields that have no other role go to `meta`."""
    if "_id" in record:
        record = unwrap_extended_json(record)
    try:
        if token_tags.has_token_fields(tuple(record)):
            record = token_tags.convert_record(record, options)
            options.annotated_origins.add(origin)
        mapping = resolve_field_mapping(tuple(record), options.text_field, options.id_field)
        if not isinstance(text := record[mapping.text_field], str):
            raise InvalidRecordError(f"the field {mapping.text_field!r} is null or not a string")
        document = Document(parse_id(record[mapping.id_field]) if mapping.id_field else "", text)
    except InvalidRecordError as error:
        return origin, error

    for name, normalized_name in mapping.other_fields:
        value = record[name]
        if (items := spans.find_annotation_list(normalized_name, value)) is not None:
            if options.annotations:
                spans.add_annotations(document, normalized_name, items, origin, options)
            elif items:
                options.annotated_origins.add(origin)
        elif name == "meta" and isinstance(value, dict):
            document.meta.update(value)
        elif isinstance(value, list | dict):
            document.meta[name] = unwrap_extended_json(value)
        else:
            document.meta[name] = value
    if document.meta:
        document.meta = make_serializable(document.meta, origin, options.losses)
    return origin, task_checks.find_task_error(record, document, options) or document


def parse_id(value: object) -> str:
    """Return a document id as a string. Raise InvalidRecordError if it cannot be exact."""
    if isinstance(value, str) or type(value) is int:
        return str(value)
    if value is None or value != value:  # pandas represents null as NaN.
        return ""
    if isinstance(value, float) and abs(value) < 2**53:  # Larger floats have lost digits.
        return str(value).removesuffix(".0")
    if isinstance(value, dict) and value:  # This is a type wrapper or a compound key.
        if not isinstance(value := unwrap_extended_json(value), dict):
            return parse_id(value)
        with suppress(orjson.JSONEncodeError):
            return orjson.dumps(value).decode()
    raise InvalidRecordError(
        f"the id has type {type(value).__name__} and is neither a string nor an exact number"
    )
