"""Detection of the header row and the delimiter of a delimited file."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from pharmatag.formats.decoding import MAX_RECORD_BYTES
from pharmatag.formats.field_names import (
    PRIMARY_TEXT_FIELDS,
    TEXT_FIELDS,
    find_field,
    find_id_field,
    normalize_field_name,
)

MAX_HEADER_LINE_NUMBER = 30
DELIMITERS = ",\t;|"
_SINGLE_COLUMN_DELIMITER = "\x1f"  # It does not occur in text, so commas do not split the cell.
_MAX_NAME_WORDS = 7


class Header(NamedTuple):
    line_number: int
    column_names: list[str]
    delimiter: str
    skip_initial_space: bool = False


def find_header(
    lines: list[str], expected_columns: Sequence[str], *, is_explicit: bool = False
) -> Header | None:
    """Return the first of `lines` that has one of `expected_columns` and is not a data row.

    `is_explicit` is whether the user named the column. A single-cell line may be a title, so it
    has the lowest precedence.
    """
    csv.field_size_limit(MAX_RECORD_BYTES)
    fallback = None
    for index, line in enumerate(lines):
        cells_by_delimiter = {delimiter: split_line(line, delimiter) for delimiter in DELIMITERS}
        for delimiter, names in cells_by_delimiter.items():
            if (text_name := find_field(names, expected_columns)) is None:
                continue
            is_primary = is_explicit or normalize_field_name(text_name) in PRIMARY_TEXT_FIELDS
            if _count_values(names) > 1:
                header = Header(index + 1, names, delimiter, f"{delimiter} " in line)
                if is_explicit or _is_header(header, lines, is_primary):
                    return header
            elif len(names) == max(map(len, cells_by_delimiter.values())):
                cell_delimiter = delimiter if len(names) > 1 else _SINGLE_COLUMN_DELIMITER
                header = Header(index + 1, names, cell_delimiter)
                if is_primary and not fallback:
                    return header if is_explicit or not starts_with_table(lines[:index]) else None
                if index == 0 and not fallback and not starts_with_table(lines[1:]):
                    fallback = header
    return fallback


def starts_with_table(lines: list[str]) -> bool:
    """Return whether `lines` start with a row of column names and a row of the same width."""
    leading_lines = [line for line in lines if line.strip()][:2]
    for delimiter in DELIMITERS if len(leading_lines) == 2 else ():
        names, cells = (split_line(line, delimiter) for line in leading_lines)
        is_prose = f"{delimiter} " in leading_lines[0] or any(map(_is_prose, names))
        if (
            len(cells) == len(names) > 1
            and not is_prose
            and all(name[:1].isalpha() for name in names)
        ):
            return True
    return False


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the stripped cells of a single line."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _is_header(header: Header, lines: list[str], has_primary_name: bool) -> bool:
    """Return whether `header` consists of column names, and no table starts above it."""
    names, index, delimiter = header.column_names, header.line_number - 1, header.delimiter
    has_id = find_id_field(names) is not None
    if has_id and has_primary_name:
        return True
    wide_lines = [
        line
        for line in lines[:index]
        if _count_values(split_line(line, delimiter)) >= _count_values(names)
    ]
    if wide_lines:  # They are either titles that contain the delimiter, or rows of the table.
        is_title = has_id or has_primary_name or all(f"{delimiter} " in line for line in wide_lines)
        has_number = any(name[:1].isdigit() for name in names)
        if not is_title or has_number or starts_with_table([wide_lines[0], lines[index]]):
            return False
    if has_id:
        return True
    next_cells = split_line("".join(lines[index + 1 : index + 2]), header.delimiter)
    if not has_primary_name and (any(map(_is_prose, names)) or _has_field_name(next_cells, names)):
        return False
    return not any(
        re.search(r"\d", name) and re.sub(r"\d+", "0", name) == re.sub(r"\d+", "0", cell)
        for name, cell in zip(names, next_cells, strict=False)
    )


def _has_field_name(cells: list[str], previous_cells: list[str]) -> bool:
    """Return whether `cells` name an id column, or a text column as `previous_cells` do."""
    return find_id_field(cells) is not None or any(
        find_field([cell], TEXT_FIELDS) and find_field([previous_cell], TEXT_FIELDS)
        for cell, previous_cell in zip(cells, previous_cells, strict=False)
    )


def _count_values(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_prose(cell: str) -> bool:
    word_count = len(cell.split(maxsplit=_MAX_NAME_WORDS))
    return word_count > _MAX_NAME_WORDS or (word_count > 2 and cell.endswith("."))
