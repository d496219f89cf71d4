"""Plots of the papers' figures. Words are laid out vertically, to fit narrow screens."""

import textwrap
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pharmatag.weak_supervision.confusion import ConfusionMatrix

# The Okabe-Ito palette, which is distinguishable under color vision deficiency.
COLORS = ("#0072B2", "#E69F00", "#56B4E9", "#D55E00", "#009E73", "#CC79A7")
_FILL_COLOR = "#d6e7f4"
_ROW_HEIGHT = 0.26  # inches
_MAX_LABEL_LENGTH = 30
_STYLE = {
    "text.parse_math": False,  # "$" in a word is a literal character
    "svg.hashsalt": "pharmatag",  # makes the SVG element ids deterministic
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def use_figure_style() -> AbstractContextManager[None]:
    """Return a context for creating and saving figures, which overrides any matplotlibrc."""
    return matplotlib.style.context(["default", _STYLE])


def save_figure(figure: Figure, *, svg_path: Path, png_path: Path) -> None:
    # With a layout engine attached to the figure, each savefig call would render it twice.
    ConstrainedLayoutEngine().execute(figure)
    figure.savefig(svg_path, metadata={"Date": None, "Creator": None})
    figure.savefig(png_path, dpi=150, metadata={"Software": None})


def plot_tags(words: Sequence[str], tags: Sequence[str], sentence_score: float | None) -> Figure:
    figure = Figure((3.6, 0.3 + _ROW_HEIGHT * (len(words) + (sentence_score is not None))))
    axes = figure.subplots()
    for row, (word, tag) in enumerate(zip(words, tags, strict=True)):
        if tag != "O":
            axes.axhspan(row - 0.45, row + 0.45, color=_FILL_COLOR)
        axes.text(0.02, row, _truncate_label(word), va="center", in_layout=False)
        axes.text(0.98, row, _truncate_label(tag), va="center", ha="right", in_layout=False)
    if sentence_score is not None:
        axes.set_title(f"Probability of an ADE sentence: {sentence_score:.2f}", fontsize=9)
    axes.set(xlim=(0, 1), ylim=(len(words) - 0.5, -0.5))
    axes.set_axis_off()
    return figure


def plot_architecture(layers: Sequence[Sequence[str]]) -> Figure:
    """Plot each of `layers` as a row of labelled boxes, with the input layer at the top."""
    figure = Figure((4.6, 0.72 * len(layers)))
    axes = figure.subplots()
    for row, labels in enumerate(layers):
        width = 1 / len(labels)
        for index, label in enumerate(labels):
            center, box_width = (index + 0.5) * width, width - 0.015
            axes.barh(row, box_width, 0.7, center - box_width / 2, color=_FILL_COLOR)
            wrapped_label = textwrap.fill(label, int(66 * width))
            axes.text(center, row, wrapped_label, ha="center", va="center", fontsize=8)
        if row:
            arrow = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", (0.5, row - 0.37), (0.5, row - 0.63), arrowprops=arrow)
    axes.set(xlim=(0, 1), ylim=(len(layers) - 0.6, -0.4))
    axes.set_axis_off()
    return figure


def plot_confusion_matrix(matrix: ConfusionMatrix) -> Figure:
    """Plot `matrix` normalized by row, with each row's total in its label."""
    tags = [_truncate_label(tag) for tag in matrix.tags]
    counts = pd.DataFrame(matrix.counts, tags, tags)
    totals = counts.sum(axis=1)
    figure = Figure((2.9 + 0.42 * len(tags), 1.7 + 0.34 * len(tags)))
    axes = figure.subplots()
    row_labels = [f"{tag} ({total:,})" for tag, total in totals.items()]
    _plot_heatmap(axes, counts.div(totals, axis=0).set_axis(row_labels), max_value=1)
    axes.xaxis.tick_bottom()
    for label in axes.get_xticklabels():
        label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    axes.set(xlabel="Automatic tag", ylabel="True tag")
    return figure


def plot_embedding_attention(weights: pd.DataFrame) -> Figure:
    """Plot `weights`, of shape (words, embeddings), as a heatmap."""
    figure = Figure((1.6 + 0.9 * len(weights.columns), 0.5 + _ROW_HEIGHT * len(weights)))
    _plot_heatmap(figure.subplots(), _format_labels(weights), max_value=1)
    return figure


def plot_word_attention(weights: pd.DataFrame, sentence_scores: Mapping[str, float]) -> Figure:
    """Plot `weights`, of shape (words, attentions), as a heatmap and bars, above any scores."""
    heights = [0.3 + _ROW_HEIGHT * len(weights)]
    heights += [_ROW_HEIGHT * len(sentence_scores)] if sentence_scores else []
    widths = [0.62 * len(weights.columns), 2.2]
    figure = Figure((1.5 + sum(widths), sum(height + 0.6 for height in heights)))
    grid = figure.add_gridspec(len(heights), 2, width_ratios=widths, height_ratios=heights)
    _plot_heatmap(
        figure.add_subplot(grid[0, 0]), _format_labels(weights), max_value=weights.max(axis=None)
    )
    _plot_weight_bars(figure.add_subplot(grid[0, 1]), weights)
    if sentence_scores:
        _plot_sentence_scores(figure.add_subplot(grid[1, :]), sentence_scores)
    return figure


def _plot_heatmap(axes: Axes, table: pd.DataFrame, *, max_value: float) -> None:
    values = table.to_numpy()
    edges = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
    axes.pcolormesh(*edges, values, cmap="Blues", vmin=0, vmax=max_value, edgecolor="white", lw=0.5)
    for (row, column), value in np.ndenumerate(values):
        text = "–" if np.isnan(value) else f"{value:.2f}"
        color = "white" if value > 0.65 * max_value else "black"
        axes.text(column, row, text, color=color, ha="center", va="center", in_layout=False)
    axes.set_xticks(range(len(table.columns)), table.columns)
    axes.set_yticks(range(len(table)), table.index)
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _plot_weight_bars(axes: Axes, weights: pd.DataFrame) -> None:
    bar_height = 0.8 / len(weights.columns)
    for index, (name, values) in enumerate(weights.items()):
        positions = np.arange(len(values)) - 0.4 + bar_height * (index + 0.5)
        axes.barh(
            positions, list(values), bar_height, color=COLORS[index], label=name, in_layout=False
        )
    axes.set(ylim=(len(weights) - 0.5, -0.5), yticks=[], xlabel="Attention weight")
    axes.locator_params("x", nbins=4)
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        frameon=False,
        fontsize=8,
        handlelength=1,
        columnspacing=1,
        borderaxespad=0,
    )


def _plot_sentence_scores(axes: Axes, scores: Mapping[str, float]) -> None:
    bars = axes.barh(list(scores), list(scores.values()), 0.65, color="#6b7480")
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set(xlim=(0, 1.1), xticks=[0, 0.5, 1], xlabel="Sentence score")
    axes.spines["bottom"].set_bounds(0, 1)
    axes.invert_yaxis()


def _format_labels(weights: pd.DataFrame) -> pd.DataFrame:
    """Return `weights` with its labels truncated and its column names wrapped at each word."""
    return weights.rename(
        index=_truncate_label,
        columns=lambda name: _truncate_label(name).replace("_", "\n").replace(" ", "\n"),
    )


def _truncate_label(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: _MAX_LABEL_LENGTH - 1]}…"
