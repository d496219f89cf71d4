import json
import logging
import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from factories import PROGRAMS, ROOT, SAMPLE, load_english_split, parse_markup, run_cli
from typer.testing import CliRunner

import pharmatag
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.cli.main import app
from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.training import train, user_training
from pharmatag.training.trainer import Trainer

CORPUS = SAMPLE / "english" / "train.jsonl"
UNLABELLED = SAMPLE / "tutorial" / "notes.csv"
FEW_STEPS = ["--set", "max_epochs=2", "--set", "min_epoch_steps=5"]
SMALL_RECIPE = [*FEW_STEPS, "--set", "lstm_width=16"]


@pytest.fixture(autouse=True)
def isolated_logger(monkeypatch):
    """Restore the handlers after each test, because CliRunner closes their stream."""
    monkeypatch.setattr(logging.getLogger("pharmatag"), "handlers", [])


def invoke_train(output_directory, *options, corpus=CORPUS):
    arguments = ["train", corpus, "--out", output_directory, *options]
    return CliRunner().invoke(app, list(map(str, arguments)))


def run_train(output_directory, *options, corpus=CORPUS):
    """Run a training that must succeed, and return its log."""
    result = invoke_train(output_directory, *options, corpus=corpus)
    assert result.exit_code == 0, (result.exception, result.stderr)
    return result.stderr


def assert_user_error(result, message):
    """Assert a PharmatagError, which `main` prints without a traceback."""
    assert isinstance(result.exception, PharmatagError)
    assert message in str(result.exception)


def hash_files(directory):
    return {path.name: hash(path.read_bytes()) for path in directory.iterdir()}


def test_tutorial_commands_run_as_written(tmp_path):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    script = "".join(
        code if language == "sh" else f"python <<'END'\n{code}END\n" for language, code in blocks
    )
    (tmp_path / "workflow").symlink_to(ROOT / "workflow")
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert re.search(r"^0001 metformin [01]\.\d+ (True|False)$", result.stdout, re.M)
    assert "label='Drug', text='metformin'" in result.stdout


def test_train_is_bitwise_reproducible_after_sigkill(tmp_path):
    options = [*SMALL_RECIPE, "--set", "max_epochs=12", "--set", "patience=12", "--seed", "7"]
    run_train(tmp_path / "a", *options)
    arguments = ["train", CORPUS, "--out", tmp_path / "b", *options]
    command, environment = (
        [PROGRAMS / "pharmatag", *arguments],
        os.environ | {"PYTHONHASHSEED": "1"},
    )
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment) as process:
        while process.poll() is None and not any(tmp_path.glob("b.*/checkpoints/*/0.safetensors")):
            time.sleep(0.002)
        process.kill()
    assert "resuming" in run_cli(*arguments, env=os.environ | {"PYTHONHASHSEED": "2"}).stderr
    run_train(tmp_path / "c", *options[:-1], "8")
    assert hash_files(tmp_path / "a") == hash_files(tmp_path / "b") != hash_files(tmp_path / "c")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "c"]


@pytest.mark.parametrize("module", [None, train, user_training])
def test_train_resumes_only_with_the_same_package_hash(tmp_path, monkeypatch, module):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_log_epoch", raise_interrupt)
        assert invoke_train(tmp_path / "model", *SMALL_RECIPE).exit_code == 130
    if module:
        monkeypatch.setattr(module, "hash_package", lambda: "another release")
    log = run_train(tmp_path / "model", *SMALL_RECIPE)
    assert ("resuming after epoch 1" in log) == (module is None)
    assert ("preparing word vectors" in log) == (module is user_training)


def test_train_logs_corpus_statistics_without_document_text(tmp_path):
    corpus = shutil.copytree(SAMPLE / "tutorial" / "annotated", tmp_path / "corpus")
    (corpus / "x.txt").write_text("Zorbelda Quintrellow took insulin lispro.")
    (corpus / "x.ann").write_text(
        "T1\tDrug 26 40\tinsulin lispro\nT2\tDrug 26 33\tinsulin\n"
        "T3\tDrug 10 14\tQuintrellow\nT4\tDrug 90 98\tZorbelda\n"
    )
    log = run_train(tmp_path / "model", *SMALL_RECIPE, "--dev", corpus, corpus=corpus)
    assert "train: 13 documents" in log
    assert "texts in both train and dev: 13" in log
    assert set(re.findall(r"x\.ann:(\d)", log)) == {"2", "3", "4"}
    assert re.search(r"epoch 1: .* remaining", log)
    assert not re.search("Zorbelda|Quintrellow|lispro", log)


