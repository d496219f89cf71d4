"""Writers for entity tables in CSV, TSV and Parquet."""

import csv
import io
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import batched, chain
from typing import IO

from pharmatag.document import Document, Relation, Sentence
from pharmatag.errors import IssueHandler
from pharmatag.formats.jsonl import encode_json_cell, serialize_items

COLUMN_TYPES = {
    "id": "string",
    "start": "int64",
    "end": "int64",
    "label": "string",
    "text": "string",
    "score": "double",
    "fragments": "string",
    "sentence_start": "int64",
    "sentence_end": "int64",
    "sentence_positive": "bool",
    "sentence_score": "double",
    "meta": "string",
    "entity_id": "string",
    "attributes": "string",
    "attribute_scores": "string",
    "concepts": "string",
    "relations": "string",
}
# A spreadsheet evaluates such a cell. Leading apostrophes match too, so escaping is reversible.
FORMULA_PATTERN = re.compile(r"'*(\s*[=+\-@]|[\t\r])")

_ROW_GROUP_SIZE = 32_768

Cells = tuple[object, ...]


def write_delimited(
    documents: Iterable[Document], stream: IO[bytes], _: IssueHandler, *, delimiter: str
) -> None:
    text_stream = io.TextIOWrapper(stream, "utf-8", newline="")
    try:
        writer = csv.writer(text_stream, delimiter=delimiter)
        writer.writerow(COLUMN_TYPES)
        writer.writerows(
            [None if cell is None else _escape_cell(cell) for cell in row]
            for document in documents
            for row in _build_rows(document)
        )
    finally:
        text_stream.detach()  # The caller closes `stream`.


def write_parquet(documents: Iterable[Document], stream: IO[bytes], _: IssueHandler) -> None:
    import pyarrow as pa  # The import is slow, and only Parquet needs it.
    import pyarrow.parquet as pq

    schema = pa.schema({name: pa.type_for_alias(alias) for name, alias in COLUMN_TYPES.items()})
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for rows in batched(chain.from_iterable(map(_build_rows, documents)), _ROW_GROUP_SIZE):
            writer.write_batch(pa.record_batch(list(zip(*rows, strict=True)), schema=schema))


def _build_rows(document: Document) -> list[Cells]:
    """Return one row per entity and per positive sentence without an entity, and at least one.

    A relation is stored in the row of its head entity.
    """
    sentences = sorted(document.sentences, key=lambda sentence: sentence.start)
    starts = [sentence.start for sentence in sentences]
    unwritten_indices = {index for index, sentence in enumerate(sentences) if sentence.positive}
    meta = encode_json_cell(document.meta) if document.meta else None
    empty_relations = None if document.relations is None else "[]"
    relations_by_head: dict[str, list[Relation]] = defaultdict(list)
    for relation in document.relations or ():
        relations_by_head[relation.head].append(relation)

    rows: list[Cells] = []
    for entity in document.entities:
        index = bisect_right(starts, entity.start) - 1
        sentence = None
        if index >= 0 and entity.start < sentences[index].end:
            sentence = sentences[index]
            unwritten_indices.discard(index)
        relations = relations_by_head.get(entity.id)
        rows.append(
            (
                document.id,
                entity.start,
                entity.end,
                entity.label,
                entity.text or entity.extract_text(document.text),
                entity.score,
                ";".join(f"{start} {end}" for start, end in entity.fragments) or None,
                *_get_sentence_cells(sentence),
                meta,
                entity.id or None,
                encode_json_cell(entity.attributes) if entity.attributes else None,
                encode_json_cell(entity.attribute_scores) if entity.attribute_scores else None,
                encode_json_cell(serialize_items(entity.concepts)) if entity.concepts else None,
                encode_json_cell(serialize_items(relations)) if relations else empty_relations,
            )
        )
    unwritten_sentences = [sentences[index] for index in sorted(unwritten_indices)]
    return rows + [
        (document.id, *[None] * 6, *_get_sentence_cells(item), meta, *[None] * 4, empty_relations)
        for item in (unwritten_sentences if rows or unwritten_sentences else [None])
    ]


def _get_sentence_cells(sentence: Sentence | None) -> Cells:
    if sentence is None:
        return None, None, None, None
    return sentence.start, sentence.end, sentence.positive, sentence.score


def _escape_cell(cell: object) -> object:
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"'{cell}" if isinstance(cell, str) and FORMULA_PATTERN.match(cell) else cell
