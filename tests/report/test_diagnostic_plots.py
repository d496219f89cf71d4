import pandas as pd
import pytest
from report_factories import CONFIG_DIRECTORY

from pharmatag.report.captions import load_baselines, load_learning_curve
from pharmatag.report.diagnostic_plots import (
    plot_f1_by_speed,
    plot_f1_by_training_size,
    plot_reliability,
)
from pharmatag.report.paper_figures import save_figure, use_figure_style

RUNS = ["fast", "fast-corpus-only", "fast-no-calibration", "fast-no-name-features"]
BIN = {"measure": "entity", "low": 0.5, "predictions": 20, "mean_score": 0.5, "accuracy": 0.5}


@pytest.mark.parametrize(
    ("plot_table", "table"),
    [
        (plot_f1_by_speed, load_baselines(CONFIG_DIRECTORY).set_index("system")),
        (plot_f1_by_training_size, load_learning_curve(CONFIG_DIRECTORY)),
        (plot_reliability, pd.DataFrame({"run": RUNS, **BIN})),
    ],
)
def test_plot_is_not_clipped(plot_table, table, tmp_path):
    with use_figure_style():
        figure = plot_table(table)
        save_figure(figure, svg_path=tmp_path / "a.svg", png_path=tmp_path / "a.png")
        corners = figure.get_tightbbox().corners()
        assert all(figure.bbox_inches.contains(*corner) for corner in corners)
