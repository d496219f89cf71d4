"""Backslash escapes of PostgreSQL's COPY, MySQL and Spark in delimited files."""

import csv
import re
from collections.abc import Iterable, Iterator
from enum import Enum

_ESCAPE = re.compile(r"\\(.)", re.S)
_WINDOWS_PATH = re.compile(r"(\b[C-H]:|(?<![^\s\"])\\\\\w+)\\\w[^\s\"]*")
# The second group is not empty if the escaped character can be the initial of a word.
_ESCAPE_IN_CONTEXT = re.compile(r"\\(.)([a-z]?)", re.S)
# A database's text format has no quoted cell with a doubled quotation mark or a raw line break.
STANDARD_QUOTING = re.compile(r'[\t|]"[^\t|"]*(""|[^\\"\r]\r?\n[^\t|"]*")|\[\{"')
_CONTROL_CHARACTERS = dict(zip("nrtbfv0Z", "\n\r\t\b\f\v\0\x1a", strict=True))


class EscapeStyle(Enum):
    """The meaning of a backslash in a file. Each value describes the style in messages."""

    NONE = "none"
    QUOTES = "Spark's"  # It escapes only a quotation mark or a backslash.
    DATABASE = "PostgreSQL's or MySQL's"  # It also escapes delimiters and control characters.


def create_reader(
    lines: Iterable[str], delimiter: str, style: EscapeStyle, *, skip_initial_space: bool = False
) -> Iterator[list[str]]:
    """Return a strict CSV reader of `lines` that decodes the escapes of `style`."""
    literal_characters = '\\"' if style is EscapeStyle.QUOTES else f"\\\"'\r\n{delimiter}"

    def translate_escape(match: re.Match[str]) -> str:
        """Return the escape in the notation of `csv`, in which any escaped character is literal."""
        if match[1] in literal_characters:
            return match[0]
        if style is EscapeStyle.DATABASE and match[1] in _CONTROL_CHARACTERS:
            return "\\" + _CONTROL_CHARACTERS[match[1]]
        return "\\" + match[0]

    has_escapes = style is not EscapeStyle.NONE
    return csv.reader(
        (_ESCAPE.sub(translate_escape, line) for line in lines) if has_escapes else lines,
        delimiter=delimiter,
        escapechar="\\" if has_escapes else None,
        skipinitialspace=skip_initial_space,
        strict=True,
    )


def detect_escape_style(lines: list[str], delimiter: str, column_count: int) -> EscapeStyle:
    """Return the style of `lines`, which start at a row boundary.

    The style with the fewest malformed lines is selected. In a tie, a backslash is literal unless
    all escapes are valid and the rows are those of a database's text format.
    """
    sample = _WINDOWS_PATH.sub("", "".join(lines))
    escaped_characters = set(_ESCAPE.findall(sample))
    is_database_valid = escaped_characters <= {*_CONTROL_CHARACTERS, *"N.\\\"'\r\n", delimiter}
    has_null = bool(re.search(r"(?<![^,;|\t\n])\\N(?![^,;|\t\r\n])", sample))
    is_text_format = delimiter in "\t|" and _is_text_format(sample)
    styles = [EscapeStyle.NONE, EscapeStyle.QUOTES]
    if is_database_valid and (has_null or is_text_format):
        styles.insert(0, EscapeStyle.DATABASE)
    elif is_database_valid:  # Spark does not escape control characters, but MySQL does.
        styles.insert(1 if escaped_characters - set('\\"') else 2, EscapeStyle.DATABASE)
    return min(styles, key=lambda style: _count_errors(lines, delimiter, column_count, style))


def _is_text_format(sample: str) -> bool:
    """Return whether the backslashes of `sample` are escapes, and not separators between words."""
    escapes = set(_ESCAPE_IN_CONTEXT.findall(sample))
    if STANDARD_QUOTING.search(sample) or any(name == "r" and letter for name, letter in escapes):
        return False
    return any(name in "n\\\n" or (name in "rt" and not letter) for name, letter in escapes)


def _count_errors(lines: list[str], delimiter: str, column_count: int, style: EscapeStyle) -> int:
    reader, error_count = create_reader(lines, delimiter, style), 0
    while True:
        try:
            for cells in reader:
                error_count += len(cells) not in (0, column_count)
        except csv.Error:  # The reader resumes at the next line.
            error_count += 1
        else:
            return error_count
