"""Reader for JSON and JSON Lines, which dispatches each record to the parser for its schema."""

import gc
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import orjson

from pharmatag.errors import PharmatagError
from pharmatag.formats import bioc, fields, label_studio, prodigy
from pharmatag.formats.decoding import BOM, MAX_RECORD_BYTES
from pharmatag.formats.field_names import TEXT_FIELDS, normalize_field_name
from pharmatag.formats.files import InputFile
from pharmatag.formats.records import InvalidRecordError, ReaderOptions, ReadResult
from pharmatag.formats.unsupported import check_json_schema

_INVALID_JSON, _TOO_DEEP_JSON = object(), object()
_MAX_COLLECTION_DEPTH = 32
_NESTING_ERROR = "the JSON is nested too deeply"
# orjson converts an integer of more than 64 bits, which has at least 19 digits, to a float.
_DIGITS_TO_ZERO, _LONG_NUMBER = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 19
_EXACT_TYPES = frozenset((str, int, bool, type(None)))
_COLLECTION_KEYS = ("documents", "notes", "records", "data", "PubTator3")
_MULTILINE_VALUE_START = re.compile(r"\s*([{\[]\s*$|\[\s*\{)")
_NON_WHITESPACE = re.compile(r"\S")


def read_file(
    file: InputFile, options: ReaderOptions, lines: Iterator[str] | None = None
) -> Iterator[ReadResult]:
    """Yield the records of `file`. A caller that has already opened it passes its `lines`."""
    for index, (origin, value) in enumerate(_iter_values(lines or file.iter_lines(), file)):
        if index == 0:
            check_json_schema(value, origin)
        yield from _parse_records(value, origin, options)


def _iter_values(lines: Iterator[str], file: InputFile) -> Iterator[tuple[str, Any]]:
    """Yield each top-level value with its origin. The first line decides if it is JSON Lines."""
    is_first_value = True
    for line_number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        value = _parse_line(line)
        if (
            value is _INVALID_JSON
            and is_first_value
            and (_MULTILINE_VALUE_START.match(line) or file.relative_path.lower().endswith(".json"))
        ):
            all_lines = chain(["\n" * (line_number - 1), line], lines)
            yield from _iter_multiline_values(all_lines, file.name)
            return
        is_first_value = False
        yield f"{file.name}:{line_number}", value


def _parse_line(line: str) -> Any:
    try:
        value = orjson.loads(line)
        if type(value) is dict and _EXACT_TYPES.issuperset(map(type, value.values())):
            return value
        if _LONG_NUMBER not in line.encode().translate(_DIGITS_TO_ZERO):
            return value
    except orjson.JSONDecodeError:
        pass  # Python writes NaN, and concatenated files contain BOMs.
    try:
        return json.loads(line.removeprefix(BOM), strict=False)
    except ValueError:
        return _INVALID_JSON
    except RecursionError:
        return _TOO_DEEP_JSON


def _iter_multiline_values(lines: Iterable[str], file_name: str) -> Iterator[tuple[str, Any]]:
    buffered_lines, size = [], 0
    for line in lines:
        buffered_lines.append(line)
        if (size := size + len(line)) > MAX_RECORD_BYTES:
            raise PharmatagError(
                f"{file_name}: the file exceeds the limit of {MAX_RECORD_BYTES:,} bytes for JSON; "
                "convert it to JSON Lines"
            )
    text, decoder = "".join(buffered_lines), json.JSONDecoder(strict=False)
    line_number, start, end = 1, 0, 0
    while match := _NON_WHITESPACE.search(text, end):
        line_number += text.count("\n", start, match.start())
        start = match.start()
        try:
            with _disable_gc():
                value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise PharmatagError(f"{file_name}:{line_number}: {_NESTING_ERROR}") from None
        except ValueError as error:
            origin = f"{file_name}:{getattr(error, 'lineno', line_number)}"
            raise PharmatagError(f"{origin}: the JSON is truncated or malformed") from None
        yield f"{file_name}:{line_number}", value


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Suspend garbage collection. JSON has no cycles, and scanning for them dominates parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _parse_records(
    value: Any, origin: str, options: ReaderOptions, depth: int = 0
) -> Iterator[ReadResult]:
    is_flat = isinstance(value, dict) and "text" in value  # The common case is tested first.
    if value is _TOO_DEEP_JSON or depth > _MAX_COLLECTION_DEPTH:
        yield origin, InvalidRecordError(_NESTING_ERROR)
    elif not is_flat and (items := _find_record_list(value, options)) is not None:
        for position, item in enumerate(items, 1):
            yield from _parse_records(item, f"{origin}[{position}]", options, depth + 1)
    elif not isinstance(value, dict):
        expected = "valid JSON" if value is _INVALID_JSON else "a JSON object"
        yield origin, InvalidRecordError(f"the record is not {expected}")
    elif not is_flat and "passages" in value:
        yield bioc.parse_record(value, origin, options)
    elif not is_flat and isinstance(value.get("data"), dict):
        yield label_studio.parse_task(value, origin, options)
    elif prodigy.is_task(value):
        yield prodigy.parse_task(value, origin, options)
    else:
        yield fields.parse_record(value, origin, options)


def _find_record_list(value: Any, options: ReaderOptions) -> list[Any] | None:
    """Return the records of an array, or of an object that only wraps an array."""
    if isinstance(value, dict):
        if options.text_field in value or any(
            normalize_field_name(key) in TEXT_FIELDS for key in value if key != "notes"
        ):
            return None
        value = next((value[key] for key in _COLLECTION_KEYS if key in value), None)
    if isinstance(value, list) and (not value or any(isinstance(item, dict) for item in value)):
        return value
    return None
