"""The native JSON Lines format, with one document per line.

The decoder accepts only the output of `encode_document`. User files go through `reading.read`.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import orjson

from pharmatag.document import Concept, Document, Entity, Relation, Sentence
from pharmatag.errors import IssueHandler, PharmatagError
from pharmatag.utils.atomic import write_atomically


def encode_document(document: Document) -> bytes:
    """Return `document` as one line with its newline. Optional keys are written only if set."""
    record: dict[str, Any] = {
        "id": document.id,
        "text": document.text,
        "entities": [_serialize_entity(entity) for entity in document.entities],
        "sentences": [
            {"start": item.start, "end": item.end, "positive": item.positive, "score": item.score}
            for item in document.sentences
        ],
    }
    if document.relations is not None:
        record["relations"] = serialize_items(document.relations)
    if document.meta:
        record["meta"] = document.meta
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def encode_json_cell(value: object) -> str:
    """Return `value` as JSON text, for a table cell or a BioC infon."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def serialize_items(items: Iterable[Concept | Relation]) -> list[dict[str, object]]:
    """Return `items` as JSON objects, without a `name` or `score` that is not set."""
    return [
        {
            key: value
            for key in item.__match_args__
            if (value := getattr(item, key)) is not None and (value or key != "name")
        }
        for item in items
    ]


def decode_document(line: bytes, origin: str = "") -> Document:
    """Return the document in `line`. `origin` is the file and line, for entities and errors."""
    try:
        record = orjson.loads(line)
        relations = record.get("relations")
        return Document(
            record["id"],
            record["text"],
            [_deserialize_entity(origin, **entity) for entity in record.get("entities", ())],
            [Sentence(**sentence) for sentence in record.get("sentences", ())],
            record.get("meta", {}),
            relations=relations and [Relation(**relation) for relation in relations],
        )
    except AttributeError, KeyError, TypeError, ValueError:
        reason = "the line is not a document in pharmatag's JSON Lines format"
        raise PharmatagError(f"{origin}: {reason}" if origin else reason) from None


def load_documents(path: Path) -> Iterator[Document]:
    with path.open("rb") as file:
        for line_number, line in enumerate(file, 1):
            yield decode_document(line, f"{path}:{line_number}")


def save_documents(documents: Iterable[Document], path: Path) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines(map(encode_document, documents))


def write_stream(documents: Iterable[Document], stream: IO[bytes], _: IssueHandler) -> None:
    stream.writelines(map(encode_document, documents))


def _serialize_entity(entity: Entity) -> dict[str, Any]:
    record = {"start": entity.start, "end": entity.end, "label": entity.label, "text": entity.text}
    if entity.id:
        record = {"id": entity.id} | record
    if entity.score is not None:
        record["score"] = entity.score
    if entity.fragments:
        record["fragments"] = entity.fragments
    if entity.attributes:
        record["attributes"] = entity.attributes
    if entity.attribute_scores:
        record["attribute_scores"] = entity.attribute_scores
    if entity.concepts:
        record["concepts"] = serialize_items(entity.concepts)
    return record


def _deserialize_entity(origin: str, **fields: Any) -> Entity:
    if "fragments" in fields:
        fields["fragments"] = tuple((start, end) for start, end in fields["fragments"])
    if "concepts" in fields:
        fields["concepts"] = tuple(Concept(**concept) for concept in fields["concepts"])
    return Entity(origin=origin, **fields)
