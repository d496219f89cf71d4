"""Open a vector file as a stream. The file can be compressed, or a member of a zip or tar archive.

Compression is detected from magic bytes, because a download URL need not end in a file extension.
"""

import bz2
import gzip
import lzma
import tarfile
import textwrap
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from io import BufferedIOBase, BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO

from pharmatag.errors import PharmatagError

_DECOMPRESSORS: dict[bytes, Callable[..., BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_BUFFER_BYTES = 1 << 20


@contextmanager
def open_stream(path: Path, member: str | None) -> Iterator[tuple[BufferedReader, str]]:
    """Yield the decompressed stream of `path` or of its `member`, and a name for error messages.

    No file is extracted to disk.
    """
    try:
        with ExitStack() as stack:
            stream = _open_decompressed(path.open("rb"), stack)
            if stream.peek().startswith(b"PK\x03\x04"):
                zip_archive = stack.enter_context(zipfile.ZipFile(stream))
                names = [entry.filename for entry in zip_archive.filelist if not entry.is_dir()]
                member = _select_member(names, member, path)
                try:
                    stream = _open_decompressed(zip_archive.open(member), stack)
                except RuntimeError as error:  # Deflate64 or encryption
                    raise PharmatagError(
                        f"{path}: member {member!r} cannot be read ({error}); "
                        "extract it with another tool and use the extracted file's path"
                    ) from None
            elif stream.peek()[257:262] == b"ustar":
                tar_archive = stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))
                names = [entry.name for entry in tar_archive if entry.isfile()]
                member = _select_member(names, member, path)
                stream = _open_decompressed(tar_archive.extractfile(member), stack)
            elif member is not None:
                raise PharmatagError(f"{path}: {member=} is set, but the file is not an archive")
            yield stream, str(path) if member is None else f"{path}/{member}"
    except (
        EOFError,
        zlib.error,
        lzma.LZMAError,
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        tarfile.TarError,
    ):
        raise PharmatagError(f"{path}: the compressed file is corrupt or truncated") from None


def _open_decompressed(file: IO[bytes] | None, stack: ExitStack) -> BufferedReader:
    """Return a buffered reader of the decompressed content of `file`, which `stack` closes."""
    stream = stack.enter_context(BufferedReader(file, _BUFFER_BYTES))  # type: ignore[type-var]
    for magic, open_compressed in _DECOMPRESSORS.items():
        if stream.peek().startswith(magic):
            return stack.enter_context(BufferedReader(open_compressed(stream), _BUFFER_BYTES))
    return stream  # type: ignore[return-value]


def _select_member(names: list[str], member: str | None, archive_path: Path) -> str:
    """Return `member` if it is in `names`, or else the only name that ends with `/member`.

    If no name does, `member` is a case-insensitive glob pattern. If `member` is None, return the
    archive's only file. Hidden files are ignored.
    """
    if member in names:
        return member
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    pattern = member or "*"
    matches = [name for name in names if name.endswith(f"/{pattern}")] or [
        name for name in names if fnmatchcase(f"/{name}".lower(), f"*/{pattern}".lower())
    ]
    if len(matches) != 1:
        suffix = PurePosixPath(pattern).suffix
        candidates = sorted(matches or names, key=lambda name: (not name.endswith(suffix), name))
        raise PharmatagError(
            f"{archive_path}: {member=} matches {len(matches)} files; set member to one of: "
            + textwrap.shorten(", ".join(candidates), 4000, placeholder=" ...")
        )
    return matches[0]
