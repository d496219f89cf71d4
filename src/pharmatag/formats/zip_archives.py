"""Access to the members of a zip archive."""

import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from pharmatag.errors import PharmatagError
from pharmatag.formats.decompression import DecompressionError, check_decompressed_size

_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
# zipfile raises these for an invalid flag, name, offset or version in a header.
_HEADER_ERRORS = (zipfile.BadZipFile, NotImplementedError, OSError, OverflowError, ValueError)


class ZipArchive:
    """An open zip archive. `members` contains the normalized path and the header of each file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._compressed_size = path.stat().st_size
        self._stream = path.open("rb")
        try:
            self._zip_file = self._read_central_directory()
        except PharmatagError:
            self._stream.close()
            raise
        paths = ((_get_member_path(member), member) for member in self._zip_file.infolist())
        self.members = [(name, member) for name, member in paths if name.rpartition("/")[2]]
        self._nested_sizes: Counter[str] = Counter()
        self._total_nested_size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._zip_file.close()
        self._stream.close()

    def open_member(self, member: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return self._zip_file.open(member)
        except _HEADER_ERRORS:
            raise DecompressionError from None

    def check_nested_size(self, member_path: str, decompressed_size: int, _: int) -> None:
        """Apply one size limit to the total content of all members that are compressed files."""
        if (increase := decompressed_size - self._nested_sizes[member_path]) > 0:
            self._nested_sizes[member_path] = decompressed_size
            self._total_nested_size += increase
            check_decompressed_size(str(self.path), self._total_nested_size, self._compressed_size)

    def _read_central_directory(self) -> zipfile.ZipFile:
        try:
            zip_file = zipfile.ZipFile(self._stream)
        except _HEADER_ERRORS:
            raise PharmatagError(
                f"{self.path}: the file is not a zip archive, or is truncated or corrupt"
            ) from None
        # The declared sizes are reliable, because zipfile does not read beyond them.
        declared_size = sum(member.file_size for member in zip_file.infolist())
        check_decompressed_size(str(self.path), declared_size, self._compressed_size)
        for member in zip_file.infolist():
            if member.flag_bits & _ENCRYPTED_FLAG:
                raise PharmatagError(f"{self.path}: the archive is encrypted; extract it first")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise PharmatagError(
                    f"{self.path}: the archive uses compression method {member.compress_type} "
                    "instead of Deflate; extract it first"
                )
        return zip_file


def split_zip_path(path: Path) -> tuple[Path, str] | None:
    """Split "a.zip/b/c" into the archive and "b/c". Return None if `path` is outside an archive.

    The member path of the archive itself is the empty string.
    """
    for candidate in (path, *path.parents):
        if candidate.suffix.lower() == ".zip" and candidate.is_file():
            return candidate, "/".join(path.relative_to(candidate).parts)
    return None


def _get_member_path(member: zipfile.ZipInfo) -> str:
    path = member.filename.replace("\\", "/")
    if not path.isascii() and not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 names without setting the flag.
            path = path.encode("cp437").decode()
    *parents, name = path.split("/")
    return "/".join([*(parent for parent in parents if parent not in ("", ".")), name])
