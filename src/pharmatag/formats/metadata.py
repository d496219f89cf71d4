"""Conversion of a record's metadata to values that every writer can serialize."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from pharmatag.formats.records import MALFORMED_VALUE_ERRORS, LossCounter

_MAX_DEPTH = 200  # orjson serializes 254 levels, and the writers add some.
_SERIALIZABLE_INTEGERS = range(-(2**63), 2**64)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def make_serializable(meta: dict[str, Any], origin: str, losses: LossCounter) -> dict[str, Any]:
    """Return `meta` with a replacement for each value that cannot be written as JSON.

    An integer of more than 64 bits becomes a string of its digits, and an invalid character becomes
    U+FFFD. A field that is nested too deeply is dropped.
    """
    try:
        orjson.dumps([[[meta]]])  # The lists represent the levels that the writers add.
    except orjson.JSONEncodeError:
        return _replace_invalid_values(meta, origin, losses)
    return meta


def _replace_invalid_values(
    meta: dict[str, Any], origin: str, losses: LossCounter
) -> dict[str, Any]:
    def convert_value(value: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise RecursionError
        if isinstance(value, dict):
            return {convert_value(key, 0): convert_value(value[key], depth + 1) for key in value}
        if isinstance(value, list):
            return [convert_value(item, depth + 1) for item in value]
        if isinstance(value, str):
            text = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            losses.add_loss(origin, "invalid characters in metadata become U+FFFD", text != value)
            return text
        return str(value) if type(value) is int and value not in _SERIALIZABLE_INTEGERS else value

    converted_meta: dict[str, Any] = {}
    for name, value in meta.items():
        try:
            converted_meta |= convert_value({name: value}, 0)
        except RecursionError:
            losses.add_loss(origin, f"the field {name!r} is nested too deeply, and is dropped")
    return converted_meta


def unwrap_extended_json(value: Any, depth: int = 0) -> Any:
    """Return `value` with scalars instead of MongoDB's type wrappers, such as {"$oid": "65"}."""
    if depth > _MAX_DEPTH or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [unwrap_extended_json(item, depth + 1) for item in value]
    value = {key: unwrap_extended_json(item, depth + 1) for key, item in value.items()}
    with suppress(OverflowError, *MALFORMED_VALUE_ERRORS):
        match list(value.items()):
            case [("$oid" | "$uuid" | "$date" | "$numberDecimal", str(text))]:
                return text
            case [("$numberInt" | "$numberLong", text)]:
                return int(text)
            case [("$numberDouble", text)]:
                return float(text)
            case [("$date", int(milliseconds))]:
                timestamp = _EPOCH + timedelta(milliseconds=milliseconds)
                return timestamp.isoformat().replace("+00:00", "Z")
            case [("$binary", {"base64": str(text)})]:
                return text
    return value
