"""CoNLL: one token per line, with a BIO, IOB1, IO, BIOES or BILOU tag in the last column."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO
from urllib.parse import quote, unquote

from pharmatag.document import Document, Sentence, collect_labels
from pharmatag.errors import IssueHandler, make_annotation_warning
from pharmatag.formats.decoding import MAX_DOCUMENT_CHARACTERS
from pharmatag.formats.files import InputFile
from pharmatag.formats.records import LENGTH_ERROR, InvalidRecordError, ReaderOptions, ReadResult
from pharmatag.formats.token_tags import apply_tag

_DOCUMENT_MARKER = "-DOCSTART-"
_LOOKAHEAD_LINE_COUNT = 20_000  # This many lines are searched for a document marker.
_MAX_OFFSET_DIGITS = 18  # `int` rejects thousands of digits. A truncated offset is still too large.
_COMMENT = re.compile(r"# [\w .]+ = [^\t]*")  # Any other line that starts with # is a token.

# The items are (line_number, cells, starts_sentence). A named tuple per token would be slower.
_Line = tuple[int, list[str], bool]


def read_file(file: InputFile, options: ReaderOptions) -> Iterator[ReadResult]:
    for id, line_number, lines in _iter_blocks(_split_lines(file)):
        options.annotated_origins.add(origin := f"{file.name}:{line_number}")
        yield origin, _parse_block(id, lines, file.name, options)


def _split_lines(file: InputFile) -> Iterator[_Line]:
    starts_sentence = True
    for line_number, line in enumerate(file.iter_lines(), 1):
        line = line.strip(" \t\r\n")
        if line and not (starts_sentence and _COMMENT.fullmatch(line)):
            separator = "\t" if "\t" in line else " "
            cells = line.split(separator)
            if "" in cells or (separator == "\t" and " " in line):  # The columns are padded.
                cells = [cell for padded_cell in cells if (cell := padded_cell.strip(" "))]
            yield line_number, cells, starts_sentence
            starts_sentence = cells[0] == _DOCUMENT_MARKER
        else:
            starts_sentence = True


def _iter_blocks(lines: Iterator[_Line]) -> Iterator[tuple[str, int, list[_Line]]]:
    """Yield each document's id, first line number and lines.

    A document starts at a marker. In a file without markers, each sentence is a document, unless
    its offsets continue those of the previous sentence. Label Studio writes one marker without an
    id for the entire file, so such a marker on the first line does not count.
    """
    first_lines = list(islice(lines, _LOOKAHEAD_LINE_COUNT))
    if (
        first_lines
        and first_lines[0][1][0] == _DOCUMENT_MARKER
        and _get_id(first_lines[0][1]) is None
    ):
        del first_lines[0]
    has_markers = any(cells[0] == _DOCUMENT_MARKER for _, cells, _ in first_lines)
    id, start_line_number = "", 0
    block: list[_Line] = []
    for line in chain(first_lines, lines):
        line_number, cells, starts_sentence = line
        is_marker = cells[0] == _DOCUMENT_MARKER
        has_markers |= is_marker
        if is_marker or (
            starts_sentence
            and block
            and not has_markers
            and not _is_continuation(block[-1][1], cells)
        ):
            if block or id:
                yield id, start_line_number, block
            id, block = "", []
        if not (block or id):
            start_line_number = line_number
        if is_marker:
            id = _get_id(cells) or ""
        else:
            block.append(line)
    if block or id:
        yield id, start_line_number, block


def _get_id(marker_cells: list[str]) -> str | None:
    return next((unquote(cell[3:]) for cell in marker_cells if cell.startswith("id=")), None)


def _is_continuation(previous_cells: list[str], cells: list[str]) -> bool:
    return (
        _has_offsets(previous_cells)
        and _has_offsets(cells)
        and int(previous_cells[2][:_MAX_OFFSET_DIGITS]) <= int(cells[1][:_MAX_OFFSET_DIGITS])
    )


def _has_offsets(cells: list[str]) -> bool:
    """Return whether `cells` has the layout `token start end tag`."""
    return len(cells) == 4 and cells[1].isdecimal() and cells[2].isdecimal()


def _parse_block(
    id: str, lines: list[_Line], file_name: str, options: ReaderOptions
) -> Document | InvalidRecordError:
    """Build a document. Without offsets, spaces separate tokens and newlines separate sentences."""
    document, segments, end = Document(id, ""), [], 0
    open_label = None  # This is the label of the entity that the next token may extend.
    for line_number, cells, starts_sentence in lines:
        token, start = cells[0], int(cells[1][:_MAX_OFFSET_DIGITS]) if _has_offsets(cells) else -1
        if start < end:
            start = end + 1 if end else 0
        if start > MAX_DOCUMENT_CHARACTERS:
            return InvalidRecordError(LENGTH_ERROR)
        if start > end:
            segments.append(("\n" if starts_sentence and end else " ").ljust(start - end))
        segments.append(token)
        end = start + len(token)
        if not options.annotations:
            continue

        if starts_sentence:
            document.sentences.append(Sentence(start, end))
            open_label = None
        document.sentences[-1].end = end
        tag = cells[-1] if len(cells) > 1 else ""
        if tag == "O":  # Most tokens have this tag, and they do not need an origin.
            open_label = None
            continue
        try:
            origin = f"{file_name}:{line_number}"
            open_label = apply_tag(document.entities, tag, (start, end), open_label, origin)
        except ValueError:
            return InvalidRecordError(
                f"line {line_number} does not end in a tag such as O or B-Drug"
            )
    document.text = "".join(segments)
    for entity in document.entities:
        entity.text = entity.extract_text(document.text)
    return document


def write_stream(
    documents: Iterable[Document], stream: IO[bytes], on_problem: IssueHandler
) -> None:
    """Write one line per token with its offsets and its BIO tag."""
    # These modules import numba, which the reader does not need.
    from pharmatag.text.bio import encode_tags, get_tag_names
    from pharmatag.text.sentences import split_sentences
    from pharmatag.text.tokens import tokenize

    for position, document in enumerate(documents, 1):
        origin = f"document {position}"
        entities = [replace(entity, origin=entity.origin or origin) for entity in document.entities]
        labels = collect_labels([document])
        tag_names = [re.sub(r"\s", "_", name) for name in get_tag_names(labels)]
        for entity in entities:
            if (label := re.sub(r"\s", "_", entity.label)) != entity.label:
                on_problem(make_annotation_warning(entity, f"is written with the label {label}"))
        tokens = tokenize([document.text])
        tags = encode_tags([replace(document, entities=entities)], tokens, labels, on_problem)
        # A sentence boundary inside an entity is omitted, because it would split the entity.
        sentence_starts = {
            index
            for index in split_sentences(tokens)[:-1].tolist()
            if not tag_names[tags[index]].startswith("I")
        }

        lines = [f"{_DOCUMENT_MARKER}\tid={quote(document.id)}\t-X-\tO\n"]
        rows = zip(tokens.starts.tolist(), tokens.ends.tolist(), tags.tolist(), strict=True)
        for index, (start, end, tag) in enumerate(rows):
            prefix = "\n" if index in sentence_starts else ""
            lines.append(f"{prefix}{document.text[start:end]}\t{start}\t{end}\t{tag_names[tag]}\n")
        stream.write("".join([*lines, "\n"]).encode())
