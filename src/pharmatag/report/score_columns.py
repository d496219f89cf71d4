"""Selection of one corpus's scores as table columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from pharmatag.report.tables import ALL_POSITIVE_BASELINE, Column

SPLITS = ("dev", "test")
METRICS = ("precision", "recall", "f1")
_METRIC_TITLES = {"precision": "P", "recall": "R", "f1": "F1"}


class CorpusScores:
    """The rows of `scores` for `corpus`. `split` is test if that split is scored, otherwise dev."""

    def __init__(self, scores: pd.DataFrame, corpus: str) -> None:
        rows = scores[scores["corpus"] == corpus].set_index("run")
        self._groups = dict(list(rows.groupby(["split", "measure", "label"], sort=False)))
        self._empty_group = rows.iloc[:0]
        self.split = "test" if (rows["split"] == "test").any() else "dev"

    def find_best_run(self, runs: Sequence[str], measure: str, label: str) -> str | None:
        """Return the run in `runs` with the highest mean dev F1 (test F1 if dev is unscored)."""
        for split in SPLITS:
            values = self._get_percentages(split, measure, label, "f1")
            if len(values := values[values.index.isin(runs)]):
                return values.groupby(level=0).mean().idxmax()
        return None

    def build_columns(
        self, split: str, measure: str, label: str, metrics: Sequence[str] = METRICS
    ) -> list[Column]:
        """Return one column per metric. Sentence columns include the all-positive baseline."""
        columns = []
        for metric in metrics:
            values = self._get_percentages(split, measure, label, metric)
            if measure == "sentence":
                # Every run and seed has the same baseline score, so only the first row is used.
                baseline = self._get_percentages(split, "sentence-always-yes", label, metric)[:1]
                values = pd.concat([values, baseline.rename(lambda run: ALL_POSITIVE_BASELINE)])
            columns.append(Column(split.title(), _METRIC_TITLES[metric], values))
        return columns

    def build_summary_columns(self, measure: str, label: str) -> list[Column]:
        """Return precision, recall and F1 on `split`, preceded by dev F1 if `split` is test."""
        dev_columns = self.build_columns("dev", measure, label, ["f1"])
        columns = self.build_columns(self.split, measure, label)
        return columns if self.split == "dev" else dev_columns + columns

    def build_sentence_columns(self) -> list[Column]:
        """Return the summary columns of sentence classification and the Matthews correlation."""
        mcc = self._get_percentages(self.split, "sentence-matthews-rescaled", "all", "f1") / 50 - 1
        if len(mcc):
            mcc = pd.concat([mcc, pd.Series({ALL_POSITIVE_BASELINE: 0.0})])
        mcc_column = Column(self.split.title(), "Matthews", mcc, digits=3)
        return [*self.build_summary_columns("sentence", "all"), mcc_column]

    def build_protocol_columns(self, titles: Mapping[str, str], label: str) -> list[Column]:
        """Return F1 for each measure that is a key of `titles`, then recall on unseen mentions."""
        group = self.split.title()
        columns = [
            Column(f"{group} F1", title, self._get_percentages(self.split, measure, label, "f1"))
            for measure, title in titles.items()
        ]
        unseen_recall = self._get_percentages(self.split, "unseen", label, "recall")
        return [*columns, Column(f"{group} R", "Unseen", unseen_recall)]

    def build_label_columns(self, *measures: str) -> list[Column]:
        """Return F1 for each label, from the last of `measures` that has the label."""
        f1_by_label = {
            label: self._get_percentages(self.split, measure, label, "f1")
            for measure in measures
            for group_split, group_measure, label in self._groups
            if (group_split, group_measure) == (self.split, measure)
        }
        labels = sorted(f1_by_label, key=lambda label: (label == "all", label))
        return [Column(f"{self.split.title()} F1", label, f1_by_label[label]) for label in labels]

    def _get_percentages(self, split: str, measure: str, label: str, metric: str) -> pd.Series:
        return self._groups.get((split, measure, label), self._empty_group)[metric].dropna() * 100


def mark_as_published(columns: Sequence[Column], group: str, *, digits: int) -> list[Column]:
    """Return copies of `columns` in `group`, marked as containing a paper's scores."""
    return [replace(column, group=group, digits=digits, is_published=True) for column in columns]
