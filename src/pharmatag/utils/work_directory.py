"""The directory in which a resumable job stores its state until its output is complete."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pharmatag.errors import PharmatagError
from pharmatag.utils.atomic import add_path_to_disk_errors

_MARKER_FILE, _LOCK_FILE = "unfinished-pharmatag-job", "lock"
# The workers of a killed job inherit its lock, and release it only when they exit.
_LOCK_TIMEOUT_SECONDS = 3


@contextmanager
def open_work_directory(output: Path) -> Iterator[Path]:
    """Lock and yield the directory `OUTPUT.partial`. Remove it if the block succeeds.

    Raise PharmatagError if another job has locked it.
    """
    directory = Path(f"{output.resolve()}.partial")
    create_work_directory(directory)
    try:
        lock = FileLock(directory / _LOCK_FILE).acquire(timeout=_LOCK_TIMEOUT_SECONDS)
    except Timeout:
        raise PharmatagError(f"another job is writing the output {output}") from None
    try:
        with lock, add_path_to_disk_errors(directory):
            yield directory
            clear_work_directory(directory)
    finally:
        if not _list_state_paths(directory):
            shutil.rmtree(directory)


def create_work_directory(directory: Path) -> None:
    """Create `directory` with owner-only permissions, and mark it as a work directory.

    Raise PharmatagError if it already contains files but no marker file.
    """
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(directory.iterdir()) and not (directory / _MARKER_FILE).exists():
        raise PharmatagError(
            f"work directory {directory} contains files that pharmatag did not write; "
            "move it, or specify a different output path"
        )
    (directory / _MARKER_FILE).touch()


def clear_work_directory(directory: Path) -> None:
    """Delete the job state in `directory`, but not its marker file or lock file."""
    for path in _list_state_paths(directory):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _list_state_paths(directory: Path) -> list[Path]:
    return [path for path in directory.iterdir() if path.name not in (_MARKER_FILE, _LOCK_FILE)]
