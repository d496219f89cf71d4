"""The paths, settings and commands that the benchmarks share."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import ProcessMeasurement, run_cli, run_process

CORPUS = "pharmaconer"
FAST_RUN = "fast-corpus-only"  # the report's name for `fast` without external resources


class SystemResult(NamedTuple):
    """The measurements of one row of peers.csv."""

    name: str
    f1_percent: float  # on dev
    tagging_seconds: float
    training_seconds: float


@dataclass(frozen=True, kw_only=True)
class BenchmarkContext:
    """The configuration of a benchmark run. Model and dataset names are in `work_directory`."""

    work_directory: Path
    study_directory: Path
    baseline_python: Path
    repeat_count: int
    token_counts: dict[str, int]  # by dataset name

    def get_dataset_path(self, dataset: str) -> Path:
        """Return the JSON Lines file of `dataset`. The dataset "out" has the latest predictions."""
        return self.work_directory / f"{dataset}.jsonl"

    def run_baseline(self, baseline: str, task: str, *arguments: object) -> ProcessMeasurement:
        """Run the function `task` of `benchmarks.baseline_<baseline>` in its own environment."""
        module = f"benchmarks.baseline_{baseline}"
        return run_process(
            self.baseline_python, "-m", module, task, self.work_directory, *arguments
        )

    def tag_with_spacy(self, dataset: str, batch_size: int) -> ProcessMeasurement:
        """Tag `dataset` with the trained spaCy pipeline."""
        paths = map(self.get_dataset_path, (dataset, "out"))
        return self.run_baseline("spacy", "tag_documents", *paths, batch_size)

    def train_fast_model(self) -> ProcessMeasurement:
        """Run `pharmatag train` with the default recipe."""
        train_path, dev_path = map(self.get_dataset_path, ("train", "dev"))
        return run_cli(
            "train", train_path, "--dev", dev_path, "--out", self.work_directory / "fast"
        )

    def tag_with_fast_model(
        self, dataset: str, *, precision: str = "auto", worker_count: int = 1
    ) -> ProcessMeasurement:
        """Run `pharmatag tag` on `dataset`."""
        input_path, output_path = map(self.get_dataset_path, (dataset, "out"))
        options = "--out", output_path, "--precision", precision, "--workers", worker_count
        model_directory = self.work_directory / "fast"
        return run_cli("tag", model_directory, input_path, *options, core_count=worker_count)

    def evaluate_predictions(self) -> float:
        """Return the dev F1 of the latest predictions over all labels, in percent."""
        process = run_cli("evaluate", *map(self.get_dataset_path, ("dev", "out")), "--json")
        output = "".join(line for _, line in process.timed_lines)
        return 100 * float(re.findall(r'"f1": ?([\d.]+)', output)[0])

    def evaluate_fast_model(self, precision: str = "auto") -> float:
        """Tag dev with `precision`, and return the F1 in percent."""
        self.tag_with_fast_model("dev", precision=precision)
        return self.evaluate_predictions()

    def write_csv(self, name: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Write the file `name`, which the report reads after it is copied to workflow/report."""
        with (self.work_directory / name).open("w") as file:
            csv.writer(file, lineterminator="\n").writerows([header, *rows])

    def record_results(self, dataset: str, *results: SystemResult) -> None:
        """Add or replace the rows of `results`, which tagged `dataset`, in peers.csv."""
        header = ["system", "corpus", "f1", "tokens_per_second", "training_seconds"]
        path = self.work_directory / "peers.csv"
        lines = path.read_text().splitlines()[1:] if path.exists() else []
        rows: dict[str, Sequence[object]] = {row[0]: row for row in csv.reader(lines)}
        for result in results:
            rows[result.name] = (
                result.name,
                CORPUS,
                round(result.f1_percent / 100, 4),
                round(self.token_counts[dataset] / result.tagging_seconds),
                round(result.training_seconds),
            )
        self.write_csv(path.name, header, list(rows.values()))
