"""The benchmarks. Each yields table rows, and alternates the systems between repetitions."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.context import FAST_RUN, BenchmarkContext, SystemResult
from benchmarks.formatting import (
    Row,
    format_duration,
    format_f1_row,
    format_memory_row,
    format_time_row,
)
from benchmarks.processes import ProcessMeasurement, run_pharmatag_task, run_process
from benchmarks.timing import read_records, write_records

SYSTEM_NAMES = {"auto": FAST_RUN, "float32": f"{FAST_RUN} in float32"}  # by precision


def compare_flair_speed(context: BenchmarkContext) -> Iterator[Row]:
    """Compare the epoch time, the training memory and the tagging time of `s2` with Flair's."""
    directories = context.study_directory, context.work_directory
    run_pharmatag_task("time_epochs", *directories, 1)  # fills the cache of compiled kernels
    flair = context.run_baseline("flair", "time_epochs", context.repeat_count)
    s2 = run_pharmatag_task("time_epochs", *directories, context.repeat_count)
    batch_size = context.run_baseline("flair", "tune_batch_size").result["batch_size"]
    yield format_time_row("An epoch of `s2`", "Flair", flair.result["epochs"], s2.result["epochs"])
    yield format_memory_row("Peak memory in training", "Flair", flair, s2)
    yield format_time_row(
        f"Tagging {context.token_counts['corpus']:,} tokens with `s2`",
        f"Flair, batches of {batch_size}",
        *_time_flair_and_s2_tagging(context, batch_size),
    )


def compare_flair_accuracy(context: BenchmarkContext) -> Iterator[Row]:
    """Train Flair and `s2` with early stopping, and compare their dev F1 and training time."""
    flair = context.run_baseline("flair", "fit_model")
    s2 = run_pharmatag_task("fit_model", context.study_directory, context.work_directory)
    curves = flair.result["scores"], s2.result["scores"]
    flair_f1, s2_f1 = (100 * max(curve) for curve in curves)
    yield format_f1_row("Best dev F1 of `s2`", "Flair", flair_f1, s2_f1)
    yield "Epoch count", "Flair", *(str(len(curve)) for curve in curves), ""
    yield format_time_row("Total training time of `s2`", "Flair", [flair.seconds], [s2.seconds])
    batch_size = context.run_baseline("flair", "tune_batch_size").result["batch_size"]
    flair_seconds, s2_seconds = map(median, _time_flair_and_s2_tagging(context, batch_size))
    context.record_results(
        "corpus",
        SystemResult("Flair", flair_f1, flair_seconds, flair.seconds),
        SystemResult("s2", s2_f1, s2_seconds, s2.seconds),
    )


def compare_with_spacy(context: BenchmarkContext) -> Iterator[Row]:
    """Compare the training time, accuracy, throughput, memory and latency of `fast` and spaCy."""
    spacy_training = context.run_baseline("spacy", "fit_model")
    spacy_seconds_to_best, _ = max(spacy_training.result["curve"], key=lambda point: point[1])
    tuning = context.run_baseline("spacy", "tune_batch_size").result
    batch_size = tuning["batch_size"]
    context.tag_with_spacy("dev", batch_size)
    spacy_f1 = context.evaluate_predictions()

    training = context.train_fast_model()
    yield format_time_row(
        "Training to spaCy's best dev F1",
        "spaCy",
        [spacy_seconds_to_best],
        [find_seconds_to_f1(training, spacy_f1)],
    )
    f1_scores = {precision: context.evaluate_fast_model(precision) for precision in SYSTEM_NAMES}
    yield format_f1_row("Best dev F1, given only the corpus", "spaCy", spacy_f1, f1_scores["auto"])
    yield format_f1_row("Dev F1, tagged in float32", "spaCy", spacy_f1, f1_scores["float32"])
    yield "Total training time of `fast`", "", "", f"{training.seconds:.0f} s", ""

    repetitions = [
        (
            context.tag_with_spacy("archives", batch_size),
            {p: context.tag_with_fast_model("archives", precision=p) for p in SYSTEM_NAMES},
            {p: _time_tagger(context, "fast", "archives", p) for p in SYSTEM_NAMES},
        )
        for _ in range(context.repeat_count)
    ]
    spacy_runs, cli_runs, api_seconds = zip(*repetitions, strict=True)
    spacy_api_seconds = [run.result["seconds"] for run in spacy_runs]
    baseline = f"spaCy, batches of {batch_size}"
    results = [SystemResult("spaCy", spacy_f1, median(spacy_api_seconds), spacy_training.seconds)]
    for precision, name in SYSTEM_NAMES.items():
        token_count = context.token_counts["archives"]
        suffix = f"{token_count:,} tokens" if precision == "auto" else precision
        yield format_time_row(
            f"`pharmatag tag`, start-up included, {suffix}",
            baseline,
            [run.seconds for run in spacy_runs],
            [runs[precision].seconds for runs in cli_runs],
        )
        seconds = [repetition[precision] for repetition in api_seconds]
        yield format_time_row(f"`Tagger.tag`, {suffix}", baseline, spacy_api_seconds, seconds)
        results.append(SystemResult(name, f1_scores[precision], median(seconds), training.seconds))
    context.record_results("archives", *results)
    title = "Peak memory of `pharmatag tag`"
    yield format_memory_row(title, "spaCy", spacy_runs[0], cli_runs[0]["auto"])
    paths = context.work_directory / "fast", context.get_dataset_path("archives")
    latency = run_pharmatag_task("time_short_texts", *paths).result["latency"]
    yield format_time_row("One note of 200 characters", "spaCy", [tuning["latency"]], [latency])


