import json
import subprocess
import sys
import zipfile

import pytest
from lxml import html

from pharmatag.cli.main import main

TEXT = "Rash from warfarin in Zorbulon Quux."
RASH = {"start": 0, "end": 4, "label": "ADE"}
WARFARIN = {"start": 10, "end": 18, "label": "Drug"}


def make_record(document_id, *entities, text=TEXT, positive=None):
    sentences = [] if positive is None else [{"start": 0, "end": len(text), "positive": positive}]
    return {"id": document_id, "text": text, "entities": entities, "sentences": sentences}


@pytest.fixture
def save_records(tmp_path):
    def save_records(name, records):
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return save_records


@pytest.fixture
def run_evaluate(capsys, monkeypatch, save_records):
    """A function that evaluates paths or record lists and returns (status, stdout, stderr)."""

    def run_evaluate(gold, predicted, *options):
        inputs = {"gold": gold, "predicted": predicted}
        paths = [
            save_records(name, value) if isinstance(value, list) else value
            for name, value in inputs.items()
        ]
        monkeypatch.setattr(sys, "argv", ["pharmatag", "evaluate", *map(str, [*paths, *options])])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = capsys.readouterr()
        assert "Zorbulon" not in stdout + stderr
        return exit_info.value.code, stdout, stderr

    return run_evaluate


@pytest.fixture
def evaluate_as_json(run_evaluate):
    def evaluate_as_json(*arguments):
        status, stdout, stderr = run_evaluate(*arguments, "--json")
        assert status == 0, stderr
        result = json.loads(stdout)
        assert all(warning in stderr for warning in result["warnings"])
        return result | {"stderr": stderr}

    return evaluate_as_json


def test_evaluate_matches_official_pharmaconer_scorer(evaluate_as_json, shared_data, tmp_path):
    corpus = shared_data / "pharmaconer" / "pharmaconer.zip"
    predictions = shared_data / "pharmaconer" / "sample-predictions.zip"
    with zipfile.ZipFile(corpus) as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if "/test/" in name])
    result = evaluate_as_json(tmp_path / "pharmaconer", predictions, "--ignore", "UNCLEAR")
    scores = [result[name] for name in ("precision", "recall", "f1")]
    assert scores == pytest.approx([0.870733, 0.844734, 0.857537], abs=5e-7)

    full_corpus_result = evaluate_as_json(corpus, predictions, "--ignore", "UNCLEAR")
    assert full_corpus_result["documents"] == {"gold": 1000, "missing": 750, "not_in_gold": 0}
    assert "on the other 250, F1 is 0.857537" in full_corpus_result["stderr"]


def test_evaluate_prints_each_label_and_micro_average(run_evaluate):
    status, stdout, _ = run_evaluate([make_record("a", RASH, WARFARIN)], [make_record("a", RASH)])
    rows = [line.split() for line in stdout.splitlines()]
    assert status == 0
    assert rows[1][:4] == ["ADE", "1.000000", "1.000000", "1.000000"]
    assert rows[3][:5] == ["all", "(micro)", "1.000000", "0.500000", "0.666667"]


def test_evaluate_penalizes_missing_and_skips_unknown_documents(evaluate_as_json):
    gold = [make_record("a", RASH, positive=True), make_record("b", RASH, positive=True)]
    result = evaluate_as_json(gold, [make_record("c", RASH, positive=True), gold[0]])
    assert (result["precision"], result["recall"]) == (1, 0.5)
    assert result["sentences"]["positive"]["recall"] == 0.5
    assert result["documents"] == {"gold": 2, "missing": 1, "not_in_gold": 1}
    assert "1 of the 2 gold documents have no prediction" in result["stderr"]
    assert "not scored (count: 1)" in result["stderr"]


@pytest.mark.parametrize(
    ("gold", "predicted", "options", "message"),
    [
        (
            [make_record("a", RASH)] * 2,
            [make_record("a")],
            [],
            "gold.jsonl: the document id 'a' is used more",
        ),
        (
            [make_record("a", RASH)],
            [make_record("a")] * 2,
            [],
            "predicted.jsonl: the document id 'a' is used",
        ),
        (
            [make_record("a", RASH)],
            [make_record("a", text=f"A {TEXT}")],
            [],
            "'a' has different text",
        ),
        ([make_record("a", RASH)], [make_record("a.txt")], [], "no document id in common"),
        ([make_record("a", RASH)], [make_record("a")], ["--ignore", "ade"], "did you mean ADE?"),
        ([make_record("a")], [make_record("a")], [], "no entity or sentence label"),
        ([make_record("a", RASH), [TEXT]], [make_record("a", RASH)], [], "gold.jsonl:2"),
        ([make_record("a", RASH)], [make_record("a")], ["--errors", "gold.jsonl"], "ends in .html"),
    ],
)
def test_evaluate_rejects_inconsistent_inputs(run_evaluate, gold, predicted, options, message):
    status, stdout, stderr = run_evaluate(gold, predicted, *options)
    assert (status, stdout) == (1, "")
    assert message in stderr


