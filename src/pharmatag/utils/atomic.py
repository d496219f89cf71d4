"""Atomic replacement of output files and directories."""

import errno
import glob
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from pharmatag.errors import PharmatagError
from pharmatag.utils.input_files import STANDARD_STREAM, iter_directory_entries, stat_input

_FSYNC_THREAD_COUNT = 64  # a file system commits concurrent fsync calls together

_denied_permissions = ContextVar("denied_permissions", default=0)


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path at which to create a file or directory that replaces `target`.

    If the block raises an exception, `target` is unchanged. Staging directories left by
    terminated processes that wrote `target` are removed first.
    """
    target = target.resolve()
    with add_path_to_disk_errors(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_stale_directories(target)
        staging_directory = Path(tempfile.mkdtemp(".tmp", f".{target.name}.", target.parent))
        temporary_path, backup_path = _get_staged_paths(staging_directory, target)
        with _lock_staging_directory(staging_directory, target):
            yield temporary_path
            fsync_tree(temporary_path)  # otherwise a power failure could persist only the rename
            if target.exists() and target.is_dir() == temporary_path.is_dir():
                shutil.copymode(target, temporary_path)
            if denied_permissions := _denied_permissions.get():
                temporary_path.chmod(temporary_path.stat().st_mode & ~denied_permissions)
            if temporary_path.is_dir() and target.is_dir():
                target.rename(backup_path)  # a rename cannot replace a non-empty directory
            temporary_path.replace(target)


@contextmanager
def restrict_output_permissions(source: Path) -> Iterator[None]:
    """Deny group and other users access to atomic outputs if they cannot read `source`."""
    source_status = stat_input(source)
    mode = source_status.st_mode if source_status else stat.S_IRGRP | stat.S_IROTH
    group_mask = 0 if mode & stat.S_IRGRP else stat.S_IRWXG
    other_mask = 0 if mode & stat.S_IROTH else stat.S_IRWXO
    with _denied_permissions.set(group_mask | other_mask):
        yield


@contextmanager
def add_path_to_disk_errors(path: Path | str) -> Iterator[None]:
    """Set `path` as the file name of an out-of-space OSError that has none."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = error.filename or str(path)
        raise


def check_paths_disjoint(source: Path, output: Path) -> None:
    """Raise PharmatagError if `output` equals `source`, or if either contains the other.

    This follows symbolic links in a `source` directory, and redirections of the standard streams.
    """
    if STANDARD_STREAM in (source, output):
        source_status, output_status = stat_input(source), stat_input(output, descriptor=1)
        if source_status and output_status and os.path.samestat(source_status, output_status):
            raise PharmatagError(
                f"output {output} and input {source} are the same file; "
                "specify a different output path"
            )
        return
    output_path = output.resolve()
    links = [Path(entry) for entry in iter_directory_entries(source) if entry.is_symlink()]
    for path in (source, *links):
        if output_path.is_relative_to(path.resolve()) or path.resolve().is_relative_to(output_path):
            raise PharmatagError(
                f"output path {output} overlaps input path {path}; neither may contain the other"
            )


def fsync_tree(root: Path) -> None:
    """Flush the file or directory `root`, and everything under it, to disk."""
    with ThreadPoolExecutor(_FSYNC_THREAD_COUNT) as executor:
        for _ in executor.map(_fsync_path, root.rglob("*"), buffersize=4 * _FSYNC_THREAD_COUNT):
            pass  # iteration raises any thread's exception
    _fsync_path(root)


def _fsync_path(path: Path) -> None:
    if not path.is_symlink():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _get_staged_paths(staging_directory: Path, target: Path) -> tuple[Path, Path]:
    """Return the paths of the new and the replaced version of `target`."""
    return staging_directory / target.name, staging_directory / f"{target.name}.replaced"


@contextmanager
def _lock_staging_directory(staging_directory: Path, target: Path) -> Iterator[None]:
    """Lock `staging_directory`, or raise TimeoutError.

    On exit, restore the backup if `target` is missing, and remove `staging_directory`.
    """
    from filelock import FileLock  # deferred: a process that only reads does not need it

    _, backup_path = _get_staged_paths(staging_directory, target)
    lock = FileLock(staging_directory / f"{target.name}.lock")
    lock.acquire(timeout=0)
    try:
        yield
    finally:
        if backup_path.exists() and not target.exists():
            backup_path.rename(target)
        lock.release()
        shutil.rmtree(staging_directory, ignore_errors=True)


def _remove_stale_directories(target: Path) -> None:
    for directory in target.parent.glob(f".{glob.escape(target.name)}.????????.tmp"):
        # A writer locks its directory before it stages anything, so an empty one can be in use.
        if any(path.exists() for path in _get_staged_paths(directory, target)):
            with suppress(TimeoutError), _lock_staging_directory(directory, target):
                pass
