"""Tests of --encoding, and of messages about ids that could be document text."""

import json

from typer.testing import CliRunner

from pharmatag.cli.main import app

GREEK_RECORD = {"id": "1", "text": "ηπαρίνη", "entities": [[0, 7, "Drug"]]}


def invoke_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result


def test_convert_and_evaluate_apply_encoding(tmp_path):
    gold_path, output_path = tmp_path / "gold.jsonl", tmp_path / "output.jsonl"
    gold_path.write_text(json.dumps(GREEK_RECORD, ensure_ascii=False), "cp1253")
    invoke_command("convert", gold_path, "--out", output_path, "--encoding", "cp1253")
    assert json.loads(output_path.read_bytes())["text"] == "ηπαρίνη"
    result = invoke_command("evaluate", gold_path, output_path, "--encoding", "cp1253", "--json")
    assert json.loads(result.stdout)["f1"] == 1


def test_evaluate_withholds_id_that_could_be_text(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(f"{json.dumps(GREEK_RECORD | {'id': 'Zorbalina has HIV 1/2'})}\n" * 2)
    result = CliRunner().invoke(app, ["evaluate", str(path), str(path)])
    message = f"{result.output} {result.exception}"
    assert "<id of 21 characters>" in message
    assert "Zorbalina" not in message
