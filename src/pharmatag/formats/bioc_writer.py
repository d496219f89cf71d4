"""Writers for BioC XML and BioC JSON."""

import re
from collections.abc import Iterable, Mapping
from typing import IO, TYPE_CHECKING

import orjson

from pharmatag.document import Document, Entity
from pharmatag.errors import InputIssue, IssueHandler
from pharmatag.formats.bioc import CONCEPT_INFONS, EMPTY_RELATIONS_INFON, Node
from pharmatag.formats.jsonl import encode_json_cell, serialize_items
from pharmatag.formats.records import (
    CONCEPT_RELATIONS_KEY,
    format_attribute_value,
    get_export_ids,
    parse_attribute_value,
    parse_concept_codes,
)

if TYPE_CHECKING:
    from lxml.etree import _Element

_INVALID_XML_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_RESERVED_INFONS = {
    *("id", "type", "label", "score", "attributes", "attribute_scores", "concepts"),
    *CONCEPT_INFONS,
}


def write_xml(documents: Iterable[Document], stream: IO[bytes], on_problem: IssueHandler) -> None:
    from lxml import etree  # The import is slow, and only XML needs it.

    replacement_count = 0

    def escape_text(value: object) -> str:
        nonlocal replacement_count
        text, count = _INVALID_XML_CHARACTER.subn(" ", str(value))
        replacement_count += count
        return text

    def build_element(tag: str, node: Node) -> _Element:
        element = etree.Element(tag)
        for key, value in node.items():
            if key == "infons":
                for name, text in value.items():
                    etree.SubElement(element, "infon", key=escape_text(name)).text = escape_text(
                        text
                    )
            elif isinstance(value, list):
                element.extend(build_element(key.removesuffix("s"), child) for child in value)
            elif tag in ("location", "node") or (key == "id" and tag != "document"):
                element.set(key, escape_text(value))
            else:
                etree.SubElement(element, key).text = escape_text(value)
        return element

    stream.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    stream.write(b"<collection>\n<source>pharmatag</source>\n<date/>\n<key/>\n")
    for position, document in enumerate(documents, 1):
        replacement_count = 0
        element = build_element("document", _build_document_node(document))
        stream.write(etree.tostring(element, encoding="utf-8", pretty_print=True))
        if replacement_count:
            reason = f"XML cannot store control characters: {replacement_count} become spaces"
            on_problem(InputIssue("annotation", f"document {position}", reason))
    stream.write(b"</collection>\n")


def write_json(documents: Iterable[Document], stream: IO[bytes], _: IssueHandler) -> None:
    stream.write(b'{"source": "pharmatag", "date": "", "key": "", "infons": {}, "documents": [')
    for index, document in enumerate(documents):
        stream.write((b",\n" if index else b"\n") + orjson.dumps(_build_document_node(document)))
    stream.write(b"\n]}\n")


def _build_document_node(document: Document) -> Node:
    """Return `document` as BioC JSON, with keys in the element order that the BioC DTD requires."""
    ids = get_export_ids(document, r"\S+")
    id_map = {entity.id: id for entity, id in zip(document.entities, ids, strict=True)}
    annotations = [
        {
            "id": id,
            "infons": _build_entity_infons(entity),
            "locations": [{"offset": start, "length": end - start} for start, end in entity.spans],
            "text": entity.text or entity.extract_text(document.text),
        }
        for entity, id in zip(document.entities, ids, strict=True)
    ]
    relations = [
        {
            "id": f"R{index + 1}",
            "infons": _format_infons({"type": relation.label, "score": relation.score}),
            "nodes": [
                {"refid": id_map[relation.head], "role": "head"},
                {"refid": id_map[relation.tail], "role": "tail"},
            ],
        }
        for index, relation in enumerate(document.relations or ())
    ]
    meta: Node = document.meta | (
        {EMPTY_RELATIONS_INFON: "true"} if document.relations == [] else {}
    )
    items = meta.get(CONCEPT_RELATIONS_KEY)
    has_concept_relations = isinstance(items, list) and all(type(item) is dict for item in items)
    concept_relations: Iterable[Node] = (
        meta.pop(CONCEPT_RELATIONS_KEY) if has_concept_relations else ()
    )
    passage = {"infons": {}, "offset": 0, "text": document.text, "sentences": []}
    return {
        "id": document.id,
        "infons": _format_infons(meta),
        "passages": [passage | {"annotations": annotations, "relations": relations}],
        "annotations": [],
        "relations": [
            {"id": f"C{index + 1}", "infons": _format_infons(infons), "nodes": []}
            for index, infons in enumerate(concept_relations)
        ],
    }


def _build_entity_infons(entity: Entity) -> dict[str, str]:
    """Return one infon per attribute, and JSON infons for values that a string cannot represent."""
    infons: dict[str, object] = {"type": entity.label, "score": entity.score}
    json_attributes = {}
    for name, value in entity.attributes.items():
        text = format_attribute_value(value)
        if name.lower() in _RESERVED_INFONS or parse_attribute_value(text) != value:
            json_attributes[name] = value
        else:
            infons[name] = text
    infons["attributes"] = json_attributes or None
    infons["attribute_scores"] = entity.attribute_scores or None
    if entity.concepts:
        codes = (f"{item.system}:{item.code}".removeprefix(":") for item in entity.concepts)
        infons["identifier"] = identifier = "|".join(codes)
        if parse_concept_codes(identifier) != entity.concepts:
            infons["concepts"] = serialize_items(entity.concepts)
    return _format_infons(infons)


def _format_infons(values: Mapping[str, object]) -> dict[str, str]:
    return {
        key: encode_json_cell(value) if isinstance(value, list | dict) else str(value)
        for key, value in values.items()
        if value is not None
    }
