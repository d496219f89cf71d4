"""Classification of a directory's files, assignment of document ids, and pairing of brat files."""

import logging
import re
from collections import Counter
from collections.abc import Container
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from pharmatag.formats.files import PARQUET_SIGNATURE, InputFile, is_existing_path, open_single_file
from pharmatag.formats.registry import INPUT_FORMATS, detect_format
from pharmatag.formats.unsupported import HEADER_BYTES, UnsupportedFormatError, check_suffix
from pharmatag.formats.versioned_tables import select_current_files

logger = logging.getLogger(__name__)

_SYSTEM_FILE = re.compile(
    r"\._.*|\.[^.]*|\..*\.crc|.*\.conf|thumbs\.db|desktop\.ini"
    # Spark, Hadoop and Databricks write these marker files.
    r"|_success|_(common_)?metadata|_(committed|started)_\w*\d|.*_\$folder\$",
    re.I,
)
_DOCUMENTATION_FILE = re.compile(r"(readme|licen[cs]e)(\.(txt|md|rst|html?|pdf))?|source\.md", re.I)
_HADOOP_PART_FILE = re.compile(r"part-([mr]-)?\d{5}[^.]*")
# Hive separates the columns of a text table with the byte 1. UTF-16 text contains both bytes.
_BINARY_CONTENT = re.compile(rb"(?!\xff\xfe|\xfe\xff).*[\x00\x01]", re.DOTALL)


class StandoffPair(NamedTuple):
    """A document that consists of a text file, an .ann file, or both."""

    id: str
    origin: str
    text_file: InputFile | None
    annotation_file: InputFile | None


class MultiRecordFile(NamedTuple):
    """A file of many records. `rejection_reason` applies if `format` is None."""

    file: InputFile
    format: str | None
    rejection_reason: str = ""


def is_auxiliary_file(name: str) -> bool:
    """Return whether `name` is that of a system or documentation file."""
    return bool(_SYSTEM_FILE.fullmatch(name) or _DOCUMENTATION_FILE.fullmatch(name))


def identify_format(file: InputFile, *, is_in_container: bool = False) -> str:
    """Return the input format that the suffix of `file`, or else its content, indicates.

    In a directory or archive, a file without a suffix can be text. Raise UnsupportedFormatError if
    there is no such format.
    """
    if (format := detect_format(file.relative_path)) and format in INPUT_FORMATS:
        return format
    try:
        with file.open(allow_parquet=True) as stream:
            header = stream.read(HEADER_BYTES)
    except OSError as error:
        reason = f"the file cannot be opened: {error.strerror}"
        raise UnsupportedFormatError(file.name, reason) from None
    if header.startswith(PARQUET_SIGNATURE):
        return "parquet"
    check_suffix(file.relative_path, file.name)
    if _BINARY_CONTENT.match(header):
        reason = "the file is binary data in an unknown format; export it as CSV, Parquet or text"
        raise UnsupportedFormatError(file.name, reason)
    has_suffix = _strip_suffix(file) != file.relative_path
    if is_in_container and not has_suffix and not _HADOOP_PART_FILE.fullmatch(_get_basename(file)):
        return "text"
    raise UnsupportedFormatError(
        file.name,
        "the suffix does not identify an input format; "
        f"set --format to one of {', '.join(INPUT_FORMATS)}",
    )


def find_standoff_pair(path: Path, format: str | None) -> StandoffPair:
    """Return the document at `path`, which may be either file of a brat pair."""
    file = open_single_file(path)
    if _is_annotation_file(file):
        return StandoffPair(_get_stem(file), file.name, _find_sibling(path, ".txt"), file)
    annotation_file = None if format == "text" else _find_sibling(path, ".ann")
    return StandoffPair(_get_stem(file), file.name, file, annotation_file)


