"""Access to single files, compressed files, the files of a directory or zip archive, and stdin.

A path may refer to a member or a directory of a zip archive, as in "corpus.zip/train".
"""

import io
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pharmatag.errors import PharmatagError
from pharmatag.formats.decoding import BOM, FileDecoder, decode_bytes
from pharmatag.formats.decompression import (
    DECOMPRESSORS_BY_SUFFIX,
    PARQUET_MAGIC,
    DecompressionError,
    Opener,
    SizeChecker,
    check_decompressed_size,
    open_decompressed,
)
from pharmatag.formats.unsupported import HEADER_BYTES, UnsupportedFormatError, check_signature
from pharmatag.formats.zip_archives import ZipArchive, split_zip_path
from pharmatag.utils.atomic import STANDARD_STREAM

# The first page header, or the footer of a file without rows, starts with this Thrift field.
PARQUET_SIGNATURE = PARQUET_MAGIC + b"\x15"

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# These contain resource forks, uncommitted task output, or the log of a Spark stream.
_SYSTEM_DIRECTORIES = ("__MACOSX", "_temporary", "_impala_insert_staging", "_spark_metadata")


@dataclass(slots=True, eq=False)
class InputFile:
    """A lazily opened file."""

    name: str  # Messages use this name, such as "notes.zip/2024/a.txt".
    relative_path: str  # This is relative to the input and has no ".gz", such as "2024/a.txt".
    opener: Opener
    decoder: FileDecoder = field(default_factory=FileDecoder)

    @property
    def partition_values(self) -> dict[str, str | None]:
        """Return the columns that Hive-style directories such as "patient=7/" encode."""
        if "=" not in self.relative_path:
            return {}
        directory = self.relative_path.rpartition("/")[0].encode(errors="replace").decode()
        pairs = (name.partition("=") for name in directory.split("/"))
        return {
            unquote(key): None if value == _NULL_PARTITION else unquote(value)
            for key, separator, value in pairs
            if key and separator
        }

    @contextmanager
    def open(self, *, allow_parquet: bool = False) -> Iterator[io.BufferedReader]:
        """Yield the decompressed content. Raise UnsupportedFormatError for a known signature."""
        try:
            with self.opener() as stream:
                header = stream.peek(HEADER_BYTES)
                if not header.startswith(PARQUET_SIGNATURE):
                    check_signature(header, self.relative_path, self.name)
                elif not allow_parquet:
                    reason = "the file is Parquet; set --format parquet"
                    raise UnsupportedFormatError(self.name, reason)
                yield stream
        except DecompressionError, EOFError, zipfile.BadZipFile, zlib.error:
            raise PharmatagError(
                f"{self.name}: the compressed data is truncated or corrupt"
            ) from None

    def iter_lines(self) -> Iterator[str]:
        """Yield the decoded lines with their line endings, without a byte order mark."""
        with self.open() as stream:
            lines = self.decoder.decode_lines(stream, self.name)
            yield from (first_line.removeprefix(BOM) for first_line in islice(lines, 1))
            yield from lines


def open_single_file(path: Path) -> InputFile:
    if path == STANDARD_STREAM:
        return InputFile("standard input", "stdin", _open_stdin)
    file = _make_input_file(str(path), path.name)
    if (zip_path := split_zip_path(path)) and zip_path[1]:
        file.opener = partial(_open_zip_member, *zip_path)
    return file


def is_container(path: Path) -> bool:
    """Return whether `path` is a directory, a zip archive, or a directory inside an archive."""
    if zip_path := split_zip_path(path):
        return not zip_path[1] or bool(list_entries(path))
    return path != STANDARD_STREAM and path.is_dir()


def is_existing_path(path: Path) -> bool:
    """Return whether `path` exists in the file system or inside a zip archive."""
    return path.exists() or bool(split_zip_path(path) and path in list_entries(path.parent))