def measure_workers_and_memory(context: BenchmarkContext) -> Iterator[Row]:
    """Measure the speedup of a second worker, and the memory at ten times the document count."""
    if not (context.work_directory / "fast").exists():
        context.train_fast_model()
    records = read_records(context.get_dataset_path("archives"))
    write_records(records * 10, context.get_dataset_path("tenfold"))
    for dataset, title in {"archives": "the archives", "tenfold": "ten times the archives"}.items():
        repetitions = [
            [context.tag_with_fast_model(dataset, worker_count=count).seconds for count in (1, 2)]
            for _ in range(context.repeat_count)
        ]
        yield format_time_row(
            f"Two workers, {title}", "one worker", *zip(*repetitions, strict=True)
        )

    runs = []
    for document_count in (100_000, 1_000_000):
        texts = islice(cycle(record["text"][:80] for record in records), document_count)
        # The index adds one new word per document, which causes evictions from the word cache.
        short_records = ({"text": f"Lote X{index}: {text}"} for index, text in enumerate(texts))
        write_records(short_records, context.get_dataset_path("short"))
        runs.append(context.tag_with_fast_model("short"))
    yield format_memory_row("Peak memory, 1,000,000 short notes", "100,000 notes", *runs)


def measure_scaling(context: BenchmarkContext) -> Iterator[Row]:
    """Run `benchmarks.scaling` in a subprocess, and yield one row per operation."""
    command = sys.executable, "-m", "benchmarks.scaling", "time_operations"
    directories = context.study_directory, context.work_directory
    with TemporaryDirectory(dir=context.work_directory) as temporary_directory:
        timings = run_process(*command, *directories, temporary_directory).result
    for title, (size, seconds, tenfold_seconds) in timings.items():
        durations = map(format_duration, (seconds, tenfold_seconds))
        yield title, f"{size:,}", *durations, f"{tenfold_seconds / seconds:.1f}x"


def find_seconds_to_f1(training: ProcessMeasurement, f1_percent: float) -> float:
    """Return the time of the first epoch in the log that reaches `f1_percent`, or infinity."""
    for seconds, line in training.timed_lines:
        match = re.match(r"epoch \d+: .*entity F1 ([\d.]+)", line)
        if match and 100 * float(match[1]) >= f1_percent:
            return seconds
    return float("inf")


def _time_flair_and_s2_tagging(
    context: BenchmarkContext, batch_size: int
) -> Iterator[Sequence[float]]:
    """Return Flair's seconds per repetition, followed by those of `s2`."""
    repetitions = [
        (
            context.run_baseline("flair", "time_tagging", batch_size).result["seconds"],
            _time_tagger(context, "s2", "corpus", "auto"),
        )
        for _ in range(context.repeat_count)
    ]
    return zip(*repetitions, strict=True)


def _time_tagger(context: BenchmarkContext, model: str, dataset: str, precision: str) -> float:
    paths = context.work_directory / model, context.get_dataset_path(dataset)
    return run_pharmatag_task("time_tagging", *paths, precision).result["seconds"]
