"""Publish the shareable part of a study, without corpus text, models or local paths."""

import shutil
import subprocess
import sys
from pathlib import Path

import orjson

from pharmatag.errors import PharmatagError
from pharmatag.evaluation.document_counts import read_rows
from pharmatag.report.findings import MERGED_DIRECTORY
from pharmatag.report.provenance import redact_yaml
from pharmatag.report.report_data import LOCK_FILE, PARAMS_FILE, SCORES_FILE
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

_MANIFEST = "contents.txt"  # It distinguishes published files from files that a user added later.
_MAX_LISTED_NAMES = 5


def publish_study(study: Path, output_directory: Path) -> None:
    """Publish `study` to `output_directory`, which must be new, empty or an earlier publication."""
    for required_path in (PARAMS_FILE, LOCK_FILE, paths.REPORT, paths.ALL_SCORES):
        if not (study / required_path).is_file():
            raise PharmatagError(f"{study}: the study is not built: it has no {required_path}")
    local_data = Params.from_file(study / PARAMS_FILE).local_data
    report_directory = study / paths.REPORT.parent
    if output_directory.resolve().is_relative_to(report_directory.resolve()):
        raise PharmatagError(f"--out {output_directory} overlaps the report {report_directory}")
    _check_output_replaceable(output_directory, study / paths.ALL_SCORES)
    with write_atomically(output_directory) as temporary_directory:
        shutil.copytree(report_directory, temporary_directory, copy_function=shutil.copyfile)
        shutil.copyfile(study / paths.ALL_SCORES, temporary_directory / SCORES_FILE)
        for name in (PARAMS_FILE, LOCK_FILE):
            (temporary_directory / name).write_text(redact_yaml(study / name, local_data), "utf-8")
        manifest = "".join(f"{name}\n" for name in _list_files(temporary_directory))
        (temporary_directory / _MANIFEST).write_text(manifest, "utf-8")
        _check_study_up_to_date(
            study
        )  # This runs last, so that it detects a change during the copy.


def _check_output_replaceable(directory: Path, scores_path: Path) -> None:
    """Raise PharmatagError if replacing `directory` would delete a user's file or a run."""
    if directory.exists() and not directory.is_dir():
        raise PharmatagError(f"--out {directory} exists and is not a directory")
    if not (directory.exists() and any(directory.iterdir())):
        return
    if not (directory / _MANIFEST).is_file():
        raise PharmatagError(f"--out {directory} is neither empty nor a published study")
    published_files = {_MANIFEST, *(directory / _MANIFEST).read_text("utf-8").splitlines()}
    if user_files := [name for name in _list_files(directory) if name not in published_files]:
        raise PharmatagError(f"{directory}: publishing would delete {_format_names(user_files)}")
    if missing_runs := sorted(
        _read_run_names(directory / SCORES_FILE) - _read_run_names(scores_path)
    ):
        raise PharmatagError(
            f"--out {directory} has runs that this study lacks ({_format_names(missing_runs)}); "
            f"to merge them, copy the directory to {paths.CAPTIONS / MERGED_DIRECTORY} "
            "in the study, and to discard them, delete it"
        )


def _list_files(directory: Path) -> list[str]:
    file_paths = (path for path in directory.rglob("*") if not path.is_dir())
    return sorted(path.relative_to(directory).as_posix() for path in file_paths)


def _read_run_names(scores_path: Path) -> set[str]:
    try:
        rows = read_rows(scores_path)
        return set(rows["corpus"] + "/" + rows["run"])
    except ValueError, KeyError:
        raise PharmatagError(
            f"{scores_path}: the file is not a CSV table with the columns corpus and run"
        ) from None


def _format_names(names: list[str]) -> str:
    suffix = ", ..." if len(names) > _MAX_LISTED_NAMES else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def _check_study_up_to_date(study: Path) -> None:
    """Raise PharmatagError unless params.yaml and dvc.lock are those that produced the report."""
    command = [sys.executable, "-m", "dvc", "status", "--json", "--with-deps", "report"]
    process = subprocess.run(command, cwd=study, capture_output=True, text=True)
    if process.returncode:
        raise PharmatagError(f"{study}: `dvc status` failed: {process.stderr.strip()}")
    if stale_stages := list(orjson.loads(process.stdout)):
        raise PharmatagError(
            f"{study}: the study is out of date ({_format_names(stale_stages)}); "
            f"run `snakemake` in {study} first"
        )