def list_entries(path: Path) -> list[Path]:
    """Return the sorted children of a container, except hidden ones. A file has no children."""
    if split_zip_path(path):
        with open_container(path) as files:
            prefix_length = len(f"{path}/")
            names = {file.name[prefix_length:].partition("/")[0] for file in files}
    else:
        names = {child.name for child in path.iterdir()} if path.is_dir() else set()
    return [path / name for name in sorted(names) if not _is_hidden(name)]


@contextmanager
def open_container(path: Path) -> Iterator[list[InputFile]]:
    """Yield the files of a directory or zip archive, sorted by path. Skip hidden directories."""
    with ExitStack() as stack:
        if zip_path := split_zip_path(path):
            prefix = f"{zip_path[1]}/".lstrip("/")
            files = (
                replace(file, relative_path=file.relative_path.removeprefix(prefix))
                for file in _walk_zip(zip_path[0], "", stack)
                if file.relative_path.startswith(prefix)
            )
            yield sorted(files, key=lambda file: file.relative_path)
        else:
            yield sorted(_walk_directory(path, "", stack, ()), key=lambda file: file.relative_path)


def _walk_directory(
    directory: Path, prefix: str, stack: ExitStack, ancestors: tuple[Path, ...]
) -> Iterator[InputFile]:
    if (resolved_path := directory.resolve()) in ancestors:  # A symbolic link forms a cycle.
        return
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        relative_path = prefix + entry.name
        if entry.is_dir():
            if not _is_hidden(entry.name):
                yield from _walk_directory(
                    Path(entry), f"{relative_path}/", stack, (*ancestors, resolved_path)
                )
        elif entry.name.lower().endswith(".zip") and not _is_hidden(entry.name):
            yield from _walk_zip(Path(entry), f"{relative_path}/", stack)
        else:
            yield _make_input_file(entry.path, relative_path)


def _make_input_file(path: str, relative_path: str) -> InputFile:
    name, relative_path = decode_bytes(os.fsencode(path)), decode_bytes(os.fsencode(relative_path))
    file = InputFile(name, relative_path, partial(open, path, "rb"))
    return _add_decompression(file, partial(check_decompressed_size, name))


def _add_decompression(file: InputFile, check_size: SizeChecker) -> InputFile:
    """Return a file with the decompressed content if `file` has a compression suffix."""
    inner_path, separator, suffix = file.relative_path.rpartition(".")
    if (suffix := separator + suffix.lower()) not in DECOMPRESSORS_BY_SUFFIX:
        return file
    opener = partial(open_decompressed, file.opener, suffix, check_size)
    return InputFile(file.name, inner_path, opener)


def _walk_zip(path: Path, prefix: str, stack: ExitStack) -> Iterator[InputFile]:
    archive = stack.enter_context(ZipArchive(path))
    for member_path, member in archive.members:
        if not any(map(_is_hidden, member_path.split("/")[:-1])):
            opener = partial(archive.open_member, member)
            file = InputFile(f"{path}/{member_path}", prefix + member_path, opener)
            yield _add_decompression(file, partial(archive.check_nested_size, member_path))


@contextmanager
def _open_zip_member(archive_path: Path, member_path: str) -> Iterator[io.BufferedReader]:
    name = f"{archive_path}/{member_path}"
    with open_container(archive_path) as files:
        if (file := next((file for file in files if file.name == name), None)) is None:
            raise PharmatagError(f"{name}: no such file or directory")
        with file.opener() as stream:
            yield stream


def _is_hidden(name: str) -> bool:
    # The directory ".hoodie" is listed because it identifies a Hudi table.
    return name in _SYSTEM_DIRECTORIES or (name.startswith(".") and name not in ("..", ".hoodie"))


@contextmanager
def _open_stdin() -> Iterator[io.BufferedReader]:
    stream: Any = sys.stdin.buffer
    yield stream if hasattr(stream, "peek") else io.BufferedReader(stream)
