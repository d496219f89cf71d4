"""Plots that are in neither paper. Each series has a distinct marker as well as a color."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from pharmatag.report.paper_figures import COLORS

_MAX_PANELS_PER_ROW = 3
_MIN_BIN_SIZE = 10  # predictions; the accuracy of a smaller bin has too much variance
_Y_RANGE = 20  # points below the lowest peak score; early epochs would dominate a wider range


def plot_training_curves(curves_by_run: Mapping[str, Sequence[pd.Series]]) -> Figure:
    """Plot the dev score by epoch, with one panel per run."""
    column_count = min(len(curves_by_run), _MAX_PANELS_PER_ROW)
    row_count = math.ceil(len(curves_by_run) / column_count)
    figure = Figure((1.2 + 1.4 * column_count, 0.6 + 1.25 * row_count))
    peak_scores = [100 * curve.max() for curves in curves_by_run.values() for curve in curves]
    min_score = min(100 * curve.min() for curves in curves_by_run.values() for curve in curves)
    for index, (run, curves) in enumerate(curves_by_run.items()):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        for curve in curves:
            axes.plot(curve.index, 100 * curve, color=COLORS[0], linewidth=1)
            axes.plot(curve.idxmax(), 100 * curve.max(), "o", color=COLORS[3], markersize=3)
        axes.set(
            ylim=(max(min_score, min(peak_scores) - _Y_RANGE) - 1, max(peak_scores) + 2),
            xlim=(0, 1 + max(curve.index.max() for curve in curves)),
        )
        axes.set_title(run, fontsize=9)
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        axes.locator_params("y", nbins=3)
        axes.tick_params(labelleft=index % column_count == 0)
    figure.supxlabel("Epoch", fontsize=9)
    figure.supylabel("Dev score", fontsize=9)
    return figure


def plot_reliability(bins: pd.DataFrame) -> Figure:
    """Plot a reliability diagram per measure from calibration `bins`, pooled over seeds."""
    mean_columns = ["mean_score", "accuracy"]
    totals = bins.assign(**{column: bins[column] * bins["predictions"] for column in mean_columns})
    totals = totals.groupby(["measure", "run", "low"])[["predictions", *mean_columns]].sum()
    measures = totals.index.unique("measure")
    styles = dict(zip(bins["run"].unique(), _iter_line_styles(), strict=False))
    figure, lines = Figure((0.9 + 2.3 * len(measures), 3.1)), {}
    for index, measure in enumerate(measures):
        axes = figure.add_subplot(1, len(measures), index + 1)
        axes.plot([0, 1], [0, 1], color="#9aa3ad", linestyle=":")
        for run, rows in totals.loc[measure].groupby("run"):
            rows = rows[rows["predictions"] >= _MIN_BIN_SIZE]
            coordinates = (rows[column] / rows["predictions"] for column in mean_columns)
            (lines[run],) = axes.plot(*coordinates, label=run, **styles[run])
        ylabel = "Fraction positive" if measure == "sentence" else "Fraction correct"
        axes.set(xlabel=f"{measure.title()} score", ylabel=ylabel, xticks=[0, 0.5, 1])
    _add_legend(figure, list(lines.values()))
    return figure


def plot_f1_by_speed(baselines: pd.DataFrame) -> Figure:
    figure = Figure((4.6, 3.2))
    axes = figure.subplots()
    for row, style in zip(baselines.itertuples(), _iter_line_styles(7), strict=False):
        axes.plot(row.tokens_per_second, 100 * row.f1, label=row.Index, linestyle="", **style)
    return _format_log_axes(figure, xlabel="Tokens per second", ylabel="Dev F1")


def plot_f1_by_training_size(curve: pd.DataFrame) -> Figure:
    figure = Figure((4.6, 3.2))
    axes = figure.subplots()
    groups = curve.groupby(["system", "split"])
    for ((system, split), rows), style in zip(groups, _iter_line_styles(), strict=False):
        f1 = 100 * rows.groupby("documents")["f1"].agg(["mean", "std"]).fillna(0)
        axes.errorbar(f1.index, f1["mean"], f1["std"], label=f"{system}, {split}", **style)
    return _format_log_axes(figure, xlabel="Training documents", ylabel="F1")


def _format_log_axes(figure: Figure, *, xlabel: str, ylabel: str) -> Figure:
    """Give `figure` a logarithmic x axis, axis labels and a legend, and return it."""
    (axes,) = figure.axes
    axes.set(xscale="log", xlabel=xlabel, ylabel=ylabel)
    axes.margins(0.12)
    axes.minorticks_off()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    _add_legend(figure, axes.get_legend_handles_labels()[0])
    return figure


def _add_legend(figure: Figure, handles: Sequence[Artist]) -> None:
    """Add a legend above the panels, with as many columns as fit the width of `figure`."""
    for column_count in (3, 2, 1):
        legend = figure.legend(
            handles=handles, loc="outside upper center", ncols=column_count, frameon=False
        )
        if column_count == 1 or legend.get_window_extent().width < figure.bbox.width:
            return
        legend.remove()


def _iter_line_styles(marker_size: int = 4) -> Iterator[dict[str, Any]]:
    """Yield keyword arguments of `Axes.plot`, indefinitely."""
    for color, marker in zip(cycle(COLORS), cycle("os^Dv<>")):
        yield {"color": color, "marker": marker, "markersize": marker_size, "linewidth": 1}