def classify_files(
    files: list[InputFile], format: str | None
) -> list[StandoffPair | MultiRecordFile]:
    """Return an entry for each of `files` that is not a system or documentation file, in order."""
    files = select_current_files(files)
    files = [file for file in files if not _SYSTEM_FILE.fullmatch(_get_basename(file))]
    annotations_by_path = {_strip_suffix(file): file for file in files if _is_annotation_file(file)}
    formats: dict[InputFile, str | None] = {}
    rejection_reasons = {}
    for file in _drop_documentation_files(files, annotations_by_path):
        try:
            if not _is_annotation_file(file):
                formats[file] = format or identify_format(file, is_in_container=True)
        except UnsupportedFormatError as error:
            formats[file], rejection_reasons[file] = None, error.reason
    ids = _assign_ids([file for file in formats if formats[file] in ("text", "brat")])

    # An .ann file is paired with the text file in its directory, or else by document id.
    annotation_files = {file: annotations_by_path.pop(_strip_suffix(file), None) for file in ids}
    unpaired_files = {id: file for file, id in _assign_ids([*annotations_by_path.values()]).items()}
    entries: list[StandoffPair | MultiRecordFile] = []
    for file, file_format in formats.items():
        if file in ids:
            annotation_file = annotation_files[file] or unpaired_files.pop(ids[file], None)
            entries.append(
                StandoffPair(
                    ids[file], file.name, file, None if format == "text" else annotation_file
                )
            )
        else:
            entries.append(MultiRecordFile(file, file_format, rejection_reasons.get(file, "")))
    return entries + [
        MultiRecordFile(file, None, "the .ann file has no matching .txt file")
        if ids
        else StandoffPair(id, file.name, None, file)
        for id, file in unpaired_files.items()
    ]


def _drop_documentation_files(
    files: list[InputFile], annotated_paths: Container[str]
) -> list[InputFile]:
    """Return `files` without README and LICENSE files. Log the count of those that are text."""
    skipped_files = {
        file: None
        for file in files
        if _DOCUMENTATION_FILE.fullmatch(_get_basename(file))
        and _strip_suffix(file) not in annotated_paths
    }
    if names := [
        file.name
        for file in skipped_files
        if _get_basename(file).lower().partition(".")[2] in ("", "txt")
    ]:
        logger.warning(
            "warning: %s: the file is skipped as documentation; rename it to read it (count: %d)",
            names[0],
            len(names),
        )
    return [file for file in files if file not in skipped_files]


def _assign_ids(files: list[InputFile]) -> dict[InputFile, str]:
    """Map each file to its stem, or to its path below the common parent if the stem is repeated."""
    prefix_length = commonprefix([file.relative_path for file in files]).rfind("/") + 1  # noqa: RUF071
    stem_counts, path_counts = Counter(map(_get_stem, files)), Counter(map(_strip_suffix, files))

    def get_id(file: InputFile) -> str:
        if stem_counts[stem := _get_stem(file)] == 1:
            return stem
        path = _strip_suffix(file)
        return (path if path_counts[path] == 1 else file.relative_path)[prefix_length:]

    return {file: get_id(file) for file in files}


def _find_sibling(path: Path, suffix: str) -> InputFile | None:
    candidates = map(path.with_suffix, (suffix, suffix.upper()))
    return next(
        (open_single_file(sibling) for sibling in candidates if is_existing_path(sibling)), None
    )


def _is_annotation_file(file: InputFile) -> bool:
    return file.relative_path[-4:].lower() == ".ann"


def _strip_suffix(file: InputFile) -> str:
    """Return the relative path without its suffix. A suffix starts with a letter, unlike ".2"."""
    path, separator, suffix = file.relative_path.rpartition(".")
    return path if separator and suffix[:1].isalpha() and "/" not in suffix else file.relative_path


def _get_stem(file: InputFile) -> str:
    return _strip_suffix(file).rpartition("/")[2]


def _get_basename(file: InputFile) -> str:
    return file.relative_path.rpartition("/")[2]
