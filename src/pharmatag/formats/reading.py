"""Reading of documents from a file, a directory, an archive or standard input."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path

import orjson

from pharmatag.document import Document
from pharmatag.errors import InputIssue, IssueHandler, PharmatagError, ignore_issue
from pharmatag.formats import brat, brat_manifest, task_checks
from pharmatag.formats.decoding import (
    ENCODING_ERROR,
    MAX_DOCUMENT_CHARACTERS,
    FileDecoder,
)
from pharmatag.formats.directories import (
    MultiRecordFile,
    StandoffPair,
    classify_files,
    find_standoff_pair,
    identify_format,
)
from pharmatag.formats.files import (
    InputFile,
    is_container,
    is_existing_path,
    open_container,
    open_single_file,
)
from pharmatag.formats.normalization import IdRegistry, strip_markup
from pharmatag.formats.offsets import validate_annotations
from pharmatag.formats.records import LENGTH_ERROR, InvalidRecordError, ReaderOptions, ReadResult
from pharmatag.formats.registry import INPUT_FORMATS, READERS, resolve_format_name
from pharmatag.formats.text_files import detect_content_format, read_stdin, read_text
from pharmatag.formats.unsupported import UnsupportedFormatError
from pharmatag.utils.atomic import STANDARD_STREAM

logger = logging.getLogger(__name__)

_MISSING_ID_NOTICE = (
    "the record has no id and is named by its position, as record-N; "
    "if another field is its id, set --id-field"
)


def read(
    path: str | PathLike[str],
    *,
    format: str | None = None,
    on_problem: IssueHandler | None = None,
    annotations: bool = True,
    text_field: str | None = None,
    id_field: str | None = None,
    encoding: str | None = None,
) -> Iterator[Document]:
    """Yield the documents of `path` lazily, in a deterministic order.

    Each record is either yielded or passed to `on_problem`. Raise PharmatagError if the input as a
    unit is invalid, or if a record is invalid and `on_problem` is None. If `encoding` is None, it
    is detected for each file.
    """
    for record in read_records(
        path,
        format=format,
        on_problem=on_problem,
        annotations=annotations,
        text_field=text_field,
        id_field=id_field,
        encoding=encoding,
    ):
        if isinstance(record, Document):
            yield record
        elif on_problem:
            on_problem(record)
        else:
            raise PharmatagError(str(record))


def read_records(
    path: str | PathLike[str],
    *,
    format: str | None = None,
    on_problem: IssueHandler | None = None,
    annotations: bool = True,
    text_field: str | None = None,
    id_field: str | None = None,
    encoding: str | None = None,
) -> Iterator[Document | InputIssue]:
    """Yield the same sequence as `read`, with an InputIssue at the position of each rejection."""
    path = Path(path)
    format = resolve_format_name(format, INPUT_FORMATS, path.name) if format else None
    options = ReaderOptions(
        on_problem or ignore_issue, annotations, text_field, id_field, decoder=FileDecoder(encoding)
    )
    read_input = _read_container if is_container(path) else _read_single_file
    id_registry = IdRegistry(options.notices)
    try:
        for origin, result in task_checks.omit_unannotated(
            read_input(path, format, options), options
        ):
            if isinstance(result, Document):
                id_registry.add_id(result.id, origin)
                yield result
            else:
                yield InputIssue("record", origin, str(result))
    finally:
        options.decoder.log_encodings()
        options.notices.report_losses(lambda notice: logger.warning("warning: %s", notice))
    options.losses.report_losses(options.on_problem)


def read_standoff_pair(
    pair: StandoffPair, options: ReaderOptions, *, has_relations: bool = False
) -> ReadResult:
    """Return the document of `pair`. `has_relations` is whether its corpus annotates relations."""
    try:
        if pair.text_file is None and not options.annotations:
            raise InvalidRecordError("the .ann file has no matching .txt file")
        document = Document(pair.id, read_text(pair.text_file, options) if pair.text_file else "")
        _validate_content(document)
        if pair.annotation_file and options.annotations:
            document.relations = [] if has_relations else None
            standoff_text = read_text(pair.annotation_file, options)
            brat.parse_document(document, standoff_text, pair.annotation_file.name, options)
    except InvalidRecordError as error:
        return pair.origin, error
    return pair.origin, document


def _read_single_file(
    path: Path, format: str | None, options: ReaderOptions
) -> Iterator[ReadResult]:
    file = open_single_file(path)
    file.decoder = options.decoder
    if path == STANDARD_STREAM and format is None:
        return _validate_records(read_stdin(file, options), "", options)
    if path != STANDARD_STREAM and not is_existing_path(path):
        raise PharmatagError(f"{path}: no such file or directory")
    file_format = format or identify_format(file)
    if file_format in READERS:
        return _validate_records(READERS[file_format](file, options), "", options)
    return _read_entry(find_standoff_pair(path, format), format, options)


def _read_container(path: Path, format: str | None, options: ReaderOptions) -> Iterator[ReadResult]:
    with open_container(path) as files:
        if not (entries := classify_files(files, format)):
            raise PharmatagError(f"{path}: the directory or archive contains no documents")
        has_relations = options.annotations and any(
            _has_relation_line(entry.annotation_file, options)
            for entry in entries
            if isinstance(entry, StandoffPair) and entry.annotation_file
        )
        ids_by_path = brat_manifest.read_document_ids(files)
        for entry in entries:
            file = entry.text_file if isinstance(entry, StandoffPair) else entry.file
            if file and isinstance(entry, StandoffPair) and file.relative_path in ids_by_path:
                entry = entry._replace(id=ids_by_path[file.relative_path])
            partition_values = file.partition_values if file else {}
            try:
                for origin, result in _read_entry(entry, format, options, has_relations):
                    if partition_values and isinstance(result, Document):
                        result.meta = partition_values | result.meta
                    yield origin, result
            except UnsupportedFormatError as error:
                yield error.origin, InvalidRecordError(error.reason)


def _read_entry(
    entry: StandoffPair | MultiRecordFile,
    format: str | None,
    options: ReaderOptions,
    has_relations: bool = False,
) -> Iterator[ReadResult]:
    """Yield the records of `entry`. If `format` is None, a text file can contain many records."""
    if isinstance(entry, StandoffPair):
        origin, result = read_standoff_pair(entry, options, has_relations=has_relations)
        if entry.annotation_file or not (file := entry.text_file):
            yield origin, result
            return
        file.decoder = options.decoder
        content_format = None if format else detect_content_format(file, result, options)
        results = READERS[content_format](file, options) if content_format else [(origin, result)]
        yield from _validate_records(results, f"{file.relative_path}-", options)
    elif entry.format in READERS:
        entry.file.decoder = options.decoder
        results = READERS[entry.format](entry.file, options)
        yield from _validate_records(results, f"{entry.file.relative_path}-", options)
    else:
        yield entry.file.name, InvalidRecordError(entry.rejection_reason)


def _has_relation_line(file: InputFile, options: ReaderOptions) -> bool:
    # An error is reported when the document is read.
    with suppress(InvalidRecordError, UnsupportedFormatError):
        return bool(brat.RELATION_LINE.search(read_text(file, options)))
    return False


def _validate_records(
    results: Iterable[ReadResult], id_prefix: str, options: ReaderOptions
) -> Iterator[ReadResult]:
    for position, (origin, result) in enumerate(results, 1):
        try:
            if isinstance(result, Document):
                if not result.id:
                    result.id = f"{id_prefix}record-{position}"
                    options.notices.add_loss(origin, _MISSING_ID_NOTICE, int(bool(result.meta)))
                _validate_content(result)
                if result.entities or result.sentences or result.relations:
                    validate_annotations(result, origin, options)
                elif origin not in options.annotated_origins:
                    strip_markup(result, origin, options)
        except InvalidRecordError as error:
            result = error
        options.annotated_origins.discard(origin)
        yield origin, result


def _validate_content(document: Document) -> None:
    """Raise InvalidRecordError if `document` is too long or cannot be serialized."""
    if len(document.text) > MAX_DOCUMENT_CHARACTERS:
        raise InvalidRecordError(LENGTH_ERROR)
    try:
        # The list gives the maximum nesting depth that any writer uses.
        orjson.dumps([(document.id, document.text, document.meta, document.relations)])
    except orjson.JSONEncodeError:
        raise InvalidRecordError(ENCODING_ERROR) from None
