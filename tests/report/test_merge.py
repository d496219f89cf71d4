import shutil
from dataclasses import replace

import pandas as pd
import pytest
from report_factories import (
    RECIPES,
    REFERENCE_DIRECTORY,
    WORDS,
    make_report_data,
    read_page_text,
    write_publication_data,
    write_report,
)

from pharmatag import PharmatagError
from pharmatag.report.findings import load_publication
from pharmatag.report.merge import merge_published_runs
from pharmatag.report.report_data import AttentionExample, SourceProvenance

PARAMS = """
families: {nlnde: {training: {patience: 8}}}
runs: {s1: {family: nlnde, model: {vectors: [general]}}, s2: {family: nlnde}}
scoring: {nlnde: {ignore: [UNCLEAR]}}
"""


@pytest.fixture
def data(tmp_path):
    return replace(make_report_data(tmp_path, has_mgade=False), params_yaml=PARAMS)


def merge_runs(data, runs, directory, publication=None):
    """Return the report inputs of a study that trained only `runs` and merges `publication`."""
    config_directory = shutil.copytree(data.config_directory, directory / "config")
    if publication:
        shutil.copytree(publication, config_directory / "earlier")
    subset = replace(
        data,
        config_directory=config_directory,
        scores=data.scores[data.scores["run"].isin(runs)],
        runs_trained_on_dev={key for key in data.runs_trained_on_dev if key[1] in runs},
        ratios={key: ratios for key, ratios in data.ratios.items() if key.run in runs},
        curves={key: curves for key, curves in data.curves.items() if key[1] in runs},
        attention_examples=[example for example in data.attention_examples if example.run in runs],
        environment={"Commit": directory.name},
    )
    return merge_published_runs(subset)


def publish_runs(data, runs, directory, publication=None):
    merged_data = merge_runs(data, runs, directory, publication)
    report = write_report(merged_data, directory)
    write_publication_data(merged_data, report)
    (report / "dvc.lock").write_text(directory.name)
    return report


def read_tables_and_figures(report):
    paths = [*report.glob("tables/*"), *report.glob("figures/*.svg")]
    return {path.name: path.read_text() for path in paths}


def test_merged_report_equals_report_of_single_study(data, tmp_path):
    example = AttentionExample("pharmaconer", "s4", WORDS, ["a", "b"], [[0.25, 0.75]] * 3)
    curves = {("pharmaconer", "s1"): [pd.Series([0.5, 0.8, 0.7], [1, 2, 3])]}
    data = replace(data, curves=curves, attention_examples=[example])
    # The second study retrains s2, which replaces these scores and its trained-on-dev record.
    stale_data = replace(
        data,
        scores=data.scores.replace({"run": {"s1": "s2", "s2": "s1"}}),
        runs_trained_on_dev={("pharmaconer", "s2")},
    )
    first = publish_runs(stale_data, ["s2", "s4"], tmp_path / "one")
    second = publish_runs(data, ["s1", "s2", *RECIPES], tmp_path / "two", first)
    third = publish_runs(data, ["s3", "s5", "s5-no-decay", "fast"], tmp_path / "three", second)
    assert read_tables_and_figures(third) == read_tables_and_figures(write_report(data, tmp_path))
    assert [(third / "earlier" / name / "dvc.lock").read_text() for name in "12"] == ["one", "two"]
    page_text = "".join(read_page_text(third).split())
    assert "Runspharmaconer/s4Commitone" in page_text
    assert (
        "Runspharmaconer/s1,pharmaconer/s2,pharmaconer/best,pharmaconer/fast-no-namesCommittwo"
        in page_text
    )


def test_merge_accepts_reference_publication(data, tmp_path):
    reference = replace(
        load_publication(REFERENCE_DIRECTORY), config_directory=data.config_directory
    )
    merged_data = merge_runs(reference, ["s1"], tmp_path / "study", REFERENCE_DIRECTORY)
    assert len(merged_data.scores) == len(reference.scores)
    assert merged_data.runs_trained_on_dev == reference.runs_trained_on_dev


def test_merge_rejects_different_seeds_and_corpus_files(data, tmp_path):
    sources = {digest: [SourceProvenance("Corpus: c", "", "", {"c": digest})] for digest in "ab"}
    publication = publish_runs(replace(data, sources=sources["a"]), ["s1"], tmp_path / "one")
    data = replace(data, sources=sources["b"], scores=data.scores.query("seed < 3"))
    with pytest.raises(PharmatagError, match="differs from this study in seeds, corpus files"):
        merge_runs(data, ["s2"], tmp_path / "two", publication)


def test_merge_rejects_changed_parameters_only_for_merged_runs(data, tmp_path):
    publication = publish_runs(data, ["s1"], tmp_path / "one")
    for key, value in {"scoring": "UNCLEAR", "runs.s1": "general", "families.nlnde": "8"}.items():
        changed_data = replace(data, params_yaml=PARAMS.replace(value, "9"))
        with pytest.raises(PharmatagError, match=f"differs from this study in {key}$"):
            merge_runs(changed_data, ["s2"], tmp_path / key, publication)
    retrained_data = merge_runs(changed_data, ["s1"], tmp_path / "retrained", publication)
    assert retrained_data.merged_studies[0].runs == []
