"""Synthetic scores and publications for the tests of the report."""

import shutil
from itertools import product

import numpy as np
import pandas as pd
from factories import ROOT
from lxml import html

from pharmatag.evaluation.document_counts import ScoreKey
from pharmatag.evaluation.study_scores import SCORE_COLUMNS
from pharmatag.report.build import build_report
from pharmatag.report.findings import save_findings
from pharmatag.report.report_data import ExperimentSummary, ReportData, SourceProvenance

CONFIG_DIRECTORY = ROOT / "workflow" / "report"
REFERENCE_DIRECTORY = ROOT / "results" / "reference"
NLNDE_RUNS = ["s1", "s2", "s3", "s4", "s5", "s5-no-decay"]
RECIPES = ["fast", "best", "fast-no-names"]
ABLATIONS = ["mgade-selfa", "mgade-taska", "mgade-duala"]
MGADE_RUNS = [
    "last",
    "attn",
    "bilstm",
    "bilstm-crf",
    "joint-attn",
    *ABLATIONS,
    "mgade",
    "mgade-crf",
]
WORDS = ["Rash", "$\\frac{$", "<b>"]


def iter_score_rows(corpus, runs, measure, label, *, seeds=(1, 2, 3)):
    """Yield rows with test F1 0.8 + seed / 100, plus 0.1 on dev, minus 0.1 for s1 and ablations."""
    for run, seed, split in product(runs, seeds, ["dev", "test"]):
        f1 = 0.8 + seed / 100 + 0.1 * (split == "dev") - 0.1 * (run == "s1" or "-no-" in run)
        if (run, split) != ("best", "dev"):
            yield corpus, run, seed, split, measure, label, f1 + 0.05, f1 - 0.05, f1


def make_score_fields(rows):
    """Return `scores` and `ratios` of `ReportData`, for 20 documents with identical scores."""
    ratios = {}
    for corpus, run, seed, split, measure, label, *_, f1 in rows:
        key = ScoreKey(corpus, run, split, measure, label)
        ratios.setdefault(key, {})[seed] = np.tile([round(100 * f1), 100.0], (20, 1))
    return {"scores": pd.DataFrame(rows, columns=SCORE_COLUMNS), "ratios": ratios}


def make_report_data(directory, *, has_mgade=True):
    """Return report inputs whose configuration, in `directory`, has no benchmark results."""
    ignore = shutil.ignore_patterns("peers.csv", "learning-curve.csv")
    config_directory = shutil.copytree(CONFIG_DIRECTORY, directory / "config", ignore=ignore)
    experiments = {"nlnde": ExperimentSummary(["pharmaconer"], NLNDE_RUNS, RECIPES)}
    rows = [
        *iter_score_rows("pharmaconer", NLNDE_RUNS + RECIPES, "entity", "all"),
        *iter_score_rows("pharmaconer", NLNDE_RUNS, "entity", "PROTEINAS"),
        *iter_score_rows("pharmaconer", NLNDE_RUNS, "entity-all-types", "UNCLEAR"),
    ]
    if has_mgade:
        experiments["mgade"] = ExperimentSummary(["ade", "phee", "made"], MGADE_RUNS)
        sentence_runs = [run for run in MGADE_RUNS if "bilstm" not in run]
        for corpus in ("ade", "made"):
            rows += iter_score_rows(corpus, MGADE_RUNS[2:], "entity", "ADE")
            for measure in ("sentence", "sentence-always-yes", "sentence-matthews-rescaled"):
                rows += iter_score_rows(corpus, sentence_runs, measure, "all", seeds=[1])
    source = SourceProvenance("Corpus", "<script>cases</script>", "CC BY", {"cases.zip": "f" * 64})
    return ReportData(
        "offline",
        config_directory,
        [source],
        experiments=experiments,
        runs_trained_on_dev={("pharmaconer", "best")},
        **make_score_fields(rows),
    )


def write_report(data, directory):
    build_report(data, directory / "report")
    return directory / "report"


def write_publication_data(data, directory):
    """Write the files that `load_publication` reads, without building a report."""
    save_findings(data, directory)
    data.scores.to_csv(directory / "scores.csv", index=False)
    data.calibration.to_csv(directory / "calibration.csv", index=False)
    (directory / "params.yaml").write_text(data.params_yaml)


def read_table(report, name):
    return pd.read_csv(report / "tables" / f"{name}.csv", index_col=0)


def read_page_text(report):
    return html.parse(report / "report.html").getroot().text_content()
