"""The dev F1 of `fast` and of spaCy as a function of the training document count."""

import random
import shutil
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.context import CORPUS, FAST_RUN, BenchmarkContext
from benchmarks.formatting import Row, format_f1_row
from benchmarks.timing import read_records, write_records

DOCUMENT_COUNTS = (50, 100, 250, 500)


def compare_learning_curves(context: BenchmarkContext) -> Iterator[Row]:
    """Yield one row for each of DOCUMENT_COUNTS, and write learning-curve.csv."""
    csv_rows = []
    for count in DOCUMENT_COUNTS:
        subset = _create_subset(context, count)
        has_models = all((context.work_directory / name).exists() for name in ("spacy", "fast"))
        if subset is not context or not has_models:
            subset.run_baseline("spacy", "fit_model")
            subset.train_fast_model()
        subset.tag_with_spacy("dev", batch_size=16)
        scores = {"spaCy": subset.evaluate_predictions(), FAST_RUN: subset.evaluate_fast_model()}
        for name, f1_percent in scores.items():
            csv_rows.append((name, CORPUS, count, 1, "dev", round(f1_percent / 100, 4)))
        yield format_f1_row(f"Dev F1 from {count} documents", "spaCy", *scores.values())
    header = ["system", "corpus", "documents", "seed", "split", "f1"]
    context.write_csv("learning-curve.csv", header, csv_rows)


def _create_subset(context: BenchmarkContext, document_count: int) -> BenchmarkContext:
    """Return a context with `document_count` training documents. The subsets are nested."""
    records = read_records(context.get_dataset_path("train"))
    if document_count == len(records):
        return context
    random.Random(0).shuffle(records)
    subset = replace(context, work_directory=context.work_directory / f"from-{document_count}")
    subset.work_directory.mkdir(exist_ok=True)
    write_records(records[:document_count], subset.get_dataset_path("train"))
    shutil.copyfile(context.get_dataset_path("dev"), subset.get_dataset_path("dev"))
    return subset
