"""Build the wheel from the working tree, and use it in place of the checkout."""

import json
import sys

import pytest
from factories import ROOT
from workflow_helpers import read_files, run_command

from pharmatag.workflow.template import create_study

RELEASED = ROOT / "tests" / "released"


@pytest.fixture(scope="module")
def installed_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    pip = sys.executable, "-m", "pip"
    options = "--no-deps", "--no-index", "--disable-pip-version-check"
    run_command(directory, *pip, "wheel", *options, "--no-build-isolation", ROOT)
    (wheel,) = directory.glob("pharmatag-*.whl")
    run_command(directory, *pip, "install", *options, "--no-compile", "--target", "site", wheel)
    return directory / "site"


@pytest.fixture
def site_packages(installed_directory, monkeypatch):
    """Return the directory of the installed wheel, which subprocesses import pharmatag from."""
    monkeypatch.setenv("PYTHONPATH", str(installed_directory))
    return installed_directory


def test_wheel_contains_every_package_file(site_packages):
    source_files = read_files(ROOT / "src" / "pharmatag").keys()
    expected_files = {name for name in source_files if "__pycache__" not in name}
    assert {"report/report.html", "workflow/rules/main.smk"} <= expected_files
    assert expected_files <= read_files(site_packages / "pharmatag").keys()


def test_installed_wheel_creates_study_and_runs_stage(site_packages, tmp_path):
    study, checkout_study = tmp_path / "study", tmp_path / "checkout study"
    run_command(tmp_path, site_packages / "bin" / "pharmatag", "init", study, "--preset", "sample")
    create_study(checkout_study, "sample", None)
    assert read_files(study) == read_files(checkout_study)

    run_command(study, site_packages / "bin" / "pharmatag-stage", "check")
    run_command(study, "snakemake", "--cores", "1", "stage_fetch_mgade")
    assert (study / ".environment" / "pharmatag").resolve() == site_packages / "pharmatag"
    assert (study / "data" / "mgade" / "raw" / "sample-en" / "train.jsonl").is_file()


def test_installed_wheel_tags_released_model_without_torch(site_packages, tmp_path, monkeypatch):
    def read_spans(path):
        documents = map(json.loads, path.read_text("utf-8").splitlines())
        return [
            [(entity["start"], entity["end"], entity["label"]) for entity in document["entities"]]
            for document in documents
        ]

    (tmp_path / "torch.py").write_text(
        "raise ModuleNotFoundError('torch is blocked', name='torch')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    command = site_packages / "bin" / "pharmatag", "tag", RELEASED / "models" / "fast"
    options = "--out", "tagged.jsonl", "--precision", "float32", "--threshold", "0"
    run_command(tmp_path, *command, RELEASED / "notes.jsonl", *options)
    expected_spans = read_spans(RELEASED / "outputs" / "fast.jsonl")
    assert any(expected_spans)
    assert read_spans(tmp_path / "tagged.jsonl") == expected_spans
