"""Run single stage commands in this process."""

import shutil

import pytest
from factories import SAMPLE
from workflow_helpers import create_short_study

from pharmatag.cli.stage import run_stage_command
from pharmatag.errors import PharmatagError
from pharmatag.workflow import code_hash
from pharmatag.workflow.stages import fetch, fetch_encoder, import_vectors
from pharmatag.workflow.template import update_params


@pytest.fixture
def new_study(tmp_path, monkeypatch):
    """Return the working directory, which is a study that has only its code hashes."""
    monkeypatch.chdir(create_short_study(tmp_path / "study"))
    run_stage_command("hash-code")
    return tmp_path / "study"


@pytest.mark.parametrize(("command", "argument"), [("prepare-own", "wards"), ("prepare", "mgade")])
def test_prepare_stage_rejects_invalid_record(new_study, caplog, command, argument):
    corpus = shutil.copytree(SAMPLE / "english", new_study / "data/mgade/raw/sample-en")
    test_split = corpus / "test.jsonl"
    test_split.write_bytes(b'{"text": "Truncat\n' + test_split.read_bytes())
    overrides = {"experiments.own.corpora": {"wards": {"path": str(corpus)}}}
    update_params(new_study / "params.yaml", overrides)
    with pytest.raises(PharmatagError, match="could not be read"):
        run_stage_command(command, [argument])
    assert "test.jsonl:1" in caplog.text
    assert not list(new_study.glob("data/*/corpora/*"))


def test_runner_rejects_stale_code_hash(new_study):
    (new_study / "data" / "code" / "fetch.txt").write_text("the hash of other code")
    with pytest.raises(PharmatagError, match=r"differ from data/code/fetch\.txt"):
        run_stage_command("fetch", ["mgade"])
    assert not (new_study / "data" / "mgade").exists()


def test_runner_rejects_code_change_during_stage(new_study, monkeypatch):
    def change_code(*arguments):
        monkeypatch.setattr(code_hash, "hash_command", lambda command: "the hash of other code")

    monkeypatch.setattr(fetch, "run_stage", change_code)
    with pytest.raises(PharmatagError, match="the installed code or libraries differ"):
        run_stage_command("fetch", ["mgade"])


def test_runner_rejects_parameter_change_during_stage(new_study, monkeypatch):
    def change_params(*arguments):
        update_params(new_study / "params.yaml", {"seeds": [7]})

    monkeypatch.setattr(fetch, "run_stage", change_params)
    with pytest.raises(PharmatagError, match="changed while 'fetch' ran"):
        run_stage_command("fetch", ["mgade"])


def test_runner_names_upgrade_command_in_released_study(released_study, monkeypatch):
    monkeypatch.chdir(released_study)
    with pytest.raises(PharmatagError, match=r"pharmatag init \. --upgrade"):
        run_stage_command("fetch", ["mgade"])


def test_train_stage_rejects_missing_task_label(study, monkeypatch):
    update_params(study / "params.yaml", {"families.mgade.model.task_label": "Harm"})
    monkeypatch.chdir(study)
    with pytest.raises(PharmatagError, match="task_label"):
        run_stage_command("train", ["mgade", "sample-en", "mgade", "1"])


def test_hugging_face_stages_pass_configured_revision(new_study, monkeypatch):
    def load_pretrained(name, revision):
        raise PharmatagError(f"{name}@{revision}")

    def download_snapshot(name, file_names, revision):
        return load_pretrained(name, revision)

    monkeypatch.setattr(fetch_encoder, "load_pretrained", load_pretrained)
    monkeypatch.setattr(import_vectors, "download_snapshot", download_snapshot)
    vectors = {"experiment": "mgade", "model": "a/b", "format": "transformer", "revision": "v2"}
    overrides = {"encoders.mgade": {"name": "a/b", "revision": "v1"}, "vectors.table": vectors}
    update_params(new_study / "params.yaml", overrides)
    with pytest.raises(PharmatagError, match="a/b@v1"):
        run_stage_command("encoder", ["mgade"])
    with pytest.raises(PharmatagError, match="a/b@v2"):
        run_stage_command("vectors", ["table"])
