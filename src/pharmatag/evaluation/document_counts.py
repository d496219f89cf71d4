"""Storage of a study's per-document counts and calibration bins, which contain no corpus text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from pharmatag.evaluation.calibration import CalibrationBin
from pharmatag.evaluation.confidence_intervals import RatioCounts, compute_f1_ratio
from pharmatag.utils.atomic import write_atomically

CALIBRATION_FILE, _COUNTS_FILE = "calibration.csv", "counts.safetensors"
CALIBRATION_COLUMNS = ["corpus", "run", "seed", "split", "measure", *CalibrationBin._fields, "ece"]
# Under the measure "attention", a label with this suffix is restricted to gold entity tokens.
IN_ENTITIES_SUFFIX = " in entities"


class ScoreKey(NamedTuple):
    """The identifier of a score, without its seed."""

    corpus: str
    run: str
    split: str
    measure: str
    label: str


type RatiosByKey = dict[ScoreKey, dict[int, RatioCounts]]  # the inner key is the seed


def save_details(
    directory: Path,
    counts: Mapping[tuple[ScoreKey, int], NDArray[np.integer]],
    calibration: pd.DataFrame,
) -> None:
    """Write `calibration`, and `counts`, an array of shape (documents, 3) per (key, seed)."""
    tensors = {
        orjson.dumps([*key, seed]).decode(): np.ascontiguousarray(array, np.int32)
        for (key, seed), array in counts.items()
    }
    with write_atomically(directory) as temporary_path:
        temporary_path.mkdir()
        (temporary_path / _COUNTS_FILE).write_bytes(save(tensors))
        calibration.round(6).to_csv(temporary_path / CALIBRATION_FILE, index=False)


def load_f1_ratios(directories: Sequence[Path]) -> RatiosByKey:
    """Return the F1 ratios of the counts that `save_details` wrote to each of `directories`."""
    ratios: RatiosByKey = {}
    for directory in directories:
        for name, counts in sorted(load_file(directory / _COUNTS_FILE).items()):
            *key, seed = orjson.loads(name)
            ratios.setdefault(ScoreKey(*key), {})[seed] = compute_f1_ratio(counts)
    return ratios


def read_rows(path: Path) -> pd.DataFrame:
    """Read a scores or calibration CSV file. Names such as `NA` and `1` remain strings."""
    dtypes = dict.fromkeys(["corpus", "run", "label"], str)
    return pd.read_csv(path, dtype=dtypes, keep_default_na=False)


def concatenate_rows(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    # An empty table has columns of dtype object, which would propagate to the result.
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
