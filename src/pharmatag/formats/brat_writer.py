"""Writer for brat standoff directories, including `annotation.conf`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from pharmatag.document import Document, Entity
from pharmatag.errors import InputIssue, IssueHandler, make_annotation_warning
from pharmatag.formats.brat import (
    COMMENT_ATTRIBUTE,
    LINE_CONTENT,
    UNKNOWN_SYSTEM,
    join_line_fragments,
)
from pharmatag.formats.brat_manifest import MANIFEST_FILE, ManifestWriter
from pharmatag.formats.records import (
    LossCounter,
    format_attribute_value,
    get_export_ids,
    parse_attribute_value,
)

_UNSAFE_FILE_NAME_CHARACTER = re.compile(r'^\.|[\x00-\x1f/\\:*?"<>|]')
_MAX_STEM_BYTES = 200
_CONFIG_FILE = "annotation.conf"
_CONFIG_HEADER = "# Written by pharmatag"


def write_directory(
    documents: Iterable[Document], directory: Path, on_problem: IssueHandler
) -> None:
    """Create `directory` with a .txt and an .ann file per document, and a manifest."""
    directory.mkdir()
    serializer, writer, losses = (
        _StandoffSerializer(on_problem),
        ManifestWriter(directory),
        LossCounter(),
    )
    for position, document in enumerate(documents, 1):
        origin = f"document {position}"
        # A malformed table can put document text in an id, and a file name must not disclose it.
        has_whitespace = re.search(r"\s", document.id)
        stem = _make_unique_stem(
            directory, f"document-{position}" if has_whitespace else document.id, position
        )
        if has_whitespace:
            writer.ids_by_file_name[f"{stem}.txt"] = document.id
            losses.add_loss(
                origin,
                f"an id with whitespace is stored in {MANIFEST_FILE}, "
                "and its files are named by position",
            )
        elif stem != document.id:
            reason = "the id is modified: it is a duplicate or not a valid file name"
            on_problem(InputIssue("annotation", origin, reason))
        writer.write_file(f"{stem}.txt", document.text)
        writer.write_file(f"{stem}.ann", serializer.format_document(document, origin))
    writer.write_file(_CONFIG_FILE, serializer.format_config())
    writer.write_manifest()
    losses.report_losses(on_problem)
    serializer.report_losses()


class _StandoffSerializer:
    """A formatter of .ann files that collects the annotation types for `annotation.conf`."""

    def __init__(self, on_problem: IssueHandler) -> None:
        self._on_problem = on_problem
        self._losses = LossCounter()
        self._entity_labels: set[str] = set()
        self._relation_labels: set[str] = set()
        self._attribute_values: dict[str, set[str]] = defaultdict(set)
        self._relation_free_counts: Counter[bool] = Counter()  # The key is `relations is None`.
        self._origin = ""
        self._lines: dict[str, list[str]] = defaultdict(list)  # The key is the id prefix.

    def format_document(self, document: Document, origin: str) -> str:
        self._origin = origin
        self._lines.clear()
        id_map = {}
        for entity, id in zip(document.entities, get_export_ids(document, r"T\d+"), strict=True):
            id_map[entity.id] = id
            self._add_entity(entity, id, document.text)
            self._add_attributes_and_concepts(entity, id)
        for relation in document.relations or ():
            self._relation_labels.add(label := self._escape_token(relation.label))
            self._add_line(
                "R", f"{label} Arg1:{id_map[relation.head]} Arg2:{id_map[relation.tail]}"
            )
        if not document.relations:
            self._relation_free_counts[document.relations is None] += 1
        return "".join(line for prefix in "TARN#" for line in self._lines[prefix])

    def format_config(self) -> str:
        relations = [f"{label}\tArg1:<ENTITY>, Arg2:<ENTITY>" for label in self._relation_labels]
        attributes = [
            f"{name}\tArg:<ENTITY>"
            + ("" if values == {"true"} else f", Value:{'|'.join(sorted(values))}")
            for name, values in self._attribute_values.items()
        ]
        lines = [_CONFIG_HEADER, "[entities]", *sorted(self._entity_labels), "[relations]"]
        return "\n".join(
            [*lines, *sorted(relations), "[events]", "[attributes]", *sorted(attributes), ""]
        )

    def report_losses(self) -> None:
        """Report the counts. A brat directory has relation annotations in all files or in none."""
        self._losses.add_loss(
            _CONFIG_FILE,
            "brat cannot distinguish a missing relation list from an empty one",
            self._relation_free_counts[bool(self._relation_labels)],
        )
        self._losses.report_losses(self._on_problem)

    def _add_entity(self, entity: Entity, id: str, text: str) -> None:
        self._entity_labels.add(label := re.sub(r"\s", "_", entity.label))
        # brat requires one fragment per line of a span.
        matches = (match for span in entity.spans for match in LINE_CONTENT.finditer(text, *span))
        spans = tuple(match.span() for match in matches) or entity.spans
        if label != entity.label:
            reason = f"is written with the label {label}"
            self._on_problem(make_annotation_warning(entity, reason, self._origin))
        if join_line_fragments(text, spans) != entity.spans:
            reason = "is modified: a brat span cannot start or end with a line break"
            self._on_problem(make_annotation_warning(entity, reason, self._origin))
        offsets = ";".join(f"{start} {end}" for start, end in spans)
        mention_text = " ".join(LINE_CONTENT.findall(entity.text or entity.extract_text(text)))
        self._lines["T"].append(f"{id}\t{label} {offsets}\t{mention_text}\n")

    def _add_attributes_and_concepts(self, entity: Entity, id: str) -> None:
        for name, value in entity.attributes.items():
            text = format_attribute_value(value)
            if (text if name == COMMENT_ATTRIBUTE else parse_attribute_value(text)) != value:
                self._losses.add_loss(self._origin, "brat cannot store an attribute value's type")
            if name == COMMENT_ATTRIBUTE:
                self._add_line("#", f"{name} {id}\t{self._escape_text(text)}")
            else:
                name, text = self._escape_token(name), self._escape_token(text)
                self._attribute_values[name].add(text)
                self._add_line("A", f"{name} {id}" if value is True else f"{name} {id} {text}")
        for concept in entity.concepts:
            system = self._escape_token(concept.system or UNKNOWN_SYSTEM, r"[\s:]")
            reference = f"{system}:{self._escape_token(concept.code)}"
            self._add_line("N", f"Reference {id} {reference}\t{self._escape_text(concept.name)}")

    def _add_line(self, id_prefix: str, content: str) -> None:
        lines = self._lines[id_prefix]
        lines.append(f"{id_prefix}{len(lines) + 1}\t{content}\n")

    def _escape_token(self, token: str, separator_pattern: str = r"\s") -> str:
        escaped_token = re.sub(separator_pattern, "_", token) or "_"
        description = "brat cannot store a separator in a name, value or code: it is written as _"
        self._losses.add_loss(self._origin, description, int(escaped_token != token))
        return escaped_token

    def _escape_text(self, text: str) -> str:
        escaped_text = " ".join(LINE_CONTENT.findall(text)).strip()
        description = "brat cannot store line breaks or outer spaces in a comment or concept name"
        self._losses.add_loss(self._origin, description, int(escaped_text != text))
        return escaped_text


def _make_unique_stem(directory: Path, id: str, position: int) -> str:
    safe_name = _UNSAFE_FILE_NAME_CHARACTER.sub("_", id)
    stem = safe_name.encode()[:_MAX_STEM_BYTES].decode(errors="ignore") or "_"
    while (directory / f"{stem}.txt").exists():
        stem += f"~{position}"
    return stem
