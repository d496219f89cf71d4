"""The summary, thresholds and data protections of `pharmatag tag`."""

import gzip
import json
import shutil
import signal
import subprocess
import time
from collections import Counter

import pytest
from factories import PROGRAMS, load_english_split, run_cli
from typer.testing import CliRunner

from pharmatag.cli.main import app
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.formats.writing import write
from pharmatag.tagging import job
from pharmatag.tagging.shard_config import ShardedJobConfig


@pytest.fixture
def input_path(tmp_path):
    path = tmp_path / "notes.jsonl"
    jsonl.save_documents(load_english_split("dev"), path)
    return path


@pytest.fixture
def invoke_tag(released_model):
    def invoke_command(*arguments, model_directory=released_model):
        command = ["tag", model_directory, *arguments, "--workers", 1]
        return CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)

    return invoke_command


def interrupt_job(invoke_tag, monkeypatch, *arguments):
    """Run a job until its journal is complete, and stop it before it writes the output."""

    def raise_error(*arguments):
        raise InterruptedError

    with monkeypatch.context() as patch:
        patch.setattr(job, "publish_output", raise_error)
        with pytest.raises(InterruptedError):
            invoke_tag(*arguments)


def test_tag_summary_counts_predictions_in_every_mode(
    invoke_tag, input_path, tmp_path, monkeypatch
):
    stream_result = invoke_tag(input_path)
    documents = list(map(json.loads, stream_result.stdout.splitlines()))
    counts = Counter(entity["label"] for item in documents for entity in item["entities"])
    classes = [sentence["positive"] for item in documents for sentence in item["sentences"]]
    assert counts["ADE"] and 0 < sum(classes) < len(classes)  # noqa: PT018
    label_counts = "; ".join(f"{label}: {count}" for label, count in sorted(counts.items()))
    expected = (
        f"entities: {counts.total()} ({label_counts})\n"
        f"positive sentences: {sum(classes)} of {len(classes)}\n"
    )
    assert stream_result.stderr.endswith(expected)
    assert invoke_tag(input_path, "--out", tmp_path / "a.csv").stderr.endswith(expected)
    interrupt_job(invoke_tag, monkeypatch, input_path, "--out", tmp_path / "b.jsonl")
    resumed_result = invoke_tag(input_path, "--out", tmp_path / "b.jsonl")
    assert resumed_result.stderr.startswith("resuming")
    assert resumed_result.stderr.endswith(expected)


def test_tag_threshold_applies_per_label(invoke_tag, input_path):
    baseline_lines = invoke_tag(input_path, "--threshold", 0.3).stderr.splitlines()
    other_counts = baseline_lines[1].partition("; ")[2]
    result = invoke_tag(
        input_path, *[f"--threshold={value}" for value in ("ADE=1", 0.3, "sentence=0")]
    )
    assert f"(ADE: 0; {other_counts}" in result.stderr
    assert "ADE: 0;" not in baseline_lines[1]
    sentence_count = baseline_lines[2].split()[-1]
    assert f"positive sentences: {sentence_count} of {sentence_count}" in result.stderr
    with pytest.raises(PharmatagError, match="'Gene' is not one of ADE, Dose"):
        invoke_tag(input_path, "--threshold", "Gene=0.5")


@pytest.mark.parametrize("value", ["1.5", "ADE=-1", "ADE", "nan", "ADE="])
def test_tag_rejects_invalid_threshold(invoke_tag, input_path, value):
    result = invoke_tag(input_path, "--threshold", value)
    assert (result.exit_code, repr(value) in result.stderr) == (2, True)


