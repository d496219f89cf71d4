"""Scoring of all of a study's predictions on one corpus."""

from collections.abc import Mapping
from pathlib import Path

import orjson
import pandas as pd

from pharmatag.evaluation.calibration import compute_calibration_bins, compute_calibration_error
from pharmatag.evaluation.document_counts import CALIBRATION_COLUMNS, ScoreKey, save_details
from pharmatag.evaluation.split_scorer import MICRO_AVERAGE_LABEL, SplitScorer
from pharmatag.evaluation.statistics import CountTable
from pharmatag.formats import jsonl
from pharmatag.utils.atomic import write_atomically

SCORE_COLUMNS = ["corpus", "run", "seed", "split", "measure", "label", "precision", "recall", "f1"]


def write_corpus_scores(
    corpus: str,
    scorers: Mapping[str, SplitScorer],
    predictions_directory: Path,
    *,
    scores_path: Path,
    details_directory: Path,
    metrics_path: Path,
) -> None:
    """Score each file that `predictions_directory/index.json` lists with its split's scorer.

    Write all scores to `scores_path`, per-document counts and calibration bins to
    `details_directory`, and the mean F1 of each run to `metrics_path`, a DVC metrics file.
    """
    score_rows, calibration_rows = [], []
    counts: dict[tuple[ScoreKey, int], CountTable] = {}
    for entry in orjson.loads((predictions_directory / "index.json").read_bytes()):
        run, seed, split = entry["run"], entry["seed"], entry["split"]
        result = scorers[split].score_predictions(
            list(jsonl.load_documents(predictions_directory / entry["file"])),
            has_entities=entry["entities"],
            has_sentences=entry["sentences"],
        )
        prefix = corpus, run, seed, split
        score_rows += [(*prefix, *key, *scores) for key, scores in result.scores.items()]
        counts |= {
            (ScoreKey(corpus, run, split, *key), seed): table
            for key, table in result.counts.items()
        }
        for measure, outcomes in result.outcomes.items():
            if bins := compute_calibration_bins(outcomes):
                error = compute_calibration_error(bins)
                calibration_rows += [(*prefix, measure, *score_bin, error) for score_bin in bins]
    calibration = pd.DataFrame(calibration_rows, columns=CALIBRATION_COLUMNS)
    save_details(details_directory, counts, calibration)
    scores = pd.DataFrame(score_rows, columns=SCORE_COLUMNS).round(6)
    with write_atomically(scores_path) as temporary_path:
        scores.to_csv(temporary_path, index=False)
    with write_atomically(metrics_path) as temporary_path:
        temporary_path.write_bytes(
            orjson.dumps(_compute_mean_f1(scores), option=orjson.OPT_INDENT_2)
        )


def _compute_mean_f1(scores: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Return entity and sentence F1 averaged over seeds, keyed by run and metric name."""
    rows = scores[
        scores["measure"].isin(["entity", "sentence"]) & (scores["label"] == MICRO_AVERAGE_LABEL)
    ]
    means = rows.groupby(["run", "split", "measure"], sort=False)["f1"].mean().round(4)
    metrics: dict[str, dict[str, float]] = {}
    for (run, split, measure), f1 in means.items():
        metrics.setdefault(run, {})[f"{split}_{measure}_f1"] = f1
    return metrics
