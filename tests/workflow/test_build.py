"""Build short studies with Snakemake and DVC."""

import json
import shutil

import pytest
from factories import SAMPLE
from workflow_helpers import (
    MGADE_TRAINING,
    assert_up_to_date,
    create_short_study,
    filter_trainings,
    read_files,
    read_score_keys,
    run_command,
    run_dvc_repro,
    run_snakemake,
)

from pharmatag.formats import jsonl
from pharmatag.workflow.jobs import SENTINEL_DIRECTORY, load_jobs, plan_jobs
from pharmatag.workflow.template import update_params


def test_snakemake_builds_report_and_leaves_study_up_to_date(built_study, study):
    report = built_study / "results" / "report" / "report.html"
    assert str(report) in (built_study.parent / "build.log").read_text()
    assert "only show that the pipeline works" in report.read_text()
    scored_runs = read_score_keys(study / "results" / "scores.csv", "corpus", "run", "seed")
    assert scored_runs == {("sample-es", "s5", "1"), ("sample-en", "mgade", "1")}
    assert not run_dvc_repro(study)
    assert_up_to_date(study)


def test_named_target_runs_only_its_phase(study):
    update_params(study / "params.yaml", {"gazetteers.min_mentions": 1, "seeds": [2]})
    assert run_snakemake(study, "gazetteers") == {"gazetteer@sample-es"}


def test_overlap_stage_removes_copies_of_annotated_text(built_study):
    directory = built_study / "data" / "nlnde"
    rows = [line.split("\t") for line in (directory / "overlap.tsv").read_text().splitlines()[1:]]
    retained_ids = {article.id for article in jsonl.load_documents(directory / "unlabelled.jsonl")}
    assert sorted(reason for _, reason in rows) == ["article", "text"]
    assert len(retained_ids) == 27
    assert retained_ids.isdisjoint(article_id for article_id, _ in rows)


def test_new_seed_trains_only_that_seed_and_removed_seed_is_not_scored(study):
    params_path, scores_path = study / "params.yaml", study / "results/scores/sample-en.csv"
    update_params(params_path, {"seeds": [1, 2]})
    stages = run_snakemake(study, "stage_score_mgade_sample_en")
    assert filter_trainings(stages) == {"train-mgade@sample-en-mgade-2"}
    assert read_score_keys(scores_path, "seed") == {("1",), ("2",)}

    update_params(params_path, {"seeds": [1]})
    assert not filter_trainings(run_dvc_repro(study, "score-mgade"))
    assert (study / "models" / "sample-en" / "mgade" / "2").is_dir()
    assert read_score_keys(scores_path, "seed") == {("1",)}


@pytest.mark.parametrize(
    ("overrides", "expected_stages"),
    [
        (
            {"families.mgade.training.learning_rate": 0.02},
            {MGADE_TRAINING, "predict-mgade@sample-en", "score-mgade@sample-en"},
        ),
        ({"figures.mgade": ["Hives from penicillin."]}, set()),
    ],
)
def test_plan_contains_only_stages_that_read_changed_parameter(
    study, monkeypatch, overrides, expected_stages
):
    update_params(study / "params.yaml", overrides)
    monkeypatch.chdir(study)
    jobs = plan_jobs(is_dry_run=False)
    stale_stages = {job.stage for job in jobs if not (study / job.sentinel).exists()}
    report_stages = {stage for stage in stale_stages if stage.startswith("report")}
    assert report_stages >= {"report", "report-mgade@sample-en"}
    assert stale_stages - report_stages == {"check", *expected_stages}
    changed_stages = json.loads(run_command(study, "dvc", "status", "--json"))
    assert stale_stages >= changed_stages.keys()


def test_custom_corpus_is_trained_and_reported(study, tmp_path):
    corpus = tmp_path / "wards"
    shutil.copytree(SAMPLE / "tutorial" / "annotated", corpus / "train")
    shutil.copy(SAMPLE / "tutorial" / "notes.csv", corpus / "text.csv")
    experiment = {"runs": ["fast", "s5"], "corpora": {"wards": {"path": str(corpus)}}}
    update_params(study / "params.yaml", {"experiments.own": experiment})
    trainings = filter_trainings(run_snakemake(study, "own"))
    assert trainings == {"train-own@wards-fast-1", "train-own@wards-s5-1"}
    report = (study / "results" / "reports" / "wards" / "report.html").read_text()
    assert "fast" in report
    assert "Wikidata" not in report
    assert "test.jsonl" in report
    assert "problems.txt" not in report  # Its hash would depend on the path of the corpus.


