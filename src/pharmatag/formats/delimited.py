"""Reader for CSV and TSV, as databases and spreadsheets export them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from pharmatag.errors import PharmatagError
from pharmatag.formats import tables
from pharmatag.formats.field_names import (
    PRIMARY_TEXT_FIELDS,
    TEXT_FIELDS,
    deduplicate_names,
    find_field,
    find_id_field,
)
from pharmatag.formats.files import InputFile
from pharmatag.formats.headers import (
    DELIMITERS,
    MAX_HEADER_LINE_NUMBER,
    Header,
    find_header,
    split_line,
    starts_with_table,
)
from pharmatag.formats.records import InvalidRecordError, ReaderOptions, ReadResult
from pharmatag.formats.row_parser import RowParser
from pharmatag.formats.row_validation import RowValidator, TableLayout
from pharmatag.formats.table_writer import FORMULA_PATTERN

_MAX_PROBE_LENGTH = 4096
_DELIMITER = re.compile(f"[{DELIMITERS}]")
_IDENTIFIER_LIST = re.compile(r'\W*(\w+"?([,;|]"?\w+"?)+\s*$|sep=)')


class DelimitedTable(NamedTuple):
    column_names: list[str]
    rows: Iterator[tables.Row]


def read_file(
    file: InputFile, options: ReaderOptions, lines: Iterator[str] | None = None
) -> Iterator[ReadResult]:
    """Yield the records of `file`. A caller that has already opened it passes its `lines`."""
    expected_columns = [options.text_field] if options.text_field else [*TEXT_FIELDS, "label"]
    table = open_table(lines or file.iter_lines(), file.name, expected_columns, options)
    if table is None:
        raise PharmatagError(
            f"{file.name}: no header has a column {expected_columns[0]!r}; set the text column "
            "with --text-field, add a header row if there is none, or set another --format"
        )
    is_escaped = tables.is_entity_table(table.column_names)
    rows = map(_unescape_row, table.rows) if is_escaped else table.rows
    return tables.read_rows(table.column_names, rows, file.name, options)


def open_table(
    lines: Iterator[str], file_name: str, expected_columns: Sequence[str], options: ReaderOptions
) -> DelimitedTable | None:
    """Return the table whose header has one of `expected_columns`, or None if there is none."""
    first_lines = list(islice(lines, MAX_HEADER_LINE_NUMBER))
    # The names that `deduplicate_names` generates do not occur in the file.
    header_columns = [*expected_columns, re.sub(r"\.\d+$", "", expected_columns[0])]
    if not (
        header := find_header(first_lines, header_columns, is_explicit=bool(options.text_field))
    ):
        return None
    origin = f"{file_name}:{header.line_number}"
    title_lines = first_lines[: header.line_number - 1]
    title_count = sum(any(split_line(line, header.delimiter)) for line in title_lines)
    options.notices.add_loss(origin, "the lines above this header are skipped", title_count)
    try:
        names = deduplicate_names(header.column_names, options.text_field, options.id_field)
    except InvalidRecordError as error:
        raise PharmatagError(f"{origin}: {error}") from None
    renamed_count = sum(map(str.__ne__, names, header.column_names))
    options.notices.add_loss(origin, "a repeated column name is read as NAME.1", renamed_count)

    is_standard = tables.is_entity_table(names)
    data_lines = chain(first_lines[header.line_number :], lines)
    parser = RowParser(data_lines, header, file_name, options.notices, is_standard=is_standard)
    layout = TableLayout(names) if is_standard else _find_layout(names, options)
    validator = RowValidator(header, layout, file_name, options.notices)
    return DelimitedTable(names, validator.iter_records(parser.iter_rows()))


def may_start_table(text: str, options: ReaderOptions) -> bool:
    """Return whether `text` can start with a table. The test is fast and approximate."""
    line = text[:_MAX_PROBE_LENGTH].partition("\n")[0]
    if "\t" in line or _IDENTIFIER_LIST.match(line):
        return True
    cells = _DELIMITER.split(line)
    short_cells = [cell for cell in cells if len(cell) < 64]
    return len(cells) > 1 and bool(find_field(short_cells, _get_text_columns(options)))


def is_table(first_lines: list[str], file_name: str, options: ReaderOptions) -> bool:
    """Return whether `first_lines` of a text file or of standard input start a table of notes."""
    first_lines = first_lines[:MAX_HEADER_LINE_NUMBER]
    text_columns = _get_text_columns(options)
    header = find_header(first_lines, text_columns, is_explicit=bool(options.text_field))
    if header and _is_table_header(header, first_lines, options):
        return True
    if starts_with_table(first_lines):
        options.notices.add_loss(
            file_name,
            "the text resembles a table but is read as one document; if it is a table of notes, "
            "set --text-field",
        )
    return False


def _is_table_header(header: Header, lines: list[str], options: ReaderOptions) -> bool:
    """Return whether `header` starts the file, as opposed to a table inside a note."""
    names = header.column_names
    for line in lines[: header.line_number - 1]:
        cells = split_line(line, header.delimiter)
        # A spreadsheet pads a title row with empty cells.
        if any(cells) and not line.startswith("sep=") and (len(cells) < 2 or cells[-1]):
            return False
    if options.text_field:
        return True
    if len(names) == 1:
        return names[0].islower() and bool(find_field(names, PRIMARY_TEXT_FIELDS))
    return bool(find_id_field(names, options.id_field) or find_field(names, PRIMARY_TEXT_FIELDS))


def _get_text_columns(options: ReaderOptions) -> Sequence[str]:
    return [options.text_field] if options.text_field else TEXT_FIELDS


def _find_layout(names: list[str], options: ReaderOptions) -> TableLayout:
    if (text_name := find_field(names, _get_text_columns(options))) is None:
        return TableLayout(names)
    text_index, id_name = names.index(text_name), find_id_field(names, options.id_field)
    if id_name in names[:text_index]:
        return TableLayout(names, text_index, names.index(id_name), is_key_id=True)
    return TableLayout(names, text_index, 0 if text_index else None)


def _unescape_row(row: tables.Row) -> tables.Row:
    origin, cells = row
    if isinstance(cells, dict):
        cells = {
            name: cell[1:] if cell[:1] == "'" and FORMULA_PATTERN.match(cell) else cell
            for name, cell in cells.items()
        }
    return origin, cells
