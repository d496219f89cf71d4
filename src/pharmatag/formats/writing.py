"""Atomic writing of documents to a file, a directory or standard output."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from pharmatag.document import Document
from pharmatag.errors import IssueHandler, PharmatagError, ignore_issue
from pharmatag.formats.brat_manifest import check_replaceable
from pharmatag.formats.decompression import DECOMPRESSORS_BY_SUFFIX
from pharmatag.formats.records import LossCounter
from pharmatag.formats.registry import (
    FEATURE_COUNTERS,
    FORMAT_SPECS,
    OUTPUT_FORMATS,
    WRITERS,
    detect_format,
    resolve_format_name,
)
from pharmatag.utils.atomic import STANDARD_STREAM, write_atomically


def resolve_output_format(path: Path, format: str | None = None) -> str:
    """Return the format that `write` would use. Raise PharmatagError if `path` is not writable."""
    if format:
        format = resolve_format_name(format, OUTPUT_FORMATS, path.name)
    if path == STANDARD_STREAM:
        if format == "brat":
            raise PharmatagError("format 'brat' requires a directory, not standard output")
        return format or "jsonl"

    is_directory = path.is_dir() or not path.suffix
    format = format or (
        "brat" if is_directory else detect_format(path.name.lower().removesuffix(".gz"))
    )
    if format is None or format not in WRITERS:
        suffixes = (f".{FORMAT_SPECS[name].suffixes[0]}" for name in WRITERS if name != "brat")
        raise PharmatagError(
            f"{path}: the suffix does not identify an output format; use one of "
            f"{', '.join(suffixes)}, or a directory for brat"
        )
    if format == "brat":
        if path.is_dir():
            check_replaceable(path)
        if not path.is_dir() and (path.exists() or path.suffix.lower() in (".ann", ".zip", ".gz")):
            raise PharmatagError(f"{path}: format 'brat' requires a directory, not a file")
    elif path.exists() and not path.is_file():
        raise PharmatagError(f"{path}: format {format!r} requires a regular file")
    elif path.suffix.lower() in {*DECOMPRESSORS_BY_SUFFIX, ".zip"} - {".gz"}:
        raise PharmatagError(f"{path}: outputs cannot be compressed as {path.suffix}; use .gz")
    elif path.name.lower().endswith(".parquet.gz"):
        raise PharmatagError(f"{path}: Parquet is already compressed; remove the suffix .gz")
    existing_parent = next((parent for parent in path.resolve().parents if parent.exists()), path)
    if not existing_parent.is_dir() or not os.access(existing_parent, os.W_OK | os.X_OK):
        raise PharmatagError(f"{path}: the parent {existing_parent} is not a writable directory")
    return format


def write(
    documents: Iterable[Document],
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    on_problem: IssueHandler | None = None,
) -> int:
    """Stream `documents` to `path` and return the document count.

    Values that `format` cannot store are counted and passed to `on_problem` as annotation issues.
    """
    path, on_problem = Path(path), on_problem or ignore_issue
    format = resolve_output_format(path, format)
    losses, document_count = LossCounter(), 0

    def iter_documents() -> Iterator[Document]:
        nonlocal document_count
        for document in documents:
            document_count += 1
            if document.relations:
                document = replace(document)  # The caller's document must not be modified.
                losses.add_loss(
                    f"document {document_count}",
                    "relations whose head or tail is not an entity are dropped",
                    document.set_entities(document.entities),
                )
            for feature in FORMAT_SPECS[format].unsupported_features:
                count = FEATURE_COUNTERS[feature](document)
                losses.add_loss(str(path), f"{format} cannot store {feature}", count)
            yield document

    with _open_output(path, format) as output:
        WRITERS[format](iter_documents(), output, on_problem)
    losses.report_losses(on_problem)
    return document_count


@contextmanager
def _open_output(path: Path, format: str) -> Iterator[Path | IO[bytes] | gzip.GzipFile]:
    """Yield a directory path to create for brat, and a binary stream for the other formats."""
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with write_atomically(path) as temporary_path:
        if format == "brat":
            yield temporary_path
            # Files may have been added to the directory while the documents were produced.
            resolve_output_format(path, format)
        else:
            with (
                gzip.GzipFile(temporary_path, "wb", compresslevel=4, mtime=0)
                if path.suffix.lower() == ".gz"
                else temporary_path.open("wb")
            ) as stream:
                yield stream