def test_no_run_is_scored_on_its_training_text(study):
    overrides = {
        "experiments.nlnde.noisy_runs": [],
        "experiments.nlnde.recipes": ["fast-corpus-only"],
        "experiments.nlnde.encoder_recipes": ["best"],
        "experiments.nlnde.taught_recipes": ["distilled"],
        "encoders": {"nlnde": {"name": None}},
        "runs.best.training": {"final_epochs": 1},
        "runs.best.encoder.max_epochs": 1,
        "runs.best.encoder.final_epochs": 1,
    }
    update_params(study / "params.yaml", overrides)
    assert "teach@sample-es-distilled" in run_dvc_repro(study, "score-nlnde")
    assert read_score_keys(study / "results" / "scores" / "sample-es.csv", "run", "split") == {
        *(("fast-corpus-only", "dev"), ("fast-corpus-only", "test")),
        *(("best", "test"), ("distilled", "test")),
    }
    corpus_only, best = (
        study / "models/sample-es" / run / "1" for run in ("fast-corpus-only", "best")
    )
    assert [path.name for path in corpus_only.glob("vectors-*")] == ["vectors-own.safetensors"]
    assert not json.loads((corpus_only / "lexicon.json").read_text())["gazetteer_labels"]
    assert json.loads((best / "lexicon.json").read_text())["gazetteer_labels"]


def test_changed_line_endings_invalidate_corpus(study):
    corpus = study / "workflow" / "sample" / "english" / "train.jsonl"
    corpus.write_bytes(corpus.read_bytes().replace(b"\n", b"\r\n"))
    assert run_dvc_repro(study, "fetch@mgade") == {"fetch@mgade"}


@pytest.mark.parametrize("command", [("snakemake", "--cores", "2"), ("dvc", "repro")])
def test_unknown_key_stops_build_before_any_output(tmp_path, command):
    study = create_short_study(tmp_path, {"scielo.max_article": 5})
    log = run_command(study, *command, status=1 if command[0] == "snakemake" else 255)
    assert "scielo.max_article: no such key" in log
    assert "Traceback" not in log
    assert not (study / "data").exists()


def test_config_option_requires_tag_target(tmp_path):
    study = create_short_study(tmp_path)
    log = run_command(study, "snakemake", "--config", "seeds=1", status=1)
    assert "only for the target `tag`" in log
    config = "model=absent", "notes=n.csv", "out=o.csv", "shards=2", "text-field=2"
    assert "absent" in run_command(study, "snakemake", "tag", "--config", *config, status=1)


@pytest.mark.parametrize("target", ["all", "tag"])
def test_dry_run_changes_no_file(study, target):
    def read_study_files():
        # Snakemake writes its log and its stat cache, and DVC writes its lock files.
        tool_directories = (".snakemake/log/", ".snakemake/iocache/", ".dvc/tmp/")
        files = read_files(study).items()
        return {name: content for name, content in files if not name.startswith(tool_directories)}

    update_params(study / "params.yaml", {"families.mgade.training.learning_rate": 0.02})
    (study / ".environment" / "pharmatag").unlink()
    notes = "notes=workflow/sample/tutorial/notes.csv"
    config = "--config", "model=models/sample-en/mgade/1", notes, "out=tagged.csv", "shards=2"
    original_files = read_study_files()
    log = run_command(study, "snakemake", "--dry-run", target, *(config if target == "tag" else ()))
    assert ("tag_shard" if target == "tag" else "stage_train_mgade") in log
    assert "stage_train_noisy" not in log
    assert read_study_files() == original_files


def test_plan_requests_gpu_only_for_cuda_trainings(tmp_path, monkeypatch):
    overrides = {
        "runs.mgade.training": {"device": "cuda"},
        "runs.best.training.device": "cuda",
        "experiments.own": {"runs": ["fast", "distilled"], "corpora": {"w": {"path": "local"}}},
    }
    monkeypatch.chdir(create_short_study(tmp_path, overrides))
    jobs = plan_jobs(is_dry_run=False)
    # The job of `distilled` trains its teacher, `best`.
    expected_stages = {MGADE_TRAINING, "train-own@w-distilled-1"}
    assert {job.stage for job in jobs if job.gpu_count} == expected_stages
    assert load_jobs() == jobs


def test_second_snakemake_is_refused_until_study_is_unlocked(tmp_path):
    study = create_short_study(tmp_path)
    # As a stage of the first process, the second always starts while the study is locked.
    command = "snakemake --dry-run; cp -r .snakemake/locks saved-locks"
    dag_path = study / "dvc.yaml"
    dag_path.write_text(dag_path.read_text().replace("pharmatag-stage check", command))
    run_command(study, "snakemake", "--cores", "1", SENTINEL_DIRECTORY / "check")
    assert "another snakemake process" in (study / "logs" / "check.log").read_text()

    (study / "saved-locks").rename(study / ".snakemake" / "locks")  # This simulates a SIGKILL.
    run_command(study, "snakemake", "--unlock")
    assert not list(study.glob(".snakemake/locks/*"))
