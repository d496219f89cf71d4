"""The report's editable inputs: its text, the papers' scores and the benchmark's results."""

import csv
from pathlib import Path

import pandas as pd

from pharmatag.config.base import BaseConfig
from pharmatag.errors import PharmatagError

PUBLISHED_SCORES_FILE = "published.csv"


class Caption(BaseConfig):
    title: str
    text: str


class ReportText(BaseConfig):
    """The contents of captions.yaml."""

    title: str
    introduction: str
    presets: dict[str, str]
    corpora: dict[str, str]
    runs: dict[str, str]
    sections: dict[str, Caption]
    nlnde_caveat: str
    mgade_caveat: str
    one_seed: str
    trained_on_dev: str
    architectures: dict[str, list[list[str]]]
    published_attention: dict[str, dict[str, float]]  # by word, then by embedding
    departures: dict[str, list[str]]
    captions: dict[str, Caption]

    def get_caption(self, key: str) -> Caption:
        if key not in self.captions:
            raise PharmatagError(f"captions.yaml: captions.{key} is missing")
        return self.captions[key]


def load_published_scores(directory: Path) -> pd.DataFrame:
    return _load_score_table(
        directory / PUBLISHED_SCORES_FILE,
        ["corpus", "run", "split", "measure", "label"],
        ["precision", "recall", "f1"],
    )


def load_baselines(directory: Path) -> pd.DataFrame:
    return _load_score_table(
        directory / "peers.csv",
        ["system", "corpus"],
        ["f1", "tokens_per_second", "training_seconds"],
        is_optional=True,
    )


def load_learning_curve(directory: Path) -> pd.DataFrame:
    return _load_score_table(
        directory / "learning-curve.csv",
        ["system", "corpus", "seed", "split"],
        ["documents", "f1"],
        is_optional=True,
    )


def _load_score_table(
    path: Path, text_columns: list[str], numeric_columns: list[str], *, is_optional: bool = False
) -> pd.DataFrame:
    """Read a CSV file that may have been saved by a spreadsheet, with any delimiter."""
    dtypes = dict.fromkeys(text_columns, str) | dict.fromkeys(numeric_columns, float)
    if is_optional and not path.exists():
        return pd.DataFrame(columns=list(dtypes))
    try:
        table = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", dtype=str)
        table = table.rename(columns=lambda name: name.strip().lower()).dropna(how="all")
        if missing_columns := [name for name in dtypes if name not in table]:
            raise PharmatagError(f"{path}:1: the header has no column {', '.join(missing_columns)}")
        table = table[list(dtypes)].map(str.strip, na_action="ignore").astype(dtypes)
    except (ValueError, csv.Error) as error:
        raise PharmatagError(f"{path}: {error}") from None
    if (table["f1"] > 1).any():
        raise PharmatagError(
            f"{path}: f1 is {table['f1'].max():g}; it must be in [0, 1], not a percentage"
        )
    return table
