"""Report items (tables and figures), and the builders of those that apply to any set of runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from pharmatag.evaluation.confidence_intervals import estimate_paired_difference
from pharmatag.evaluation.document_counts import ScoreKey
from pharmatag.report.diagnostic_plots import plot_reliability, plot_training_curves
from pharmatag.report.report_data import ReportData
from pharmatag.report.score_columns import SPLITS, CorpusScores
from pharmatag.report.tables import ALL_POSITIVE_BASELINE, Column, ReportTable, build_table


@dataclass(frozen=True, slots=True)
class ReportItem:
    caption_key: str  # a key under `captions` in captions.yaml
    content: ReportTable | Figure | None  # None if there is no data; the item is then skipped
    caption_suffix: str = ""
    has_mgade_caveat: bool = False
    heatmap: pd.DataFrame | None = None  # weights of shape (words, attentions), rendered as HTML


def build_score_items(
    report_data: ReportData, corpus: str, runs: Sequence[str]
) -> list[ReportItem]:
    """Return the entity, sentence and per-label tables of `runs`."""
    scores = CorpusScores(report_data.scores, corpus)
    columns = scores.build_summary_columns("entity", "all")
    columns += scores.build_protocol_columns({}, "all")
    sentence_table = build_table([*runs, ALL_POSITIVE_BASELINE], scores.build_sentence_columns())
    return [
        ReportItem("plain-entities", build_table(runs, columns)),
        ReportItem("plain-sentences", sentence_table),
        ReportItem("plain-types", build_table(runs, scores.build_label_columns("entity"))),
    ]


def build_ablation_table(
    report_data: ReportData, corpus: str, base_run: str, runs: Sequence[str], measure: str
) -> ReportTable | None:
    """Return the F1 of each of `runs`, and its paired difference from that of `base_run`."""
    scores, columns = CorpusScores(report_data.scores, corpus), []
    for split in SPLITS:
        base_key = ScoreKey(corpus, base_run, split, measure, "all")
        differences = {
            run: estimate_paired_difference(report_data.ratios[key], report_data.ratios[base_key])
            for run in runs
            if base_key in report_data.ratios
            and (key := base_key._replace(run=run)) in report_data.ratios
        }
        means = pd.Series(
            {run: 100 * difference.mean for run, difference in differences.items()}, dtype=float
        )
        intervals = {
            run: (100 * difference.low, 100 * difference.high)
            for run, difference in differences.items()
        }
        columns += [
            *scores.build_columns(split, measure, "all", ["f1"]),
            Column(split.title(), "F1 change", means, intervals=intervals),
        ]
    return build_table([base_run, *runs], columns) if build_table(runs, columns) else None


def build_diagnostic_items(
    report_data: ReportData, corpus: str, runs: Sequence[str], *, reliability_runs: Sequence[str]
) -> Iterator[ReportItem]:
    """Yield the calibration table and training curves of `runs`, and a reliability diagram."""
    bins = report_data.calibration[report_data.calibration["corpus"] == corpus]
    errors = bins.drop_duplicates(["run", "seed", "split", "measure"]).set_index("run")
    columns = [
        Column(f"{measure.title()} ECE", split.title(), 100 * rows["ece"])
        for (measure, split), rows in errors.groupby(["measure", "split"])
    ]
    yield ReportItem("any-calibration", build_table(runs, columns))
    split = CorpusScores(report_data.scores, corpus).split
    if len(bins := bins[bins["run"].isin(reliability_runs) & (bins["split"] == split)]):
        yield ReportItem("any-reliability", plot_reliability(bins), f"On {split}.")
    if curves := {
        run: report_data.curves[corpus, run]
        for run in runs
        if report_data.curves.get((corpus, run))
    }:
        yield ReportItem("any-curves", plot_training_curves(curves))
