import os
import shutil
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock
from workflow_helpers import create_short_study, run_command


@pytest.fixture(scope="session")
def built_study(tmp_path_factory):
    """Return a study that Snakemake has built. It is shared by all xdist workers, and read-only."""
    directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        directory = directory.parent
    study, log_path = directory / "built study", directory / "build.log"
    with FileLock(directory / "build.lock"):
        if not log_path.exists():
            shutil.rmtree(study, ignore_errors=True)
            create_short_study(study)
            log_path.write_text(run_command(study, "snakemake", "--cores", "2"))
    return study


@pytest.fixture
def study(built_study, tmp_path):
    """Return a copy of `built_study` that the test may modify."""
    return shutil.copytree(built_study, tmp_path / "a study", symlinks=True)


@pytest.fixture
def released_study(tmp_path):
    """Return a study as the first release created it, whose package has been uninstalled."""
    with tarfile.open(Path(__file__).parents[1] / "released" / "study.tar.xz") as archive:
        archive.extractall(tmp_path)
    study = tmp_path / "study"
    (study / "src").mkdir()
    (study / "src" / "pharmatag").symlink_to(tmp_path / "uninstalled")
    run_command(study, "git", "init")
    return study
