"""Reading of text files and standard input, which can contain one document or many records."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats import delimited, json_records
from pharmatag.formats.decoding import BOM, ENCODING_ERROR, MAX_DOCUMENT_CHARACTERS
from pharmatag.formats.files import InputFile
from pharmatag.formats.headers import MAX_HEADER_LINE_NUMBER
from pharmatag.formats.records import LENGTH_ERROR, InvalidRecordError, ReaderOptions, ReadResult

_MAX_DOCUMENT_BYTES = 4 * MAX_DOCUMENT_CHARACTERS
_FIRST_READ_BYTES = 1 << 16
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*("|$)|\s*\[\s*$')
# The first line has a title, and the second has an abstract with the same id.
_PUBTATOR_START = re.compile(r"\ufeff?\s*([^|\s]+)\|t\|[^\r\n]*[\r\n]+\1\|a\|")


def read_text(file: InputFile, options: ReaderOptions) -> str:
    """Return the content of `file`. Raise InvalidRecordError if it is not a readable text."""
    try:
        with file.open() as stream:
            data = stream.read(_FIRST_READ_BYTES)  # `read` allocates the requested size.
            if len(data) == _FIRST_READ_BYTES:
                data += stream.read(_MAX_DOCUMENT_BYTES)
    except OSError as error:
        raise InvalidRecordError(f"the file cannot be opened: {error.strerror}") from None
    if len(data) > _MAX_DOCUMENT_BYTES:
        raise InvalidRecordError(LENGTH_ERROR)
    with suppress(UnicodeError):
        text = options.decoder.decode_file(data, file.name)
        if text[:8].count("\0") <= 2:  # A higher count indicates binary data.
            return text
    raise InvalidRecordError(ENCODING_ERROR)


def detect_content_format(
    file: InputFile, result: Document | InvalidRecordError, options: ReaderOptions
) -> str | None:
    """Return the format of the records in `file`, or None if `file` is one document.

    `result` is the outcome of reading `file` as one document. Excel saves tables as .txt files.
    """
    if isinstance(result, Document):
        if _PUBTATOR_START.match(result.text):
            return "pubtator"
        if not delimited.may_start_table(result.text, options):
            return None
    with suppress(OSError, PharmatagError):  # `result` already reports the error.
        first_lines = list(islice(file.iter_lines(), MAX_HEADER_LINE_NUMBER))
        return "csv" if delimited.is_table(first_lines, file.name, options) else None
    return None


def read_stdin(file: InputFile, options: ReaderOptions) -> Iterator[ReadResult]:
    """Read standard input as JSON or as a table if it starts like one, or else as one document."""
    with file.open() as stream:
        lines = options.decoder.decode_lines(stream, file.name)
        buffered_lines = []
        for line in lines:
            buffered_lines.append(line)
            if line.removeprefix(BOM).strip():
                break
        if not buffered_lines:
            return
        is_json = _JSON_START.match(buffered_lines[-1].removeprefix(BOM))
        buffered_lines += islice(lines, 0 if is_json else MAX_HEADER_LINE_NUMBER)
        first_lines = [line.removeprefix(BOM) for line in buffered_lines]
        if is_json:
            yield from json_records.read_file(file, options, chain(first_lines, lines))
        elif delimited.is_table(first_lines, file.name, options):
            yield from delimited.read_file(file, options, chain(first_lines, lines))
        else:
            size = sum(map(len, buffered_lines))
            while size <= MAX_DOCUMENT_CHARACTERS and (line := next(lines, "")):
                buffered_lines.append(line)
                size += len(line)
            yield file.name, Document(file.relative_path, "".join(buffered_lines))
