import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from factories import PROGRAMS, load_english_split, run_cli

from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.tagging.job import ChunkTagger, tag_to_file

PATIENT_NAME = "Zorbelda Quintrellow"  # fictitious; must not appear in any log
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def write_documents(path, document_count, invalid_interval=None):
    texts = [document.text for document in load_english_split("train")]
    with path.open("w") as file:
        for i in range(document_count):
            text = f"{PATIENT_NAME}, lot X{i}. {texts[i % len(texts)]}"
            line = json.dumps({"id": f"{i:07}", "text": text})
            print(line[:-9] if invalid_interval and i % invalid_interval == 7 else line, file=file)
    return path


def read_outputs(output):
    return output.read_bytes(), Path(f"{output}.set-aside.jsonl").read_bytes()


class ReferenceJob:
    """A large input with a few invalid records, and the outputs of an uninterrupted run."""

    def __init__(self, model_directory, directory):
        self.model_directory = model_directory
        self.input_path = write_documents(directory / "notes.jsonl", 150_000, 50_000)
        self.uninterrupted_result = self.run_command(directory / "out.jsonl", "--workers", 1)
        self.expected_outputs = read_outputs(directory / "out.jsonl")

    def run_command(self, output, *arguments, **options):
        paths = self.model_directory, self.input_path
        return run_cli("tag", *paths, "--out", output, *arguments, **options)

    def start_process(self, output):
        command = [PROGRAMS / "pharmatag", "tag", self.model_directory, self.input_path]
        command += ["--out", output, "--workers", "2"]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    def kill_after_second_chunk(self, output):
        with self.start_process(output) as process:
            wait_until(process, lambda: get_committed_chunk_count(output) >= 2)
            process.kill()
        assert not output.exists()

    def assert_rerun_completes(self, output):
        result = self.run_command(output)
        assert result.returncode == 3
        assert read_outputs(output) == self.expected_outputs
        file_names = sorted(path.name for path in output.parent.iterdir())
        assert file_names == [output.name, f"{output.name}.set-aside.jsonl"]
        return result


@pytest.fixture(scope="module")
def job(released_model, tmp_path_factory):
    return ReferenceJob(released_model, tmp_path_factory.mktemp("job"))


def wait_until(process, condition):
    while process.poll() is None and not condition():
        time.sleep(0.002)


def get_journal_size(output):
    path = Path(f"{output}.partial", "tagged")
    return path.stat().st_size if path.exists() else 0


def get_committed_chunk_count(output):
    path = Path(f"{output}.partial", "progress.json")
    return json.loads(path.read_text())["state"]["chunk_count"] if path.exists() else 0


def get_child_pids(process):
    children_path = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return list(map(int, children_path.read_text().split()))


def test_tag_lists_and_counts_rejected_records(job):
    documents, rejects = (list(map(json.loads, data.splitlines())) for data in job.expected_outputs)
    result = job.uninterrupted_result
    assert result.returncode == 3
    assert "records: 150,000; tagged: 149,997; rejected: 3" in result.stderr
    assert [reject["record"] for reject in rejects] == [8, 50_008, 100_008]
    assert rejects[0]["origin"].endswith("notes.jsonl:8")
    expected_ids = [f"{i:07}" for i in range(150_000) if i % 50_000 != 7]
    assert [document["id"] for document in documents] == expected_ids
    assert "Quintrellow" not in result.stderr + result.stdout + str(rejects)


def test_tag_resumes_to_identical_output_after_ten_kills(job, tmp_path):
    output, generator = tmp_path / "out.jsonl", random.Random(0)
    for fraction in sorted(generator.uniform(0, 0.7) for _ in range(10)):
        with job.start_process(output) as process:
            initial_size = get_journal_size(output)
            kill_size = fraction * len(job.expected_outputs[0])
            wait_until(process, lambda: kill_size < get_journal_size(output) != initial_size)  # noqa: B023
            time.sleep(generator.uniform(0, 0.02))
            process.kill()
            assert "Traceback" not in process.communicate()[1]  # returns when all workers exit
        assert not output.exists()
    assert "resuming after" in job.assert_rerun_completes(output).stderr


