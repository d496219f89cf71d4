"""Conversion of parsed rows to records, with rejection of each record that line breaks split."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pharmatag.formats.headers import Header
from pharmatag.formats.records import InvalidRecordError, LossCounter
from pharmatag.formats.row_parser import ParsedRow
from pharmatag.formats.tables import Row

_NULL_MARKERS = frozenset(("\\N", "NULL"))
_SEPARATOR_LINE = re.compile(r"(?=.*---)[-+|,;\s]+")
_CLIENT_FOOTER = re.compile(
    r"\s*(\(\d+ (rows?|row\(s\)|filas?)( affected| afectadas?)?\)|Completion time: \S+|\\\.)\s*"
)
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d]")
_SERIAL_KEY = re.compile(r"[A-Za-z]*\d+")
_QUOTED_CELL_START = re.compile(r'(^|[,;|\t]) ?"')
_LINE_BREAK_ERROR = "the text has a line break but is not quoted; export it with quotation marks"


class TableLayout(NamedTuple):
    """The columns of a table. `text_index` is None if it has no free text.

    `key_index` is the index of a column before the text, preferably the id, whose values reveal a
    line of text that was parsed as a row.
    """

    names: list[str]
    text_index: int | None = None
    key_index: int | None = None
    is_key_id: bool = False


class RowValidator:
    """A validator of the rows of one file."""

    def __init__(
        self, header: Header, layout: TableLayout, file_name: str, notices: LossCounter
    ) -> None:
        self._header, self._layout, self._file_name = header, layout, file_name
        self._notices = notices
        self._column_count = max(index + 1 for index, name in enumerate(layout.names) if name)
        self._key_shapes: set[_KeyShape] = set()
        self._is_padded = False  # sqlcmd and psql pad the cells to the width of a line of dashes.
        self._has_quoting = False  # It is true once a cell that requires quoting has it.

    def iter_records(self, rows: Iterator[ParsedRow]) -> Iterator[Row]:
        """Yield each record, or one error for a row and all the lines that continue it."""
        first_row = last_row = reason = None  # These belong to the current record.
        for row in rows:
            if first_row and not reason and self._is_regular(row):
                yield self._build_record(first_row, first_row, None)
                first_row = last_row = row
                continue
            if self._is_ignorable(row):
                continue
            row_reason = self._find_defect(row)
            if first_row and last_row:
                if self._is_continuation(
                    row, last_row, is_malformed=bool(row_reason), follows_defect=bool(reason)
                ):
                    last_row, reason = row, reason or _LINE_BREAK_ERROR
                    continue
                if not row_reason:
                    self._report_ambiguous_row(row, last_row)
                yield self._build_record(first_row, last_row, reason)
            first_row, last_row, reason = row, row, row_reason
            if not self._has_quoting:
                self._record_conventions(row, is_malformed=bool(reason))
        if first_row and last_row:
            yield self._build_record(first_row, last_row, reason)

    def _is_regular(self, row: ParsedRow) -> bool:
        """Return whether `row` passes all checks. This is a fast test for the common case."""
        cells = row.cells
        if not cells or len(cells) != self._column_count or cells == self._header.column_names:
            return False
        index = self._layout.key_index
        if index is not None and cells[index + 1][:1] == " ":
            return False
        if self._has_quoting:
            return len(cells) > 1 and bool(cells[0].strip())
        if index is None or '"' in row.source or not _SERIAL_KEY.fullmatch(key := cells[index]):
            return False
        return (True, not key.isdigit(), False, False) in self._key_shapes

    def _report_ambiguous_row(self, row: ParsedRow, previous_row: ParsedRow) -> None:
        """Add a notice if `row` has a plausible key but is punctuated like a line of text."""
        index = self._layout.key_index
        if index is None or self._has_quoting or _ends_with_quote(previous_row.source):
            return
        if self._has_prose_delimiter(row, index) and not self._has_prose_delimiter(
            previous_row, index
        ):
            self._notices.add_loss(
                f"{self._file_name}:{row.line_number}",
                "the line is read as a row but could continue the unquoted text above it; "
                "export the text with quotation marks",
            )

    def _record_conventions(self, row: ParsedRow, *, is_malformed: bool) -> None:
        if not (is_malformed and self._key_shapes) and (key := self._get_key(row)):
            self._key_shapes.add(_get_shape(key))
        if '"' in row.source and not is_malformed:
            self._has_quoting = any(
                "\n" in cell or self._header.delimiter in cell for cell in row.cells or ()
            )

    def _is_ignorable(self, row: ParsedRow) -> bool:
        """Return whether `row` is empty, a repeated header, or decoration from a SQL client."""
        line_number, cells, source = row
        if line_number == self._header.line_number + 1 and _SEPARATOR_LINE.fullmatch(source):
            self._is_padded = True
            return True
        if not cells or (len(cells) == 1 and _CLIENT_FOOTER.fullmatch(source)):
            return cells is not None
        names = self._header.column_names
        return len(names) > 1 and (
            cells == names or not (cells[0].strip() or "".join(cells).strip())
        )

    def _find_defect(self, row: ParsedRow) -> str | None:
        if (cells := row.cells) is None:
            return "the row has an unclosed or unescaped quotation mark"
        if len(cells) != self._column_count and (
            len(cells) < self._column_count or any(cells[len(self._layout.names) :])
        ):
            return f"the row has {len(cells)} cells but the header has {self._column_count}"
        if self._layout.text_index == 0 and self._has_prose_delimiter(row, 0):
            return None if self._has_quoting else _LINE_BREAK_ERROR
        return None

    def _is_continuation(
        self, row: ParsedRow, previous_row: ParsedRow, *, is_malformed: bool, follows_defect: bool
    ) -> bool:
        """Return whether `row` is a further line of the text of `previous_row`."""
        _, text_index, key_index, is_key_id = self._layout
        if text_index is None or (not follows_defect and _ends_with_quote(previous_row.source)):
            return False
        key = self._get_key(row)
        shape = _get_shape(key)
        is_code = shape.has_digit and shape.has_letter and not shape.has_space  # It is like "A17".
        has_prose_delimiter = not is_code and self._has_prose_delimiter(row, key_index or 0)
        if self._has_quoting and not follows_defect:  # Only a key of words is evidence then.
            is_unknown = shape.has_letter and shape not in self._key_shapes
            return is_unknown and has_prose_delimiter and not is_malformed
        if key_index is None:  # The text is the first column, so only its last line has all cells.
            cell_count = len(previous_row.cells or self._layout.names)
            return follows_defect and (
                cell_count < self._column_count
                or (cell_count == self._column_count and self._has_prose_delimiter(previous_row, 0))
            )
        if not key:
            is_short = len(row.cells or row.source) <= key_index
            return is_short or (self._is_padded and "+" in previous_row.source)
        if shape in self._key_shapes or not self._key_shapes:
            # A line of words matches keys that are words, but it does not have all the cells.
            return is_malformed and not shape.has_digit and len(row.cells or ()) == 1
        if is_malformed or has_prose_delimiter:
            return True
        if _QUOTED_CELL_START.search(row.source) or not (row.cells or [])[text_index]:
            return False
        if not all(known_shape.has_digit for known_shape in self._key_shapes):
            return False
        if follows_defect:
            return is_key_id or not shape.has_digit
        is_word = not shape.has_digit and (shape.has_space or key.istitle())
        return is_key_id and (is_word or len(key.split()) > 2)

    def _has_prose_delimiter(self, row: ParsedRow, index: int) -> bool:
        """Return whether a space follows the delimiter after the unquoted cell at `index`."""
        next_cell = "".join((row.cells or [])[index + 1 : index + 2])
        is_spaced = next_cell[:1] == " " and not next_cell.isspace()
        return (
            is_spaced
            and self._header.delimiter in ",;"
            and not self._is_padded
            and not _QUOTED_CELL_START.search(row.source)
        )

    def _get_key(self, row: ParsedRow) -> str:
        """Return the cell of the key column, or an empty string if it is missing or null."""
        cells, index = row.cells or row.source.split(self._header.delimiter), self._layout.key_index
        key = "" if index is None or index >= len(cells) else cells[index].strip(' "\r\n')
        return "" if key in _NULL_MARKERS else key

    def _build_record(self, row: ParsedRow, last_row: ParsedRow, reason: str | None) -> Row:
        origin = f"{self._file_name}:{row.line_number}"
        if reason or row.cells is None:
            extent = "" if last_row is row else f" (it continues to line {last_row.line_number})"
            return origin, InvalidRecordError(f"{reason}{extent}")
        cells = [cell.strip() for cell in row.cells] if self._is_padded else row.cells
        record: dict[str, str | None] = dict(zip(self._layout.names, cells, strict=False))
        record.pop("", None)
        if self._layout.text_index is not None and ("NULL" in cells or "\\N" in cells):
            for name, cell in record.items():
                if cell in _NULL_MARKERS and f'"{cell}"' not in row.source:
                    record[name] = None
        return origin, record


class _KeyShape(NamedTuple):
    has_digit: bool
    has_letter: bool
    has_space: bool
    has_punctuation: bool


def _get_shape(key: str) -> _KeyShape:
    return _KeyShape(
        bool(_DIGIT.search(key)),
        bool(_LETTER.search(key)),
        " " in key,
        not key.replace(" ", "").isalnum(),
    )


def _ends_with_quote(source: str) -> bool:
    """Return whether the row `source` ends with a quoted cell, which no line can continue."""
    line = source.rstrip("\r\n")
    return line[-1:] == '"' and line[-2:] != '\\"' and bool(_QUOTED_CELL_START.search(line))
