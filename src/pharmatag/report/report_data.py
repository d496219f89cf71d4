"""The inputs of a report.

The field names of the classes other than `ReportData` are keys of findings.json.gz.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from pharmatag.evaluation.document_counts import CALIBRATION_COLUMNS, RatiosByKey
from pharmatag.weak_supervision.confusion import ConfusionMatrix

# The file names in a publication.
SCORES_FILE, PARAMS_FILE, LOCK_FILE = "scores.csv", "params.yaml", "dvc.lock"
CORPUS_ROLE_PREFIX = "Corpus: "
PAPER_CORPORA = {"nlnde": "pharmaconer", "mgade": "made"}

type RunKey = tuple[str, str]  # (corpus, run)


@dataclass(frozen=True, slots=True)
class SourceProvenance:
    role: str
    origin: str
    licence: str
    digests: dict[str, str] = field(default_factory=dict)  # SHA-256 by file name


@dataclass(frozen=True, slots=True)
class ExperimentSummary:
    corpora: list[str]
    runs: list[str]  # for a paper, every run of its family in params.yaml, including untrained runs
    recipes: list[str] = field(default_factory=list)  # runs of other families on a paper's corpora


@dataclass(frozen=True, slots=True)
class AttentionExample:
    """A model's outputs on one sentence. An output that the model does not have is None."""

    corpus: str
    run: str
    words: list[str]
    embedding_names: list[str] = field(default_factory=list)
    embedding_attention: list[list[float]] | None = None  # shape (words, embeddings)
    task_attention: list[float] | None = None
    self_attention: list[float] | None = None
    sentence_score: float | None = None
    tags: list[str] | None = None


@dataclass(frozen=True, slots=True)
class MergedStudy:
    """A previously published study, and the runs that were merged from it."""

    runs: list[RunKey]
    environment: dict[str, str]


@dataclass(frozen=True, slots=True)
class ReportData:
    preset: str
    config_directory: Path  # contains captions.yaml, claims.yaml and published.csv
    sources: list[SourceProvenance]
    scores: pd.DataFrame  # the rows of scores.csv
    experiments: dict[str, ExperimentSummary]
    runs_trained_on_dev: set[RunKey] = field(default_factory=set)
    confusion_matrices: dict[str, ConfusionMatrix] = field(default_factory=dict)  # by corpus
    attention_examples: list[AttentionExample] = field(default_factory=list)
    ratios: RatiosByKey = field(default_factory=dict)
    calibration: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=CALIBRATION_COLUMNS)
    )
    curves: dict[RunKey, list[pd.Series]] = field(default_factory=dict)
    gazetteer_counts: dict[str, pd.DataFrame] = field(default_factory=dict)  # by corpus
    environment: dict[str, str] = field(default_factory=dict)
    params_yaml: str = ""
    merged_studies: list[MergedStudy] = field(default_factory=list)

    def is_paper_corpus(self, corpus: str) -> bool:
        return corpus in PAPER_CORPORA.values() and self.preset != "sample"

    def list_unscored_runs(self, experiment: str, corpus: str) -> list[str]:
        scored_runs = set(self.scores["run"][self.scores["corpus"] == corpus])
        return [run for run in self.experiments[experiment].runs if run not in scored_runs]

    def get_runs_trained_on_dev(self, *corpora: str) -> set[str]:
        return {run for corpus, run in self.runs_trained_on_dev if corpus in corpora}


def load_dev_curves(paths: Iterable[Path]) -> Iterator[pd.Series]:
    """Yield the dev score by epoch of each ensemble member in the CSV files at `paths`."""
    for rows in map(pd.read_csv, paths):
        if "dev" in rows:
            rows = rows.assign(member=rows.get("member", 1)).dropna(subset="dev").set_index("epoch")
            yield from (curve for _, curve in rows.groupby("member")["dev"])