def test_evaluate_warns_about_unknown_labels(evaluate_as_json):
    result = evaluate_as_json(
        [make_record("a", RASH)], [make_record("a", RASH, WARFARIN)], "--ignore", "UNCLEAR"
    )
    assert result["precision"] == 0.5
    assert "--ignore UNCLEAR has no effect: the labels are ADE, Drug" in result["stderr"]
    assert "false positives: Drug" in result["stderr"]


def test_evaluate_validates_textless_predictions_against_gold_text(evaluate_as_json, tmp_path):
    (tmp_path / "predicted").mkdir()
    (tmp_path / "predicted" / "a.ann").write_text("T1\tADE 0 4\tRash\nT2\tDrug 11 19\twarfarin\n")
    result = evaluate_as_json([make_record("a", RASH, WARFARIN)], tmp_path / "predicted")
    assert (result["f1"], result["overlap"]["micro"]["f1"]) == (0.5, 1)
    assert "differs from the gold text" in result["stderr"]


def test_evaluate_applies_field_options_only_to_gold(evaluate_as_json, tmp_path):
    gold, predicted = tmp_path / "gold.txt", tmp_path / "predicted.txt"
    gold.write_text(json.dumps({"key": "a", "words": TEXT, "entities": [RASH]}))
    predicted.write_text(json.dumps(make_record("a", RASH)))
    options = ["--format", "jsonl", "--text-field", "words", "--id-field", "key"]
    assert evaluate_as_json(gold, predicted, *options)["f1"] == 1


def test_evaluate_reports_unseen_mentions_and_paired_test(evaluate_as_json, save_records):
    gold = [make_record(str(index), RASH, WARFARIN, positive=index % 2 == 0) for index in range(30)]
    partial_path = save_records(
        "other", [make_record(str(index), RASH, positive=index % 2 == 0) for index in range(30)]
    )
    result = evaluate_as_json(
        gold, partial_path, "--train", partial_path, "--compare", save_records("perfect", gold)
    )
    assert (result["unseen"]["gold"], result["unseen"]["recall"]) == (30, 0)
    assert result["sentences"]["matthews"] == 1
    entities, sentences = result["comparisons"].values()
    assert entities["interval"] == pytest.approx([-1 / 3, -1 / 3])
    assert entities["p_value"] < 0.001
    assert sentences["p_value"] == 1
    assert result["warnings"] == []


def test_error_page_classifies_errors_and_escapes_markup(evaluate_as_json, tmp_path):
    text = f"{TEXT} <script>alert(1)</script>"
    script = {"start": 37, "end": 45, "label": "<i>"}
    gold = [make_record("<b>a", RASH, WARFARIN, script, text=text, positive=True)]
    predicted = [make_record("<b>a", RASH | {"label": "Drug"}, WARFARIN | {"end": 21}, text=text)]
    evaluate_as_json(gold, predicted, "--errors", tmp_path / "errors.html")
    page = html.parse(tmp_path / "errors.html")
    assert page.xpath("//h2/text()") == ["False negative", "Label error", "Boundary error"]
    assert page.xpath("//mark/text()") == ["<script>", "Rash", "Rash", "warfarin", "warfarin in"]
    assert not page.xpath("//script | //i")


def test_evaluate_does_not_import_slow_libraries(save_records, tmp_path):
    gold = save_records("gold", [make_record("a", RASH, positive=True)])
    blocked_modules = ["matplotlib", "numba", "pandas", "seqeval", "sklearn", "torch"]
    setup = f"import sys; sys.modules.update(dict.fromkeys({blocked_modules}))"
    options = ["--train", gold, "--compare", gold, "--errors", tmp_path / "errors.html", "--json"]
    program = f"{setup}; from pharmatag.cli.main import main; main()"
    stdout = subprocess.check_output(
        [sys.executable, "-c", program, "evaluate", gold, gold, *options]
    )
    assert json.loads(stdout)["f1"] == 1
