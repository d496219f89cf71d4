"""Publish a study whose only stage is a stub of `report`."""

import shutil
import sys

import pytest
from factories import ROOT
from typer.testing import CliRunner
from workflow_helpers import run_dvc_repro

from pharmatag import PharmatagError
from pharmatag.cli.main import app
from pharmatag.report.provenance import redact_value
from pharmatag.workflow.params import Params
from pharmatag.workflow.publishing import publish_study
from pharmatag.workflow.template import update_params

STAGES = """
stages:
  report:
    cmd:
      - mkdir -p results/report/tables && touch results/report/report.html
      - printf 'corpus,run\\nade,last\\n' > results/scores.csv
    deps: [params.yaml, "${local_data}"]
    params: [local_data, experiments.own]
    outs: [results/report, results/scores.csv]
"""


@pytest.fixture(scope="module")
def built_study(tmp_path_factory):
    """Override the shared study, of which the fixture `study` returns a copy."""
    data_directory, study = tmp_path_factory.mktemp("private"), tmp_path_factory.mktemp("study")
    (data_directory / "note.txt").write_text("A note.")
    shutil.copy(ROOT / "params.yaml", study)
    overrides = {
        "local_data": str(data_directory),
        "experiments.own.corpora": {"w": {"path": "/private/w"}},
    }
    update_params(study / "params.yaml", overrides)
    (study / "dvc.yaml").write_text(STAGES)
    (study / ".dvc").mkdir()
    (study / ".dvc" / "config").write_text(
        "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n"
    )
    run_dvc_repro(study)
    (study / "results" / "predictions").mkdir()
    return study


def test_publish_redacts_paths_and_refuses_stale_study(study, tmp_path):
    out = tmp_path / "reference"
    assert CliRunner().invoke(app, ["publish", str(study), "--out", str(out)]).exit_code == 0
    files = {path.name: path.read_text() for path in out.rglob("*.*")}
    assert set(files) == {"report.html", "scores.csv", "params.yaml", "dvc.lock", "contents.txt"}
    assert "private" in (study / "dvc.lock").read_text()
    assert not any("private" in text for text in files.values())
    assert "path: local\n" in files["dvc.lock"]
    published_params, original_params = (
        Params.from_file(directory / "params.yaml") for directory in (out, study)
    )
    assert published_params.local_data == "local"
    assert published_params.runs == original_params.runs

    update_params(study / "params.yaml", {"seeds": [7]})
    with pytest.raises(PharmatagError, match=r"out of date \(report\)"):
        publish_study(study, out)
    assert {path.name: path.read_text() for path in out.rglob("*.*")} == files


@pytest.fixture
def publication(study, tmp_path):
    publish_study(study, tmp_path / "out")
    return tmp_path / "out"


def test_publish_refuses_to_delete_user_file_or_published_run(study, publication):
    for name in ("user.txt", "tables/user.md"):
        (publication / name).touch()
        with pytest.raises(PharmatagError, match=f"would delete {name}$"):
            publish_study(study, publication)
        (publication / name).unlink()
    (publication / "scores.csv").write_text("corpus,run\nade,last\nphee,last\n")
    with pytest.raises(PharmatagError, match=r"has runs that this study lacks \(phee/last\)"):
        publish_study(study, publication)


def test_publish_deletes_obsolete_published_file(study, publication):
    (publication / "tables" / "old.md").touch()
    with (publication / "contents.txt").open("a") as contents:
        contents.write("tables/old.md\n")
    publish_study(study, publication)
    assert not (publication / "tables" / "old.md").exists()


def test_publish_names_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pharmatag.workflow.publishing", None)
    result = CliRunner().invoke(app, ["publish", "study", "--out", "out"])
    assert isinstance(result.exception, PharmatagError)
    assert "`workflow` extra" in str(result.exception)


@pytest.mark.parametrize("out", [".", "..", "results", "results/report/new", "dvc.yaml"])
def test_publish_replaces_only_publication(study, out):
    with pytest.raises(PharmatagError, match=r"neither empty|overlaps the report|not a directory"):
        publish_study(study, study / out)


def test_publish_rejects_unbuilt_study(tmp_path):
    with pytest.raises(PharmatagError, match=r"has no params\.yaml"):
        publish_study(tmp_path, tmp_path / "out")


@pytest.mark.parametrize(
    ("value", "local_data", "expected"),
    [
        ("/data/notes/names", "/data/notes/", "local/names"),
        ("../notes", "../notes", "local"),
        ("/data/notes2", "/data/notes", "elsewhere"),
        ("~/notes", "local", "elsewhere"),
        ("data/nlnde/raw", "data", "data/nlnde/raw"),
        ("https://me:secret@example.org/a@b", "local", "https://example.org/a@b"),
        ("https://me:p@ss@example.org/a.zip?token=secret", "local", "https://example.org/a.zip"),
        ("./../notes", "local", "elsewhere"),
        ("/data/notes/../wards", "/data/notes", "elsewhere"),
        ("Is it ../ a rash?", "local", "Is it ../ a rash?"),
    ],
)
def test_redact_value_removes_local_paths_and_credentials(value, local_data, expected):
    assert redact_value({"key": [value, 1]}, local_data) == {"key": [expected, 1]}


def test_reference_publication_is_readable_and_protected(study, tmp_path):
    reference = shutil.copytree(ROOT / "results" / "reference", tmp_path / "reference")
    assert Params.from_file(reference / "params.yaml").preset == "offline"
    with pytest.raises(PharmatagError, match="has runs that this study lacks"):
        publish_study(study, reference)