@pytest.mark.parametrize("value", ["0.5,ADE=0.25", [0.5, "ADE=0.25"], {"*": 0.5, "ADE": "0.25"}])
def test_sharded_job_config_parses_thresholds(value):
    values = {"model": "m", "notes": "n", "out": "o", "shards": 1, "threshold": value}
    config = ShardedJobConfig.parse(values, "--config")
    assert config.threshold == {"*": 0.5, "ADE": 0.25}
    assert ShardedJobConfig.model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", b""),
        ("a.jsonl", b"\n\n"),
        ("a.jsonl", b'{"text": "\n' * 40),
        ("a.json", b"[]"),
        ("a.txt", b""),
        ("a.txt", b"\n"),
        ("a.csv", b"id,text\n"),
        ("a.jsonl.gz", gzip.compress(b"", mtime=0)),
    ],
)
def test_tag_and_convert_fail_without_documents(invoke_tag, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (output := tmp_path / "out.jsonl").write_text("previous")
    for destination in (output, "-"):
        with pytest.raises(PharmatagError):
            invoke_tag(tmp_path / name, "--out", destination)
    arguments = ["convert", str(tmp_path / name), "--out", str(output)]
    with pytest.raises(PharmatagError):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert output.read_text() == "previous"
    assert {path.name for path in tmp_path.iterdir()} == {name, output.name}


def test_tag_preserves_journal_if_rerun_input_is_empty(
    invoke_tag, input_path, tmp_path, monkeypatch
):
    arguments = "--out", tmp_path / "out.jsonl"
    interrupt_job(invoke_tag, monkeypatch, input_path, *arguments)
    (tmp_path / "empty.jsonl").touch()
    with pytest.raises(PharmatagError, match="contains no records"):
        invoke_tag(tmp_path / "empty.jsonl", *arguments)
    assert "resuming" in invoke_tag(input_path, *arguments).stderr


@pytest.mark.parametrize("name", ["model.json", "new.jsonl"])
def test_tag_rejects_output_in_model(invoke_tag, released_model, input_path, tmp_path, name):
    directory = shutil.copytree(released_model, tmp_path / "model")
    with pytest.raises(PharmatagError, match="overlaps"):
        invoke_tag(
            input_path, "--out", directory / name, "--to", "jsonl", model_directory=directory
        )


@pytest.mark.parametrize("suffix", ["jsonl", "jsonl.gz", "csv", "parquet", "bioc.xml", "bioc.json"])
def test_tag_replaces_predictions_but_not_gold(invoke_tag, input_path, tmp_path, suffix):
    output = tmp_path / f"out.{suffix}"
    for _ in range(2):
        assert invoke_tag(input_path, "--out", output).exit_code == 0
    write(load_english_split("dev"), output)
    gold_bytes = output.read_bytes()
    with pytest.raises(PharmatagError, match="gold annotations"):
        invoke_tag(input_path, "--out", output)
    assert output.read_bytes() == gold_bytes


def test_tag_rejects_standard_input_redirected_from_output(released_model, input_path):
    with input_path.open() as file:
        result = run_cli("tag", released_model, "-", "--out", input_path, stdin=file)
    assert (result.returncode, "the same file" in result.stderr) == (1, True)


@pytest.mark.parametrize("is_directory", [False, True])
def test_tag_fails_if_input_is_truncated(
    invoke_tag, input_path, tmp_path, monkeypatch, is_directory
):
    tag_chunk = job.ChunkTagger.__call__

    def truncate_and_tag(chunk_tagger, request):
        input_path.write_text(input_path.read_text().splitlines(keepends=True)[0])
        return tag_chunk(chunk_tagger, request)

    (tmp_path / "input").mkdir()
    input_path = input_path.rename(tmp_path / "input" / input_path.name)
    monkeypatch.setattr(job.ChunkTagger, "__call__", truncate_and_tag)
    with pytest.raises(PharmatagError, match=r"notes\.jsonl changed while it was read"):
        invoke_tag(input_path.parent if is_directory else input_path, "--out", tmp_path / "o.jsonl")
    assert not (tmp_path / "o.jsonl").exists()


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "brat"])
def test_tag_output_is_private_if_input_is(invoke_tag, input_path, tmp_path, name):
    invoke_tag(input_path, "--out", tmp_path / name)
    (tmp_path / name).chmod(0o755)
    input_path.chmod(0o600)
    invoke_tag(input_path, "--out", tmp_path / name)
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"job": 1}', "\0\0"])
def test_tag_reports_corrupt_checkpoint(invoke_tag, input_path, tmp_path, monkeypatch, content):
    arguments = input_path, "--out", tmp_path / "out.jsonl"
    interrupt_job(invoke_tag, monkeypatch, *arguments)
    (tmp_path / "out.jsonl.partial" / "progress.json").write_text(content)
    with pytest.raises(PharmatagError, match=r"progress\.json is corrupt"):
        invoke_tag(*arguments)
    assert invoke_tag(*arguments, "--restart").exit_code == 0


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_stopped_command_leaves_no_hidden_copy(input_path, tmp_path, signal_number):
    output = tmp_path / "output" / "out.jsonl"
    command = [PROGRAMS / "pharmatag", "convert", "-", "--format", "jsonl", "--out", output]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.glob("output/.*/out.jsonl")):
            time.sleep(0.01)
        process.send_signal(signal_number)
        process.wait()
    assert len(list(output.parent.iterdir())) == (signal_number == signal.SIGKILL)
    write(load_english_split("dev"), output)
    assert list(output.parent.iterdir()) == [output]
