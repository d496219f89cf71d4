"""Reader for PubTator: `id|t|title`, `id|a|abstract`, then a tab-separated line per annotation."""

import re
from collections.abc import Iterator

from pharmatag.document import Document
from pharmatag.formats.files import InputFile
from pharmatag.formats.records import (
    CONCEPT_RELATIONS_KEY,
    InvalidRecordError,
    ReaderOptions,
    ReadResult,
    make_entity,
    parse_concept_codes,
)

_PASSAGE_LINE = re.compile(r"([^|\t]+)\|([a-zA-Z])\|(.*)", re.DOTALL)
_RELATION_COLUMNS = ("type", "entity1", "entity2", "novel")  # These are BioRED's infon keys.

Block = list[tuple[str, str]]  # Each item is (origin, line).


def read_file(file: InputFile, options: ReaderOptions) -> Iterator[ReadResult]:
    for block in _iter_blocks(file):
        yield block[0][0], _parse_block(block, options)


def _iter_blocks(file: InputFile) -> Iterator[Block]:
    """Yield each document's lines. One starts at a title, or at a new id after a blank line."""
    block: Block = []
    follows_blank_line = False
    for line_number, line in enumerate(file.iter_lines(), 1):
        if line.strip():
            passage = _PASSAGE_LINE.match(line)
            is_title = passage and passage[2].lower() == "t"
            if block and (
                is_title or (follows_blank_line and _get_id(line) != _get_id(block[0][1]))
            ):
                yield block
                block = []
            block.append((f"{file.name}:{line_number}", line.rstrip("\r\n")))
        follows_blank_line = not line.strip()
    if block:
        yield block


def _parse_block(block: Block, options: ReaderOptions) -> Document | InvalidRecordError:
    document, passages = Document(_get_id(block[0][1]), ""), []
    if not _PASSAGE_LINE.match(block[0][1]):
        return InvalidRecordError("the record does not start with a title line such as 123|t|Title")
    for origin, line in block:
        cells, passage = line.split("\t"), _PASSAGE_LINE.match(line)
        has_document_id = _get_id(line) == document.id
        if not has_document_id and (len(cells) == 1 or passage):
            return InvalidRecordError("a text line does not start with the id of the title line")
        if passage:
            passages.append(passage[3])
        elif not options.annotations:
            options.annotated_origins.add(block[0][0])
        elif not (has_document_id and _add_annotation(document, cells, origin)):
            reason = "the line is dropped: it requires the document id, start, end, text and type"
            options.report_warning(origin, reason)
    document.text = " ".join(passages)
    return document


def _add_annotation(document: Document, cells: list[str], origin: str) -> bool:
    """Add the mention or concept relation in `cells` to `document`. Return False if invalid."""
    try:
        "".join(cells).encode()  # This raises for undecodable bytes.
        if len(cells) >= 4 and cells[1][:1].isalpha():
            relation = dict(zip(_RELATION_COLUMNS, cells[1:], strict=False))
            document.meta.setdefault(CONCEPT_RELATIONS_KEY, []).append(relation)
            return True
        entity = make_entity([cells[1:3]], cells[4], cells[3], origin)
    except IndexError, ValueError:
        return False
    entity.concepts = parse_concept_codes("".join(cells[5:6]))
    if individual_mentions := "|".join(filter(None, cells[6:])):
        entity.attributes["individual_mentions"] = individual_mentions
    document.entities.append(entity)
    return True


def _get_id(line: str) -> str:
    return re.split(r"[|\t]", line, maxsplit=1)[0].strip()
