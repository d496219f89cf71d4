"""File system inspection of an input path, which can be a file, a directory or standard input."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from pharmatag.errors import PharmatagError

STANDARD_STREAM = Path("-")  # standard input or output


def stat_input(path: Path, descriptor: int = 0) -> os.stat_result | None:
    """Return the status of `path`, or None unless it is a regular file or a directory.

    If `path` is `STANDARD_STREAM`, return the status of `descriptor`.
    """
    try:
        status = os.stat(descriptor if path == STANDARD_STREAM else path)  # noqa: PTH116
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode) else None


def iter_directory_entries(
    directory: Path, ancestors: tuple[Path, ...] = ()
) -> Iterator[os.DirEntry[str]]:
    """Yield the non-hidden entries under `directory`, following links that form no cycle."""
    if directory.is_dir() and directory.resolve() not in ancestors:
        for entry in os.scandir(directory):
            if not entry.name.startswith("."):
                yield entry
                if entry.is_dir():
                    yield from iter_directory_entries(
                        Path(entry), (*ancestors, directory.resolve())
                    )


def verify_input_unchanged[Item](items: Iterable[Item], source: Path) -> Iterator[Item]:
    """Yield `items`, then raise PharmatagError if a file of `source` changed in the meantime."""
    paths = (source, *iter_directory_entries(source))
    versions = {os.fspath(path): _get_version(path) for path in paths}
    yield from items
    for path, version in versions.items():
        if version and _get_version(path) != version:
            raise PharmatagError(
                f"input {path} changed while it was read; run the command again when it is complete"
            )


def _get_version(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """Return the size and modification time of a regular file, and None for any other path."""
    status = stat_input(Path(path))
    return (status.st_size, status.st_mtime_ns) if status and stat.S_ISREG(status.st_mode) else None
