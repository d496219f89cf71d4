"""Report items that compare the built-in recipes with a paper's best runs and other systems."""

from collections.abc import Iterator

import pandas as pd

from pharmatag.report.captions import load_baselines, load_learning_curve
from pharmatag.report.diagnostic_plots import plot_f1_by_speed, plot_f1_by_training_size
from pharmatag.report.items import (
    ReportItem,
    build_ablation_table,
    build_diagnostic_items,
    build_score_items,
)
from pharmatag.report.report_data import ReportData
from pharmatag.report.score_columns import CorpusScores
from pharmatag.report.tables import Column, build_table

_BASE_RUN = "fast"


def build_recipe_items(report_data: ReportData, paper: str, corpus: str) -> Iterator[ReportItem]:
    experiment, scores = report_data.experiments[paper], CorpusScores(report_data.scores, corpus)
    ablations = [run for run in experiment.recipes if run.startswith(f"{_BASE_RUN}-no-")]
    if main_runs := [run for run in experiment.recipes if run not in ablations]:
        best_runs = (
            scores.find_best_run(experiment.runs, measure, label)
            for measure, label in [("entity", "all"), ("sentence", "all"), ("entity", "ADE")]
        )
        yield from build_score_items(report_data, corpus, [*main_runs, *filter(None, best_runs)])
    for task, measure in {"entities": "entity", "sentences": "sentence"}.items():
        table = build_ablation_table(report_data, corpus, _BASE_RUN, ablations, measure)
        yield ReportItem(f"recipes-ablations-{task}", table)
    yield from build_diagnostic_items(
        report_data, corpus, experiment.recipes, reliability_runs=main_runs
    )
    if report_data.preset != "sample":
        baselines = load_baselines(report_data.config_directory)
        yield from _build_speed_items(baselines[baselines["corpus"] == corpus].set_index("system"))
        curve = load_learning_curve(report_data.config_directory).dropna(subset=["documents", "f1"])
        if len(curve := curve[curve["corpus"] == corpus].sort_values("documents", kind="stable")):
            yield from _build_training_size_items(curve)


def _build_speed_items(baselines: pd.DataFrame) -> Iterator[ReportItem]:
    columns = [
        Column("", "Dev F1", 100 * baselines["f1"].dropna()),
        Column("", "Tokens a second", baselines["tokens_per_second"].dropna(), digits=0),
        Column("", "Seconds to train", baselines["training_seconds"].dropna(), digits=0),
    ]
    yield ReportItem(
        "recipes-peers", build_table(baselines.index, columns, index_name="System", has_seeds=False)
    )
    if len(complete_rows := baselines.dropna(subset=["f1", "tokens_per_second"])):
        yield ReportItem("recipes-speed", plot_f1_by_speed(complete_rows))


def _build_training_size_items(curve: pd.DataFrame) -> list[ReportItem]:
    curve = curve.set_index(curve["documents"].map("{:,.0f}".format).rename(None))
    columns = [
        Column(f"{split.title()} F1", system, 100 * rows["f1"])
        for (split, system), rows in curve.groupby(["split", "system"])
    ]
    return [
        ReportItem("recipes-documents", build_table(curve.index, columns, index_name="Documents")),
        ReportItem("recipes-documents-curve", plot_f1_by_training_size(curve)),
    ]
