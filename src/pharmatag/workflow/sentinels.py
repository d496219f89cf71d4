"""Directories of sentinel files, the empty outputs that mark Snakemake jobs as complete."""

import atexit
import shutil
import tempfile
from pathlib import Path

from pharmatag.errors import PharmatagError

STATE_DIRECTORY = Path(".snakemake")


def reset_sentinel_directory(name: str, *, is_dry_run: bool) -> Path:
    """Return an empty directory for sentinels. If `is_dry_run`, it is outside the study.

    Raise PharmatagError if another Snakemake process has locked the sentinels `name`. Snakemake
    checks its locks only after it has evaluated the rule files, which replace the sentinels.
    """
    directory = STATE_DIRECTORY / name
    if any(f"{directory}/" in lock.read_text() for lock in STATE_DIRECTORY.glob("locks/*")):
        raise PharmatagError(
            "another snakemake process has locked this study. If it was killed, cancel its "
            "cluster jobs and run `snakemake --unlock`"
        )
    if is_dry_run:
        directory = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, directory)
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory
