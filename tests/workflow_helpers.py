"""Create sample studies with two short trainings, and run commands in them."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pharmatag.workflow.template import create_study, update_params

SHORT_STUDY_PARAMS = {
    "seeds": [1],
    "encoders": {},
    "experiments.nlnde.runs": [],
    "experiments.nlnde.noisy_runs": ["s5"],
    "experiments.nlnde.recipes": [],
    "experiments.nlnde.encoder_recipes": [],
    "experiments.nlnde.taught_recipes": [],
    "experiments.mgade.runs": ["mgade"],
    "experiments.mgade.recipes": [],
    "experiments.mgade.encoder_recipes": [],
    "families.nlnde.training.max_epochs": 3,
    "families.mgade.training.max_epochs": 3,
    "families.fast.training.max_epochs": 1,
    "own_data.vectors.buckets": 1000,
}
NLNDE_TRAINING, MGADE_TRAINING = "train-noisy@sample-es-s5-1", "train-mgade@sample-en-mgade-1"
GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "test", "EMAIL": "test@example.org"}.items()
}


def create_short_study(directory, overrides=None, preset="sample"):
    create_study(directory, preset, None)
    update_params(directory / "params.yaml", SHORT_STUDY_PARAMS | (overrides or {}))
    return directory


def run_command(directory, *command, status=0):
    """Run `command` in `directory`, assert its exit `status`, and return its merged output."""
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        list(map(str, command)),
        cwd=directory,
        env=os.environ | GIT_IDENTITY | {"PATH": search_path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )
    assert process.returncode == status, process.stdout
    return process.stdout


def run_snakemake(study, *targets):
    """Build `targets` with Snakemake, and return the stages whose commands ran."""
    shutil.rmtree(study / "logs", ignore_errors=True)
    run_command(study, "snakemake", "--cores", "2", *targets)
    return parse_executed_stages("".join(log.read_text() for log in study.glob("logs/*.log")))


def run_dvc_repro(study, *targets):
    """Build `targets` with `dvc repro`, and return the stages whose commands ran."""
    return parse_executed_stages(run_command(study, "dvc", "repro", *targets))


def parse_executed_stages(log):
    return set(re.findall(r"Running stage '(.*)'", log))


def filter_trainings(stages):
    return {stage for stage in stages if stage.startswith("train-")}


def assert_up_to_date(study):
    assert "Nothing to be done" in run_command(study, "snakemake", "--cores", "1")
    assert run_command(study, "dvc", "status", "--json").strip() == "{}"


def read_score_keys(path, *columns):
    """Return the distinct values of `columns` in the score table `path`."""
    with path.open() as file:
        return {tuple(row[column] for column in columns) for row in csv.DictReader(file)}


def read_results(study):
    """Return the bytes of the scores and of the predictions, which include the probabilities."""
    directory = study / "results"
    paths = [directory / "scores.csv", *(directory / "predictions").rglob("*.jsonl")]
    assert len(paths) > 1
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def read_files(directory):
    """Return the content of each file below `directory`, and the target of each symbolic link."""
    return {
        path.relative_to(directory).as_posix(): (
            path.readlink() if path.is_symlink() else path.read_bytes()
        )
        for path in directory.rglob("*")
        if path.is_symlink() or path.is_file()
    }
