"""The table of file formats, which drives detection, reading, writing, help texts and errors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pharmatag.document import Document
from pharmatag.errors import IssueHandler, PharmatagError
from pharmatag.formats import (
    bioc,
    bioc_writer,
    brat_writer,
    conll,
    delimited,
    html,
    json_records,
    jsonl,
    parquet,
    pubtator,
    table_writer,
)
from pharmatag.formats.files import InputFile
from pharmatag.formats.records import CONCEPT_RELATIONS_KEY, ReaderOptions, ReadResult

Reader = Callable[[InputFile, ReaderOptions], Iterator[ReadResult]]
# The second argument is a directory path for brat, and a binary stream for the other formats.
Writer = Callable[[Iterable[Document], Any, IssueHandler], None]

# Each function counts a document's values of a feature that some formats cannot store.
FEATURE_COUNTERS: dict[str, Callable[[Document], int]] = {
    "entity scores": lambda document: sum(entity.score is not None for entity in document.entities),
    "attributes": lambda document: sum(len(entity.attributes) for entity in document.entities),
    "attribute scores": lambda document: sum(
        len(entity.attribute_scores) for entity in document.entities
    ),
    "concepts": lambda document: sum(len(entity.concepts) for entity in document.entities),
    "concept scores": lambda document: sum(
        concept.score is not None for entity in document.entities for concept in entity.concepts
    ),
    "relations": lambda document: len(document.relations or ()),
    "relation scores": lambda document: sum(
        item.score is not None for item in document.relations or ()
    ),
    "sentence labels": lambda document: sum(
        item.positive is not None for item in document.sentences
    ),
    "metadata fields": lambda document: len(document.meta),
    "the types of non-string metadata": lambda document: sum(
        not isinstance(value, str | None) and key != CONCEPT_RELATIONS_KEY
        for key, value in document.meta.items()
    ),
}
_SCORES = ("entity scores", "attribute scores", "concept scores", "relation scores")
_DOCUMENT_FEATURES = ("sentence labels", "metadata fields")
_NON_SPAN_FEATURES = ("attributes", "concepts", "relations")
_BIOC_UNSUPPORTED = ("sentence labels", "the types of non-string metadata")


@dataclass(frozen=True, slots=True)
class FormatSpec:
    """A file format.

    `reader` reads a file of many records. It is None if the format is write-only or has one file
    per document. `unsupported_features` contains keys of FEATURE_COUNTERS.
    """

    suffixes: tuple[str, ...]
    reader: Reader | None = None
    writer: Writer | None = None
    unsupported_features: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    has_file_per_document: bool = False


FORMAT_SPECS = {
    "jsonl": FormatSpec(
        ("jsonl", "ndjson", "jsonlines"),
        json_records.read_file,
        jsonl.write_stream,
        aliases=("doccano", "prodigy"),
    ),
    "json": FormatSpec(("json",), json_records.read_file, aliases=("label-studio",)),
    "csv": FormatSpec(
        ("csv",), delimited.read_file, partial(table_writer.write_delimited, delimiter=",")
    ),
    "tsv": FormatSpec(
        ("tsv", "tab"), delimited.read_file, partial(table_writer.write_delimited, delimiter="\t")
    ),
    "parquet": FormatSpec(("parquet", "pq"), parquet.read_file, table_writer.write_parquet),
    "text": FormatSpec(("txt", "text"), has_file_per_document=True),
    "brat": FormatSpec(
        ("ann",),
        writer=brat_writer.write_directory,
        unsupported_features=_SCORES + _DOCUMENT_FEATURES,
        has_file_per_document=True,
    ),
    "bioc": FormatSpec(
        ("bioc.xml", "xml", "bioc"),
        bioc.read_xml,
        bioc_writer.write_xml,
        _BIOC_UNSUPPORTED,
        aliases=("bioc-xml",),
    ),
    "bioc-json": FormatSpec(
        ("bioc.json",), json_records.read_file, bioc_writer.write_json, _BIOC_UNSUPPORTED
    ),
    "pubtator": FormatSpec(("pubtator", "pubtator.txt"), pubtator.read_file),
    "conll": FormatSpec(
        ("conll", "bio", "iob", "iob2", "bioes", "conll.txt", "conll.tsv"),
        conll.read_file,
        conll.write_stream,
        ("entity scores", *_NON_SPAN_FEATURES, *_DOCUMENT_FEATURES),
    ),
    "html": FormatSpec(("html", "htm"), None, html.write_stream, _NON_SPAN_FEATURES),
}
READERS = {name: spec.reader for name, spec in FORMAT_SPECS.items() if spec.reader}
WRITERS = {name: spec.writer for name, spec in FORMAT_SPECS.items() if spec.writer}
INPUT_FORMATS = [
    name for name, spec in FORMAT_SPECS.items() if spec.reader or spec.has_file_per_document
]
OUTPUT_FORMATS = list(WRITERS)

_FORMATS_BY_SUFFIX = {key: name for name, spec in FORMAT_SPECS.items() for key in spec.suffixes}
_FORMATS_BY_ALIAS = {key: name for name, spec in FORMAT_SPECS.items() for key in spec.aliases}


def detect_format(file_name: str) -> str | None:
    """Return the format that the suffixes of `file_name` indicate, case-insensitively, or None."""
    suffixes = file_name.rpartition("/")[2].lower().split(".")[1:]
    double_suffix, last_suffix = ".".join(suffixes[-2:]), "".join(suffixes[-1:])
    return _FORMATS_BY_SUFFIX.get(double_suffix) or _FORMATS_BY_SUFFIX.get(last_suffix)


def resolve_format_name(name: str, allowed_formats: Sequence[str], file_name: str) -> str:
    """Return the format for a name, alias or suffix. Raise PharmatagError if it is not allowed."""
    key = name.lower().replace("_", "-").lstrip(".")
    format = _FORMATS_BY_ALIAS.get(key) or _FORMATS_BY_SUFFIX.get(key, key)
    if format == "bioc" and detect_format(file_name) in ("json", "bioc-json"):
        return "bioc-json"
    if format not in allowed_formats:
        raise PharmatagError(f"format must be one of {', '.join(allowed_formats)}, not {name!r}")
    return format
