"""Test the features of Snakemake and DVC beyond building: reports, experiments and remotes."""

import json
import shutil
import zipfile

from workflow_helpers import (
    MGADE_TRAINING,
    filter_trainings,
    parse_executed_stages,
    read_results,
    read_score_keys,
    run_command,
    run_dvc_repro,
)

from pharmatag.workflow.publishing import publish_study
from pharmatag.workflow.template import update_params


def commit_study(study):
    run_command(study, "git", "add", "--all")
    run_command(study, "git", "commit", "--message", "Record the study")


def test_pulled_clone_has_nothing_to_build(study, tmp_path):
    run_command(study, "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    commit_study(study)
    run_command(study, "dvc", "push")
    run_command(tmp_path, "git", "clone", study, "clone")
    clone = tmp_path / "clone"
    run_command(clone, "dvc", "pull")
    assert run_dvc_repro(clone) == {"link-environment"}
    assert read_results(clone) == read_results(study)

    (clone / ".environment" / "pharmatag").unlink()
    (clone / ".environment" / "pharmatag").symlink_to(clone / "on another machine")
    assert "Nothing to be done" in run_command(clone, "snakemake", "--cores", "1")


def test_later_publication_trains_only_its_run_and_reports_all_runs(study, tmp_path):
    publication = tmp_path / "publication"
    publish_study(study, publication)
    assert read_score_keys(publication / "scores.csv", "run") == {("s5",), ("mgade",)}
    shutil.copytree(publication, study / "workflow" / "report" / "earlier")
    shutil.rmtree(study / "models" / "sample-en")
    update_params(study / "params.yaml", {"experiments.mgade.runs": ["last"]})
    assert filter_trainings(run_dvc_repro(study, "report")) == {"train-mgade@sample-en-last-1"}
    publish_study(study, publication)
    assert read_score_keys(publication / "scores.csv", "run") == {("s5",), ("mgade",), ("last",)}


def test_snakemake_report_contains_results(study, tmp_path):
    run_command(study, "snakemake", "--report", tmp_path / "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        member_contents = {archive.read(name) for name in archive.namelist()}
    figure = next((study / "results" / "report").rglob("*.svg"))
    for path in ("results/report/report.html", "results/scores.csv", figure):
        assert (study / path).read_bytes() in member_contents


def test_dvc_plots_shows_every_learning_curve(study, tmp_path):
    run_command(study, "dvc", "plots", "show", "--out", tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert all(text in page for text in ("Learning curves", "sample-es-s5-1", "sample-en-mgade-1"))


def test_dvc_experiment_retrains_one_run_and_changes_its_metrics(study):
    commit_study(study)
    override = "families.mgade.training.max_epochs=1"
    log = run_command(study, "dvc", "exp", "run", "--set-param", override, "score-mgade")
    expected_stages = {MGADE_TRAINING, "predict-mgade@sample-en", "score-mgade@sample-en"}
    assert parse_executed_stages(log) == expected_stages
    changes = json.loads(run_command(study, "dvc", "metrics", "diff", "--json"))
    assert list(changes) == ["results/metrics/sample-en.json"]
    assert any(change["diff"] for change in changes["results/metrics/sample-en.json"].values())
