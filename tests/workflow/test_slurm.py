"""Test the Slurm profile on a real Slurm. This requires root and Debian's slurm-wlm and munge."""

import re
import shutil
import sys

import pytest
from factories import ROOT, SAMPLE
from ruamel.yaml import YAML
from workflow_helpers import create_short_study, read_results, run_command

from pharmatag.workflow.template import update_params

pytestmark = pytest.mark.slurm

SNAKEMAKE = (
    *("snakemake", "--profile", "profiles/slurm"),
    # This Slurm has no accounting database, and can be polled every second.
    *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "1"),
    *("--seconds-between-status-checks", "1"),
)
RUN_AND_LIST_JOBS = '"$@"; status=$?; scontrol --oneliner show jobs > jobs.txt; exit $status'


def run_on_slurm(study, *arguments, status=0):
    """Run Snakemake with `arguments`, and return Slurm's record of each rule's last job."""
    slurm = sys.executable, ROOT / "tests" / "loopback_slurm.py"
    run_command(
        study, *slurm, "sh", "-c", RUN_AND_LIST_JOBS, "sh", *SNAKEMAKE, *arguments, status=status
    )
    records = (study / "jobs.txt").read_text().splitlines()
    jobs = [dict(re.findall(r"(\w+)=(\S*)", record)) for record in records]
    return {job["Comment"].removeprefix("rule_"): job for job in jobs}


@pytest.fixture(scope="module")
def slurm_build(tmp_path_factory):
    study = create_short_study(tmp_path_factory.mktemp("slurm") / "study")
    return study, run_on_slurm(study)


def test_slurm_build_matches_local_build(slurm_build, built_study):
    study, jobs = slurm_build
    assert read_results(study) == read_results(built_study)
    assert "Nothing to be done" in run_command(study, "snakemake", "--cores", "1")
    assert len(jobs) == len(list(study.glob("logs/*.log")))
    assert {job["JobState"] for job in jobs.values()} == {"COMPLETED"}


def test_slurm_job_requests_resources_of_its_stage(slurm_build, tmp_path):
    study = shutil.copytree(slurm_build[0], tmp_path / "study", symlinks=True)
    update_params(study / "params.yaml", {"runs.mgade.training": {"device": "cuda"}})
    stages = YAML().load(study / "dvc.yaml")
    meta = {"targets": ["only"], "threads": 2, "mem_mb": 8000, "minutes": 75}
    stages["stages"]["train-mgade"]["meta"] = meta
    YAML().dump(stages, study / "dvc.yaml")

    # The node's GPU is a stub, so the training starts and then fails.
    (job,) = run_on_slurm(study, "only", "--retries", "0", status=1).values()
    assert (
        "device=cuda is not available"
        in (study / "logs" / "train-mgade@sample-en-mgade-1.log").read_text()
    )
    requested = {key: job[key] for key in ("NumCPUs", "MinMemoryNode", "TimeLimit")}
    assert requested == {"NumCPUs": "2", "MinMemoryNode": "8500M", "TimeLimit": "01:15:00"}
    assert job["TresPerJob"].endswith("gpu:1")
    assert not any("TresPerJob" in job for job in slurm_build[1].values())


def test_sharded_tagging_matches_single_job(slurm_build, tmp_path):
    study, notes = slurm_build[0], SAMPLE / "english" / "train.jsonl"
    model, sharded = study / "models" / "sample-en" / "mgade" / "1", tmp_path / "it's $a b.jsonl"
    config = f"model={model}", f"notes={notes}", f"out={sharded}", "shards=3"
    jobs = run_on_slurm(study, "tag", "--config", *config)
    assert sum(rule.startswith("tag_shard") for rule in jobs) == 3
    run_command(tmp_path, "pharmatag", "tag", model, notes, "--out", "unsharded.jsonl")
    assert sharded.read_bytes() == (tmp_path / "unsharded.jsonl").read_bytes()
