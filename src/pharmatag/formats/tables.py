"""Conversion of CSV and Parquet rows to documents. A row is either a document or an entity."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any

from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats import fields, spans, token_tags
from pharmatag.formats.field_names import (
    TEXT_FIELDS,
    find_field,
    find_id_field,
    resolve_field_mapping,
)
from pharmatag.formats.records import (
    MALFORMED_VALUE_ERRORS,
    InvalidRecordError,
    ReaderOptions,
    ReadResult,
    parse_int,
)

Row = tuple[str, dict[str, Any] | InvalidRecordError]  # The first item is the file and line.

_SAMPLE_ROW_COUNT = 20
# In an entity table, the column "sentence" is the context of the mention.
_DOCUMENT_COLUMNS = [name for name in TEXT_FIELDS if name != "sentence"]
_MENTION_COLUMNS = ("text", "mention", "word", "entity", "entity_text", "span", "span_text")
_NON_ENTITY_COLUMNS = {
    *("id", "entity_id", "fragments", "meta", "relations"),
    *("sentence_start", "sentence_end", "sentence_positive", "sentence_score"),
}


def read_rows(
    column_names: list[str], rows: Iterator[Row], file_name: str, options: ReaderOptions
) -> Iterator[ReadResult]:
    """Yield one document per row, or per group of consecutive rows in a table of entities."""
    if len(set(named_columns := list(filter(None, column_names)))) < len(named_columns):
        repeated_name = Counter(named_columns).most_common(1)[0][0]
        raise PharmatagError(f"{file_name}: the column {repeated_name!r} is repeated; rename one")
    has_offsets = options.annotations and all(spans.find_keys(tuple(column_names))[0][:3])
    sample_rows = list(islice(rows, _SAMPLE_ROW_COUNT if has_offsets else 0))
    rows = chain(sample_rows, rows)
    if is_entity_table(column_names) and not options.annotations:
        raise PharmatagError(f"{file_name}: the file is an entity table and has no document text")
    if is_entity_table(column_names) or _are_entity_rows(sample_rows, options):
        yield from _read_entity_rows(column_names, rows, file_name, options)
        return
    try:
        resolve_field_mapping(tuple(column_names), options.text_field, options.id_field)
    except InvalidRecordError as error:
        if not token_tags.has_token_fields(tuple(column_names)):
            raise PharmatagError(f"{file_name}: {error}") from None
    for origin, row in rows:
        yield fields.parse_record(row, origin, options) if isinstance(row, dict) else (origin, row)


def is_entity_table(column_names: list[str]) -> bool:
    """Return whether `column_names` identify a table that pharmatag wrote."""
    return {"id", "start", "end", "label", "sentence_positive"} <= set(column_names)


def _are_entity_rows(rows: list[Row], options: ReaderOptions) -> bool:
    """Return whether most labelled `rows` have offsets, as opposed to dates or durations."""
    results = [
        _has_text_offsets(row, options)
        for _, row in rows
        if isinstance(row, dict) and row.get(spans.find_keys(tuple(row))[0][2] or "")
    ]
    return 2 * sum(results) > len(results)


def _has_text_offsets(row: dict[str, Any], options: ReaderOptions) -> bool:
    """Return whether the start and end of `row` are consistent with its text cells."""
    start_key, end_key, _, text_key, *_ = spans.find_keys(names := tuple(row))[0]
    try:
        start, end = parse_int(row[start_key or ""]), parse_int(row[end_key or ""])
    except TypeError, ValueError:
        return False
    if not 0 <= start < end < 10**7:
        return False
    if not find_field(names, [options.text_field] if options.text_field else _DOCUMENT_COLUMNS):
        return True
    mentions = (row[name] for key in _MENTION_COLUMNS if (name := find_field(names, [key])))
    if any(isinstance(mention, str) and len(mention) == end - start for mention in mentions):
        return True
    text = row[text_key] if text_key else None
    if not isinstance(text, str) or end > len(text):
        return False
    # In a copy of the full text, an entity starts and ends at word boundaries.
    splits_word = any(
        offset and text[offset - 1 : offset + 1].isalnum() for offset in {start, end} - {len(text)}
    )
    return not splits_word and text[start:end] == text[start:end].strip()


def _read_entity_rows(
    column_names: list[str], rows: Iterator[Row], file_name: str, options: ReaderOptions
) -> Iterator[ReadResult]:
    id_column = find_id_field(column_names, options.id_field)
    if id_column is None:
        raise PharmatagError(
            f"{file_name}: the entity table has no document id column; set it with --id-field"
        )

    def iter_valid_rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for origin, row in rows:
            if isinstance(row, dict):
                yield origin, row
            else:
                options.report_warning(origin, f"{row}, and is dropped")

    # Adjacent documents that share an id remain separate if their metadata differs.
    groups = groupby(iter_valid_rows(), lambda item: (item[1].pop(id_column), item[1].get("meta")))
    for (id, _), group in groups:
        group_rows = list(group)
        try:
            yield group_rows[0][0], _build_document(fields.parse_id(id), group_rows, options)
        except InvalidRecordError as error:
            yield group_rows[0][0], error


def _build_document(
    id: str, rows: Iterable[tuple[str, dict[str, Any]]], options: ReaderOptions
) -> Document:
    """Return the document of `rows`. Its text is empty unless the rows repeat the full text."""
    document, sentences_by_start = Document(id, ""), {}
    for origin, row in rows:
        try:
            _add_entity(document, row, origin, options)
            if row.get("sentence_start") not in (None, ""):
                sentence = spans.parse_sentence(row, key_prefix="sentence_")
                sentences_by_start[sentence.start] = sentence
            if row.get("meta"):
                document.meta = dict(spans.decode_json_cell(row["meta"]))
            if row.get("relations"):
                relations = list(spans.decode_json_cell(row["relations"]))
                spans.add_annotations(document, "relations", relations, origin, options)
        except MALFORMED_VALUE_ERRORS:
            options.report_warning(
                origin, "the row has an invalid offset, label, score or JSON cell"
            )
    document.sentences = [sentences_by_start[start] for start in sorted(sentences_by_start)]
    return document


def _add_entity(
    document: Document, row: dict[str, Any], origin: str, options: ReaderOptions
) -> None:
    """Add the entity in `row`, if it has one. Unknown columns become attributes."""
    span = {
        name: cell
        for name, cell in row.items()
        if cell is not None and cell != "" and name not in _NON_ENTITY_COLUMNS
    }
    if not any(spans.find_keys(tuple(span))[0][:3]):
        return
    if row.get("fragments"):
        span["fragments"] = [fragment.split() for fragment in row["fragments"].split(";")]
    if row.get("entity_id") not in (None, ""):
        span["id"] = row["entity_id"]
    for entity in spans.parse_span(span, origin, options):
        if "fragments" not in row and len(entity.text) >= entity.end + (entity.start == 0):
            document.text, entity.text = entity.text, ""
        document.entities.append(entity)