def test_train_uses_a_gazetteer_and_unlabelled_text(tmp_path):
    (tmp_path / "formulary.txt").write_text("warfarin\nmetformin\nzyxomab\n")
    options = [*SMALL_RECIPE, "--names", tmp_path / "formulary.txt", "--text", UNLABELLED]
    run_train(tmp_path / "s5", "--recipe", "s5", "--set", "pos_tagger=null", *options)
    run_train(tmp_path / "fast", *options)
    lexicon = ModelArtifact.load(tmp_path / "fast").lexicon
    assert "Drug" in lexicon.gazetteer_labels
    (bits,) = lexicon.extract_features(["zyxomab"], np.zeros(1, int)).gazetteer_bits
    assert bits == 1 << 3 * lexicon.gazetteer_labels.index("Drug")


def test_train_from_a_model_appends_new_labels_in_place(tmp_path):
    directory, corpus = tmp_path / "model", tmp_path / "corpus.jsonl"
    run_train(directory, *SMALL_RECIPE)
    documents = [parse_markup(f"Ate [kiwi|Food] {index} times.", str(index)) for index in range(9)]
    jsonl.save_documents(documents, corpus)
    run_train(directory, *FEW_STEPS, "--from", directory, corpus=corpus)
    assert ModelArtifact.load(directory).labels[-2:] == ["Severity", "Food"]


def test_train_from_a_sentence_classifier_adds_an_entity_head(tmp_path):
    directory, corpus = tmp_path / "model", tmp_path / "corpus.jsonl"
    documents = [Document(d.id, d.text, [], d.sentences) for d in load_english_split("train")]
    jsonl.save_documents(documents, corpus)
    assert "entity labels: none" in run_train(directory, *SMALL_RECIPE, corpus=corpus)
    assert "entity labels: ADE, Dose" in run_train(directory, *FEW_STEPS, "--from", directory)


def test_train_distills_a_student_that_tags_without_transformers(
    tmp_path, tiny_encoder, monkeypatch
):
    teacher, student = tmp_path / "teacher", tmp_path / "student"
    log = run_train(teacher, *SMALL_RECIPE, "--recipe", "best", "--encoder", tiny_encoder)
    assert re.search(r"^90% dev recall of sentence: threshold 0\.\d{4}, with precision", log, re.M)
    assert "refit: on train and dev" in log
    run_train(student, *SMALL_RECIPE, "--teacher", teacher, "--text", UNLABELLED)
    outputs = [run_cli("tag", teacher, UNLABELLED, "--workers", count).stdout for count in (1, 2)]
    assert outputs[0] == outputs[1] != ""

    script = (
        "import sys; sys.modules['transformers'] = None\n"
        "from pharmatag.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "tag", student, UNLABELLED, "--out", "-"]
    assert json.loads(subprocess.check_output(command).splitlines()[0])["sentences"][0]["score"] > 0
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(PharmatagError, match=r"pharmatag\[transformers\]|`transformers` extra"):
        pharmatag.load(teacher)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--recipe", "s9"], "no run is named s9"),
        (["--recipe", "s3"], "add --text"),
        (["--recipe", "distilled"], "add --text"),
        (["--recipe", "best", "--encoder", SAMPLE], "not a directory or a Hugging Face model"),
        (["--encoder", SAMPLE], f"--encoder {SAMPLE} requires --recipe best"),
        (["--set", "encoder.max_epochs=1"], "train no encoder"),
        (["--set", "encodr.max_epochs=1"], "--set encodr.max_epochs: expected"),
        (["--recipe", "fast", "--teacher", SAMPLE], "--teacher requires --recipe distilled"),
        (["--ade-label", "Harm"], "the labels are ADE"),
        (["--set", "max_epoch=3"], "max_epoch: no such key"),
        (["--group-field", "patient"], "no value for the field patient"),
        (["--dev", UNLABELLED], "the dev corpus has no annotations"),
    ],
)
def test_train_rejects_invalid_options_and_writes_nothing(tmp_path, options, message):
    assert_user_error(invoke_train(tmp_path / "model", *options), message)
    assert not list(tmp_path.iterdir())


def test_train_rejects_an_output_directory_inside_the_corpus(tmp_path, monkeypatch):
    corpus = shutil.copytree(SAMPLE / "tutorial" / "annotated", tmp_path / "corpus")
    expected_files = hash_files(corpus)
    monkeypatch.chdir(corpus)
    assert_user_error(invoke_train("model", corpus="."), "model overlaps input path .")
    assert hash_files(corpus) == expected_files


def test_train_without_torch_names_the_train_extra(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from pharmatag.cli.main import main; main()"
    command = [sys.executable, "-c", script, "train", CORPUS, "--out", tmp_path / "model"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.fullmatch(r"error: .*`train` extra.*\n", result.stderr)
    assert not list(tmp_path.iterdir())


def test_train_excludes_the_test_split_of_a_split_directory(tmp_path):
    log = run_train(tmp_path / "model", *SMALL_RECIPE, corpus=SAMPLE / "english")
    assert "train: 150 documents" in log
    assert "dev: 40 documents" in log


def test_cli_import_loads_no_numerical_library():
    script = "import sys, pharmatag.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "numpy", "numba", "pydantic", "pyarrow"} & set(modules)
