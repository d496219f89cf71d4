"""Reader for a user's gazetteer, such as a formulary."""

import re
from collections.abc import Iterator
from pathlib import Path

from pharmatag.errors import PharmatagError, ignore_issue
from pharmatag.formats import delimited
from pharmatag.formats.decoding import ENCODING_ERROR, FileDecoder
from pharmatag.formats.field_names import find_field, normalize_field_name
from pharmatag.formats.files import InputFile, open_single_file
from pharmatag.formats.records import ReaderOptions
from pharmatag.formats.registry import detect_format

# "drug" is excluded because it could be the label in the first row of a table without a header.
_NAME_COLUMNS = ["name", "names", "nombre", "term", "término", "drug name", "principio activo"]
_LABEL_COLUMNS = ["label", "type", "entity type", "etiqueta", "tipo"]
_SINGLE_CELL = re.compile(r'"([^"]*)"|([^,;\t]*)')

LabelledName = tuple[str, str | None]
_GazetteerRow = tuple[str, str, str]  # The items are the origin, the name and the label.


def read_gazetteer(path: Path, encoding: str | None = None) -> list[LabelledName]:
    """Return each distinct name with its label or None, in file order.

    The file has one name per line, or is a table with a name column and an optional label column.
    """
    file = open_single_file(path)
    file.decoder = FileDecoder(encoding)
    is_table = detect_format(file.relative_path) in ("csv", "tsv")
    entries: dict[LabelledName, None] = {}
    for origin, name, label in _read_table(file) if is_table else _read_lines(file):
        try:
            (name + label).encode()
        except UnicodeEncodeError:
            raise PharmatagError(f"{origin}: {ENCODING_ERROR}") from None
        if name := " ".join(name.split()):
            entries[name, label.strip() or None] = None
    file.decoder.log_encodings()
    if not entries:
        raise PharmatagError(f"{path}: the gazetteer contains no names")
    return list(entries)


def _read_lines(file: InputFile) -> Iterator[_GazetteerRow]:
    """Split each line at a tab. Commas occur in names such as 1,3-butanediol."""
    for line_number, line in enumerate(file.iter_lines(), 1):
        name, label, *_ = (*line.strip().split("\t"), "")
        if line_number > 1 or normalize_field_name(name) not in ("name", "names", "nombre"):
            yield f"{file.name}:{line_number}", name, label


def _read_table(file: InputFile) -> Iterator[_GazetteerRow]:
    options = ReaderOptions(ignore_issue)
    if (
        table := delimited.open_table(file.iter_lines(), file.name, _NAME_COLUMNS, options)
    ) is None:
        yield from _read_single_column(file)
        return
    name_column = find_field(table.column_names, _NAME_COLUMNS)
    label_column = find_field(table.column_names, _LABEL_COLUMNS)
    for origin, row in table.rows:
        if not isinstance(row, dict):
            raise PharmatagError(f"{origin}: {row}")
        yield origin, row[name_column or ""], row[label_column] if label_column else ""


def _read_single_column(file: InputFile) -> Iterator[_GazetteerRow]:
    """Read a CSV file without a header, in which a name that contains a comma is quoted."""
    for line_number, line in enumerate(file.iter_lines(), 1):
        origin = f"{file.name}:{line_number}"
        if not (match := _SINGLE_CELL.fullmatch(line.strip())):
            raise PharmatagError(f"{origin}: the row has several columns; add a header with 'name'")
        yield origin, match[1] or match[2] or "", ""
