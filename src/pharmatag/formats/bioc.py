"""Reader for BioC. XML is converted to the structure of BioC JSON, so both use one parser."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pharmatag.document import Document, Entity, Relation, Span
from pharmatag.errors import PharmatagError
from pharmatag.formats.decoding import MAX_DOCUMENT_CHARACTERS
from pharmatag.formats.files import InputFile
from pharmatag.formats.records import (
    CONCEPT_RELATIONS_KEY,
    LENGTH_ERROR,
    MALFORMED_VALUE_ERRORS,
    InvalidRecordError,
    ReaderOptions,
    ReadResult,
    clear_unused_ids,
    make_entity,
    parse_attribute_value,
    parse_concept_codes,
    parse_float,
    parse_int,
)
from pharmatag.formats.spans import DEFAULT_ENTITY_LABEL, set_entity_field

if TYPE_CHECKING:
    from lxml.etree import _Element

Node = dict[str, Any]  # A document, passage, sentence, annotation or relation.

# This document infon distinguishes an empty relation list from a missing one.
EMPTY_RELATIONS_INFON = "relations_annotated"
# These annotation infons contain concept codes. The value is the default system.
CONCEPT_INFONS = {"identifier": "", "concept_id": "", "mesh": "MESH", "omim": "OMIM", "cui": "UMLS"}

_DEFAULT_RELATION_LABEL = "Relation"
_REPEATED_TAGS = ("passage", "sentence", "annotation", "relation", "location", "node")
_MAX_ELEMENT_DEPTH = 4  # The deepest path is document/passage/sentence/annotation/location.
# Offsets count the code units of one of these encodings. The value is the unit's size in bytes.
_UNIT_SIZES = {"utf-32-le": 4, "utf-8": 1, "utf-16-le": 2}


def read_xml(file: InputFile, options: ReaderOptions) -> Iterator[ReadResult]:
    """Yield the documents of a BioC XML file. Their offsets are not validated."""
    from lxml import etree  # The import is slow, and only XML needs it.

    schema_error = PharmatagError(f"{file.name}: the XML is not a BioC collection")
    with file.open() as stream:
        # By default lxml loads no DTD and no external entity. `huge_tree` allows long text nodes.
        events = etree.iterparse(
            stream, tag="document", huge_tree=True, remove_comments=True, remove_pis=True
        )
        try:
            for _, element in events:
                collection = element.getparent()
                if collection is None or collection.tag != "collection":
                    raise schema_error
                origin = f"{file.name}:{element.sourceline}"
                try:
                    yield parse_record(_convert_element(element, file.name), origin, options)
                except InvalidRecordError as error:
                    yield origin, error
                element.clear()
                del collection[: collection.index(element)]
        except etree.XMLSyntaxError as error:
            origin = f"{file.name}:{error.lineno or 1}"
            raise PharmatagError(f"{origin}: the XML is truncated or malformed") from None
    if events.root.tag != "collection":
        raise schema_error


def parse_record(node: Node, origin: str, options: ReaderOptions) -> ReadResult:
    """Return the document that the BioC document `node` describes."""
    try:
        text, sections = _join_passages(node, _detect_offset_encoding(node))
        id = "" if node.get("id") is None else str(node["id"]).strip()
        document = Document(id, text, meta=dict(node.get("infons") or {}))
        if document.meta.pop(EMPTY_RELATIONS_INFON, None) and options.annotations:
            document.relations = []
        if any(section.get("annotations") for section, _ in sections):
            options.annotated_origins.add(origin)
        for section, shift in sections if options.annotations else ():
            if section is not node and section.get("infons"):
                options.losses.add_loss(origin, "the infons of a passage or sentence are dropped")
            for annotation in section.get("annotations") or ():
                _add_entity(document, annotation, shift, annotation.get("origin", origin), options)
            for relation in section.get("relations") or ():
                _add_relation(document, relation, relation.get("origin", origin), options)
    except InvalidRecordError as error:
        return origin, error
    except MALFORMED_VALUE_ERRORS:
        reason = "the record is not a BioC document: each passage requires an offset"
        return origin, InvalidRecordError(reason)
    clear_unused_ids(document)
    return origin, document


def _convert_element(element: _Element, file_name: str, depth: int = 0) -> Node:
    if depth > _MAX_ELEMENT_DEPTH:
        raise InvalidRecordError(
            f"the elements are nested deeper than BioC's {_MAX_ELEMENT_DEPTH} levels"
        )
    node: Node = {**element.attrib, "origin": f"{file_name}:{element.sourceline}", "infons": {}}
    for child in element:
        if child.tag == "infon":
            node["infons"][child.get("key", "")] = child.text or ""
        elif child.tag in _REPEATED_TAGS:
            node.setdefault(f"{child.tag}s", []).append(
                _convert_element(child, file_name, depth + 1)
            )
        elif child.tag in ("id", "offset", "text"):
            node[child.tag] = "".join(child.itertext()) if len(child) else child.text or ""
    return node


def _detect_offset_encoding(document: Node) -> str:
    """Return the key of _UNIT_SIZES under which the most annotations select their mention text."""
    match_counts = dict.fromkeys(_UNIT_SIZES, 0)
    for encoding, unit_size in _UNIT_SIZES.items():
        text, sections = _join_passages(document, encoding)
        if text.isascii():
            break
        encoded_text, annotation_count = text.encode(encoding, "replace"), 0
        for section, shift in sections:
            for annotation in section.get("annotations") or ():
                annotation_count += 1
                with suppress(*MALFORMED_VALUE_ERRORS):  # `_add_entity` reports the annotation.
                    start, end = (
                        unit_size * offset for offset in _parse_spans(annotation, shift)[0]
                    )
                    match_counts[encoding] += (
                        encoded_text[start:end].decode(encoding) == annotation["text"]
                    )
        if match_counts[encoding] == annotation_count:
            break
    return max(match_counts, key=match_counts.__getitem__)


def _parse_spans(annotation: Node, shift: int) -> list[Span]:
    return [
        (start := parse_int(location["offset"]) + shift, start + parse_int(location["length"]))
        for location in annotation["locations"]
    ]


def _join_passages(document: Node, encoding: str) -> tuple[str, list[tuple[Node, int]]]:
    """Return the text, and the document, passage and sentence nodes with their offset shifts.

    Each passage starts at its offset in code units of `encoding`.
    """
    segments, length, sections = [], 0, [(document, 0)]
    for passage in document["passages"]:
        for section in (passage, *(passage.get("sentences") or ())):
            shift = 0 if section is passage else sections[-1][1]
            if section.get("text") and (section is passage or not passage.get("text")):
                if (offset := parse_int(section["offset"])) > MAX_DOCUMENT_CHARACTERS:
                    raise InvalidRecordError(LENGTH_ERROR)
                # Some tools give every passage the offset 0.
                shift = length + 1 - offset if offset < length else 0
                segments += [" " * (offset + shift - length), section["text"]]
                unit_count = (
                    len(section["text"].encode(encoding, "replace")) // _UNIT_SIZES[encoding]
                )
                length = offset + shift + unit_count
            sections.append((section, shift))
    return "".join(segments), sections


def _add_entity(
    document: Document, annotation: Node, shift: int, origin: str, options: ReaderOptions
) -> None:
    infons = dict(annotation.get("infons") or {})
    label = _pop_infon(infons, "type") or _pop_infon(infons, "label")
    if infons.get("CompositeRole") == "IndividualMention":
        options.losses.add_loss(
            origin, "the individual mentions of a composite mention are dropped"
        )
        return
    try:
        spans = _parse_spans(annotation, shift)
        mention_text, score = annotation.get("text"), _pop_infon(infons, "score")
        entity = make_entity(spans, label or DEFAULT_ENTITY_LABEL, mention_text, origin, score)
    except MALFORMED_VALUE_ERRORS:
        options.report_warning(
            origin, "the annotation is dropped: its location or score is invalid"
        )
        return
    if not label:
        reason = f"the annotation has no type infon: it is labelled {DEFAULT_ENTITY_LABEL}"
        options.report_warning(origin, reason)
    if annotation.get("id") not in (None, ""):
        set_entity_field(entity, "id", annotation["id"], options)
    _apply_infons(entity, infons, options)
    document.entities.append(entity)


def _apply_infons(entity: Entity, infons: Node, options: ReaderOptions) -> None:
    """Set the concepts and attributes of `entity`. A `concepts` infon overrides the code infons."""
    for key, value in infons.items():
        if key.lower() not in CONCEPT_INFONS:
            value = parse_attribute_value(value) if isinstance(value, str) else value
            set_entity_field(entity, "annotation_id" if key == "id" else key, value, options)
        elif "concepts" not in infons and value is not None:
            entity.concepts += parse_concept_codes(str(value), CONCEPT_INFONS[key.lower()])


def _add_relation(document: Document, relation: Node, origin: str, options: ReaderOptions) -> None:
    infons, members = dict(relation.get("infons") or {}), relation.get("nodes") or ()
    if not members:
        document.meta.setdefault(CONCEPT_RELATIONS_KEY, []).append(infons)
        return
    label = _pop_infon(infons, "type") or _pop_infon(infons, "relation") or _DEFAULT_RELATION_LABEL
    try:
        members = sorted(members, key=lambda member: member.get("role") in ("tail", "Arg2"))
        head, tail = (str(member["refid"]) for member in members)
        score = parse_float(_pop_infon(infons, "score"))
    except MALFORMED_VALUE_ERRORS:
        reason = (
            "the relation is dropped: it requires exactly two nodes, and a numeric score if any"
        )
        options.report_warning(origin, reason)
        return
    options.losses.add_loss(origin, "additional infons of relations are dropped", len(infons))
    document.relations = document.relations or []
    document.relations.append(Relation(str(label), head, tail, score))


def _pop_infon(infons: Node, key: str) -> Any:
    """Remove and return the infon `key`, matched case-insensitively, or return None."""
    return infons.pop(next((name for name in infons if name.lower() == key), key), None)
