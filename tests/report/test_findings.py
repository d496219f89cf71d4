import gzip
import json
import shutil
from dataclasses import replace

import pytest
from report_factories import (
    REFERENCE_DIRECTORY,
    iter_score_rows,
    make_report_data,
    make_score_fields,
    write_publication_data,
)

from pharmatag import PharmatagError
from pharmatag.report.findings import load_publication

PARAMS = """
families:
  fast: {training: {final_epochs: 0}, encoder: {final_epochs: 0}}
  refit: {training: {final_epochs: 2}}
runs:
  fast: {family: fast}
  best: {family: fast, encoder: {final_epochs: 1}}
  distilled: {family: fast, training: {teacher: best}}
  refit: {family: refit}
  no-refit: {family: refit, training: {final_epochs: 0}}
"""


def read_findings(directory):
    return json.loads(gzip.decompress((directory / "findings.json.gz").read_bytes()))


def write_findings(findings, directory):
    (directory / "findings.json.gz").write_bytes(gzip.compress(json.dumps(findings).encode()))


def test_reference_findings_survive_round_trip(tmp_path):
    write_publication_data(load_publication(REFERENCE_DIRECTORY), tmp_path)
    expected = read_findings(REFERENCE_DIRECTORY)
    actual = read_findings(tmp_path)
    assert {key for key in expected if actual[key] != expected[key]} == set()


def test_reference_runs_trained_on_dev_are_those_without_dev_scores():
    data = load_publication(REFERENCE_DIRECTORY)
    splits_by_run = data.scores.groupby(["corpus", "run"])["split"].agg(set)
    expected = {key for key, splits in splits_by_run.items() if "dev" not in splits}
    assert ("pharmaconer", "best") in expected
    assert data.runs_trained_on_dev == expected


def test_load_publication_derives_runs_trained_on_dev_from_params_without_the_key(tmp_path):
    runs = ["fast", "best", "distilled", "refit", "no-refit"]
    test_rows = [row for row in iter_score_rows("ade", runs, "entity", "all") if row[3] == "test"]
    data = replace(make_report_data(tmp_path), params_yaml=PARAMS, **make_score_fields(test_rows))
    write_publication_data(data, tmp_path)
    assert load_publication(tmp_path).runs_trained_on_dev == data.runs_trained_on_dev

    findings = read_findings(tmp_path)
    del findings["trained_on_dev"]
    write_findings(findings, tmp_path)
    assert load_publication(tmp_path).get_runs_trained_on_dev("ade") == {
        "best",
        "distilled",
        "refit",
    }

    # A merged run is resolved in the parameters of the study that trained it.
    findings["earlier"] = [{"runs": [["ade", "refit"]], "environment": {}}]
    write_findings(findings, tmp_path)
    (tmp_path / "earlier" / "1").mkdir(parents=True)
    (tmp_path / "earlier" / "1" / "params.yaml").write_text(PARAMS.replace("2", "0"))
    assert load_publication(tmp_path).get_runs_trained_on_dev("ade") == {"best", "distilled"}


def test_load_publication_rejects_truncated_findings(tmp_path):
    path = shutil.copy(REFERENCE_DIRECTORY / "findings.json.gz", tmp_path / "findings.json.gz")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(PharmatagError, match="the publication is incomplete or corrupt"):
        load_publication(tmp_path)


def test_load_publication_rejects_newer_format(tmp_path):
    write_findings({"format": 2}, tmp_path)
    with pytest.raises(PharmatagError, match=r"has format 2, .* upgrade pharmatag"):
        load_publication(tmp_path)
