"""A sharded job must write the same bytes as one `pharmatag tag`, including after failures."""

import json
import shutil
from pathlib import Path

import pytest
from factories import load_english_split
from workflow_helpers import create_short_study, run_command

from pharmatag.errors import PharmatagError
from pharmatag.formats.reading import read_records
from pharmatag.formats.writing import resolve_output_format
from pharmatag.tagging import job, shards
from pharmatag.tagging.output import get_rejects_path
from pharmatag.tagging.shard_config import ShardedJobConfig


@pytest.fixture
def config(released_model, tmp_path):
    """Return a job whose input has missing ids, duplicate ids, metadata and an invalid record."""
    texts = [document.text for document in load_english_split("dev")]
    records = [{"text": text, "ward": index} for index, text in enumerate(texts)]
    records += [{"id": "duplicate", "text": "A\u2028rash.\r\n", "meta": {"id": 1}}] * 2
    lines = list(map(json.dumps, records))
    lines.insert(5, '{"text": ')
    (tmp_path / "notes {x}.jsonl").write_text("\n".join(lines))
    paths = {"model": released_model, "notes": tmp_path / "notes {x}.jsonl"}
    paths["out"] = tmp_path / "it's $out.jsonl"
    return ShardedJobConfig(**{key: str(path) for key, path in paths.items()}, shards=4)


def tag_all_shards(config):
    shards.split_input(config)
    for shard_index in config.find_unfinished_shards():
        shards.tag_shard(config, shard_index, worker_count=1)


def assert_matches_unsharded_job(config):
    output = Path(config.out)
    expected_output = output.parent / "unsharded" / output.name
    expected_summary = job.tag_to_file(
        job.ChunkTagger(Path(config.model), "auto", config.threshold or {}),
        read_records(Path(config.notes), annotations=False),
        expected_output,
        resolve_output_format(expected_output),
        worker_count=1,
    )
    assert output.read_bytes() == expected_output.read_bytes()
    assert config.rejects_path.read_bytes() == get_rejects_path(expected_output).read_bytes()
    assert not config.work_directory.exists()
    return expected_summary


@pytest.mark.parametrize(
    ("output_name", "shard_count"),
    [("a.jsonl", 1), ("a.jsonl", 50), ("a.jsonl.gz", 3), ("a.csv", 4)],
)
def test_merge_shards_matches_unsharded_job(config, tmp_path, output_name, shard_count):
    config = config.model_copy(update={"out": str(tmp_path / output_name), "shards": shard_count})
    tag_all_shards(config)
    assert config.work_directory.stat().st_mode & 0o077 == 0
    summary = shards.merge_shards(config)
    assert (summary.input.document_count, summary.input.reject_count) == (42, 1)
    assert summary.predictions == assert_matches_unsharded_job(config).predictions


def test_snakemake_tag_runs_only_unfinished_shards(config, tmp_path):
    settings = [f"{key}={value}" for key, value in config.model_dump(exclude_unset=True).items()]
    settings.append("threshold=0.2,ADE=1")
    config = config.model_copy(update={"threshold": {"*": 0.2, "ADE": 1.0}})
    tag_all_shards(config)
    config.get_tagged_path(2).unlink()
    study = create_short_study(tmp_path / "study")
    log = run_command(study, "snakemake", "--cores", "2", "tag", "--config", *settings, status=3)
    assert "records: 43; tagged: 42; rejected: 1" in log
    assert "(ADE: 0; Dose: " in log
    assert [path.name for path in study.glob("logs/*/shard-*")] == ["shard-2.log"]
    assert_matches_unsharded_job(config)


def test_snakemake_tag_reports_missing_setting(tmp_path):
    log = run_command(
        create_short_study(tmp_path / "study"), "snakemake", "--cores", "1", "tag", status=1
    )
    assert "--config: notes: missing" in log


@pytest.mark.parametrize("setting", ["input", "threshold", "number of shards", "model", "release"])
def test_split_input_rejects_and_preserves_other_job(config, tmp_path, monkeypatch, setting):
    tag_all_shards(config)
    edited_input = tmp_path / "edited.jsonl"
    edited_input.write_text(Path(config.notes).read_text().replace("rash", "itch"))
    edited_model = shutil.copytree(config.model, tmp_path / "model")
    with (edited_model / "model.json").open("a") as manifest_file:
        manifest_file.write("\n")
    overrides = {
        "input": {"notes": str(edited_input)},
        "threshold": {"threshold": {"*": 0.9}},
        "number of shards": {"shards": 3},
        "model": {"model": str(edited_model)},
    }
    if setting == "release":
        monkeypatch.setattr(job, "hash_package", lambda: "the hash of other code")
    with pytest.raises(PharmatagError, match=f"from another {setting};"):
        shards.split_input(config.model_copy(update=overrides.get(setting)))
    assert config.find_unfinished_shards() == []


def test_tag_shard_resumes_on_other_processor_type(config, monkeypatch, caplog):
    class OtherPrecisionTagger(job.Tagger):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.precision = "other precision"

    def interrupt_job(*arguments):
        raise KeyboardInterrupt

    shards.split_input(config)
    with monkeypatch.context() as patch:
        patch.setattr(job, "Tagger", OtherPrecisionTagger)
        patch.setattr(job, "publish_output", interrupt_job)
        with pytest.raises(KeyboardInterrupt):
            shards.tag_shard(config, 0, worker_count=1)
    with caplog.at_level("INFO", "pharmatag"):
        tag_all_shards(config)
    assert "resuming after 11 records" in caplog.text
    shards.merge_shards(config)
    assert_matches_unsharded_job(config)


@pytest.mark.parametrize(
    "corrupt_bytes", [lambda data: data[:-5], lambda data: b"", lambda data: data * 2]
)
def test_merge_shards_rejects_corrupt_shard_and_preserves_output(config, corrupt_bytes):
    Path(config.out).write_text("previous")
    tag_all_shards(config)
    config.get_tagged_path(1).write_bytes(corrupt_bytes(config.get_tagged_path(1).read_bytes()))
    with pytest.raises(PharmatagError, match=r"tagged-1\.jsonl (lacks|has) document.*; delete it"):
        shards.merge_shards(config)
    assert Path(config.out).read_text() == "previous"
    assert not config.rejects_path.exists()


def test_split_input_recreates_shards_without_manifest(config):
    tag_all_shards(config)
    config.manifest_path.unlink()
    config.get_tagged_path(0).write_text("stale")
    assert config.find_unfinished_shards() == [0, 1, 2, 3]
    tag_all_shards(config)
    shards.merge_shards(config)
    assert_matches_unsharded_job(config)


def test_split_input_rejects_unmarked_directory(config):
    config.work_directory.mkdir()
    (config.work_directory / "thesis.tex").touch()
    with pytest.raises(PharmatagError, match="did not write"):
        shards.split_input(config)
    assert (config.work_directory / "thesis.tex").exists()


def test_split_input_removes_directory_if_no_record_is_readable(config):
    Path(config.notes).write_text('{"text": []}\n' * 3)
    with pytest.raises(PharmatagError):
        shards.split_input(config)
    assert not config.work_directory.exists()


def test_check_paths_rejects_output_equal_to_input(config):
    with pytest.raises(PharmatagError, match="overlaps input path"):
        config.model_copy(update={"out": config.notes}).check_paths()