@requires_linux
def test_tag_reports_killed_worker_and_resumes(job, tmp_path):
    output = tmp_path / "out.jsonl"
    with job.start_process(output) as process:
        wait_until(process, lambda: get_journal_size(output) > 3_000_000)
        worker_pid, _ = get_child_pids(process)  # the two workers are the only children
        os.kill(worker_pid, signal.SIGKILL)
        stderr = process.communicate()[1]
    assert (process.returncode, output.exists()) == (1, False)
    assert "a worker process exited" in stderr
    assert "same command" in stderr
    job.assert_rerun_completes(output)


def test_tag_reports_full_disk_and_resumes(job, tmp_path):
    output, size_limit = tmp_path / "out.jsonl", len(job.expected_outputs[0]) // 2
    result = job.run_command(
        output,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
    )
    assert (result.returncode, output.exists()) == (1, False)
    assert "Traceback" not in result.stderr
    assert "out.jsonl.partial/tagged cannot be written" in result.stderr
    job.assert_rerun_completes(output)


def test_tag_refuses_to_resume_with_other_settings(job, tmp_path):
    output = tmp_path / "out.jsonl"
    edited_model = shutil.copytree(job.model_directory, tmp_path / "edited")
    with (edited_model / "model.json").open("a") as manifest_file:
        manifest_file.write("\n")
    edited_input = tmp_path / "edited.jsonl"
    edited_input.write_bytes(job.input_path.read_bytes().replace(b"lot X0.", b"lot Y0."))
    short_input = write_documents(tmp_path / "short.jsonl", 3)
    job.kill_after_second_chunk(output)
    for arguments, setting in [
        ([edited_model, job.input_path], "model"),
        ([job.model_directory, edited_input], "input"),
        ([job.model_directory, short_input], "input"),
        ([job.model_directory, job.input_path, "--threshold", 0.9], "threshold"),
    ]:
        result = run_cli("tag", *arguments, "--out", output)
        assert (result.returncode, output.exists()) == (1, False)
        assert f"another {setting}" in result.stderr
    assert run_cli("tag", edited_model, short_input, "--out", output, "--restart").returncode == 0
    assert len(output.read_text().splitlines()) == 3


def test_tag_preserves_output_and_mode_if_no_record_is_readable(released_model, tmp_path):
    output, invalid_input = tmp_path / "o.jsonl", tmp_path / "b.csv"
    valid_input = write_documents(tmp_path / "n.jsonl", 2)
    output.touch(0o600)
    assert run_cli("tag", released_model, valid_input, "--out", output).returncode == 0
    invalid_input.write_text("id,text\n1,a,b\n2,c,d\n")
    result = run_cli("tag", released_model, invalid_input, "--out", output)
    assert (result.returncode, "b.csv:2" in result.stderr) == (1, True)
    assert (output.stat().st_mode & 0o777, len(output.read_text().splitlines())) == (0o600, 2)


def test_tag_to_file_preserves_brat_directory_edited_during_job(released_model, tmp_path):
    output = tmp_path / "out"

    def iter_records():
        yield Document("a", "Rash.")
        output.mkdir()
        (output / "a.ann").write_text("corrected")

    chunk_tagger = ChunkTagger(released_model, "auto", {})
    with pytest.raises(PharmatagError, match="did not write"):
        tag_to_file(chunk_tagger, iter_records(), output, "brat", worker_count=1)
    assert (output / "a.ann").read_text() == "corrected"


def test_tag_streams_standard_input_to_standard_output(released_model):
    result = run_cli("tag", released_model, "-", input="She had a rash after amoxicillin.\n")
    assert "amoxicillin" in [entity["text"] for entity in json.loads(result.stdout)["entities"]]


def test_tag_creates_no_files_for_invalid_paths(released_model, tmp_path):
    input_path, output = write_documents(tmp_path / "notes.jsonl", 2), tmp_path / "o.jsonl"
    input_bytes = input_path.read_bytes()
    for arguments, expected_message in [
        ([released_model, input_path, "--out", input_path], "overlaps input path"),
        ([released_model, tmp_path, "--out", output], "overlaps input path"),
        ([released_model, tmp_path / "absent.csv", "--out", output], "absent.csv"),
        ([released_model.parent, input_path, "--out", output], "not a model"),
    ]:
        result = run_cli("tag", *arguments)
        assert result.returncode == 1
        assert expected_message in result.stderr
        assert "Traceback" not in result.stderr
    assert (list(tmp_path.iterdir()), input_path.read_bytes()) == ([input_path], input_bytes)
