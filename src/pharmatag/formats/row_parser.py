"""Parsing of the lines below a header into rows of cells, with recovery from quoting errors."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from pharmatag.formats.escapes import (
    STANDARD_QUOTING,
    EscapeStyle,
    create_reader,
    detect_escape_style,
)
from pharmatag.formats.headers import Header
from pharmatag.formats.records import LossCounter

_SAMPLE_LINE_COUNT = 200
_KEY = re.compile(r"(?=\D*\d)[\w./:-]{1,64}")
_CONTROL_ESCAPE = re.compile(r"\\(?!rtf)[nrt]")


class ParsedRow(NamedTuple):
    line_number: int
    cells: list[str] | None  # It is None if the row has a quoting error.
    source: str  # These are the row's lines before parsing.


class RowParser:
    """A parser of the rows of one file. `is_standard` is whether pharmatag wrote the file."""

    def __init__(
        self,
        lines: Iterator[str],
        header: Header,
        file_name: str,
        notices: LossCounter,
        *,
        is_standard: bool,
    ) -> None:
        self._lines, self._header, self._file_name = lines, header, file_name
        self._notices, self._is_standard = notices, is_standard
        self._line_number = header.line_number + 1  # This is the first line of the current row.
        self._row_lines: list[str] = []
        self._pending_lines: deque[str] = deque()
        self._style = EscapeStyle.NONE
        # The escape style is detected at the first occurrence of each of these strings.
        self._escape_triggers = [] if is_standard else ["\\", '\\"', "\\\n", "\\\r"]
        self._last_unclosed_line_number = 0
        self._quoted_row_lines: list[str] = []  # This is the first row with standard quoting.

    def iter_rows(self) -> Iterator[ParsedRow]:
        """Yield each row. After a quoting error, parsing resumes at the second line of the row."""
        reader = self._create_reader()
        while True:
            try:
                if (cells := next(reader, None)) is None:
                    return
            except csv.Error:
                cells = None
            source = "".join(self._row_lines)
            if "\\" in source and self._update_escape_style(source):
                reader = self._create_reader()
                continue
            if cells is None or (len(self._row_lines) > 1 and self._has_merged_rows(source)):
                if cells is None:
                    self._last_unclosed_line_number = max(
                        self._last_unclosed_line_number,
                        self._line_number + len(self._row_lines) - 2,
                    )
                source = self._row_lines[0]
                self._pending_lines.extendleft(reversed(self._row_lines[1:]))
                del self._row_lines[1:]
                # TSV is often written without quoting.
                is_unquoted = cells is not None or self._header.delimiter == "\t"
                cells = self._split_unquoted(source) if is_unquoted else None
                reader = self._create_reader()
            elif '"' in source and not self._quoted_row_lines and STANDARD_QUOTING.search(source):
                self._quoted_row_lines = self._row_lines.copy()
            yield ParsedRow(self._line_number, cells, source)
            self._line_number += len(self._row_lines)
            self._row_lines.clear()

    def _create_reader(self) -> Iterator[list[str]]:
        return create_reader(
            self._iter_lines(),
            self._header.delimiter,
            self._style,
            skip_initial_space=self._header.skip_initial_space,
        )

    def _iter_lines(self) -> Iterator[str]:
        # A quotation that is open at the end of a line of a failed row fails at the same position.
        # Ending the input there keeps the parse time linear.
        while not (self._row_lines and self._line_number <= self._last_unclosed_line_number):
            line = self._pending_lines.popleft() if self._pending_lines else next(self._lines, None)
            if line is None:
                return
            self._row_lines.append(line)
            yield line

    def _split_unquoted(self, line: str) -> list[str]:
        if self._style is EscapeStyle.DATABASE:
            line = re.sub(r'\\.|"', lambda match: '\\"' if match[0] == '"' else match[0], line)
            line = line.rstrip("\r\n") + "\n"
            return next(create_reader([line, "\n"], self._header.delimiter, self._style))
        return line.rstrip("\r\n").split(self._header.delimiter)

    def _update_escape_style(self, source: str) -> bool:
        """Detect the style if `source` has a new trigger. Return whether to parse the row again."""
        remaining_triggers = [item for item in self._escape_triggers if item not in source]
        if self._style is not EscapeStyle.NONE or remaining_triggers == self._escape_triggers:
            return False
        self._escape_triggers = remaining_triggers
        self._pending_lines.extendleft(reversed(self._row_lines))
        self._pending_lines.extend(islice(self._lines, _SAMPLE_LINE_COUNT))
        self._row_lines.clear()
        sample = [*self._quoted_row_lines, *self._pending_lines]
        self._style = detect_escape_style(
            sample, self._header.delimiter, len(self._header.column_names)
        )
        if self._style is not EscapeStyle.NONE:
            self._add_notice(
                f"the backslash escapes are decoded as {self._style.value}; "
                "offsets refer to the decoded text"
            )
        elif any(map(_CONTROL_ESCAPE.search, sample)):
            self._add_notice(r"\n, \r and \t are each read as two characters of the text")
        return True

    def _has_merged_rows(self, source: str) -> bool:
        """Return whether two stray quotation marks enclose lines that are each a complete row."""
        delimiter, column_count = self._header.delimiter, len(self._header.column_names)
        if source.count(delimiter) != (column_count - 1) * len(self._row_lines):
            return False
        if self._is_standard or self._style is EscapeStyle.QUOTES:
            return False
        rows = [line.split(delimiter) for line in self._row_lines]
        if column_count == 1 or any(len(cells) != column_count for cells in rows):
            return False
        if any(cell[:1] == " " for cells in rows for cell in cells) and delimiter in ",;":
            return False  # A space follows the punctuation of prose, but not a delimiter.
        key_columns = list(filter(_is_key_column, zip(*rows, strict=True)))
        # A comma also occurs in prose, so a valid quoted cell is split only at consecutive keys.
        if delimiter in "\t|":
            is_merged = bool(key_columns)
        elif key_columns:
            is_merged = len(rows) > 2 and any(map(_is_consecutive, key_columns))
        else:
            return False
        self._add_notice(
            "a quotation mark is read as text, because each line that it encloses is a complete row"
            if is_merged
            else "a quoted cell is read as one value, although each of its lines resembles a row"
        )
        return is_merged

    def _add_notice(self, description: str) -> None:
        self._notices.add_loss(f"{self._file_name}:{self._line_number}", description)


def _is_key_column(cells: tuple[str, ...]) -> bool:
    """Return whether `cells` are codes with the same punctuation, and not a numbered list."""
    keys = [cell.strip() for cell in cells]
    return (
        all(map(_KEY.fullmatch, keys))
        and len({re.sub(r"\w", "", key) for key in keys}) == 1
        and (keys[1] != "1" or keys[0] == "0" or len(set(keys)) == 1)
    )


def _is_consecutive(keys: tuple[str, ...]) -> bool:
    serial_numbers = [int(re.sub(r"\D", "", key)) for key in keys]
    return all(right == left + 1 for left, right in pairwise(serial_numbers))
