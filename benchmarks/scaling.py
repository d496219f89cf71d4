"""The time of operations that have no baseline, at a typical input size and at ten times that."""

import gc
import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import pharmatag
from benchmarks.pharmatag_tasks import build_ensemble, load_dataset, save_model
from benchmarks.timing import dispatch_task, measure_seconds
from pharmatag.cli.evaluate import evaluate
from pharmatag.document import Document
from pharmatag.formats import jsonl
from pharmatag.formats.reading import read
from pharmatag.formats.registry import OUTPUT_FORMATS
from pharmatag.formats.writing import write
from pharmatag.training.trainer import Trainer
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry
from pharmatag.weak_supervision.matching import GazetteerMatcher
from pharmatag.weak_supervision.overlap import OverlapFilter
from pharmatag.workflow import paths

Workload = Callable[[], object]

_SUFFIXES = {"bioc": ".bioc.xml", "bioc-json": ".bioc.json", "brat": ""}
_MAX_REPETITIONS, _TIME_BUDGET_SECONDS = 3, 10


class Operation(NamedTuple):
    """One table row. `prepare_workload(size)` is not timed, and returns the function to time."""

    title: str
    size: int
    prepare_workload: Callable[[int], Workload]


def repeat_documents(documents: list[Document], count: int) -> list[Document]:
    """Return `count` documents with unique ids, by cycling through `documents`."""
    return [replace(d, id=str(index)) for index, d in enumerate(islice(cycle(documents), count))]


def iter_model_operations(study_directory: Path, temporary_directory: Path) -> Iterator[Operation]:
    """Yield the training and tagging operations of `mgade`."""
    split_path = study_directory / paths.get_split_path("mgade", "ade", "train")
    sentences = list(jsonl.load_documents(split_path))
    random.Random(0).shuffle(sentences)

    def build_trainer(count: int) -> Trainer:
        ensemble = build_ensemble(study_directory, "mgade", "mgade", sentences[:count])
        return ensemble.build_trainer(0, ensemble.dataset)

    def prepare_tagging(count: int) -> Workload:
        trainer = build_trainer(1000)
        trainer.train_epoch()
        save_model(trainer, temporary_directory / "mgade")
        tagger = pharmatag.load(temporary_directory / "mgade")
        return lambda: deque(tagger.tag(sentences[:count]), maxlen=0)

    yield Operation("`mgade`, an epoch: sentences", 1400, lambda n: build_trainer(n).train_epoch)
    yield Operation("`mgade`, tagging: sentences", 1400, prepare_tagging)


def iter_weak_supervision_operations(
    train: list[Document], unlabelled: list[Document]
) -> Iterator[Operation]:
    """Yield the gazetteer and overlap operations. Gazetteer names are random words of `train`."""

    def generate_entries(count: int) -> list[GazetteerEntry]:
        generator, words = random.Random(0), sorted({w for d in train for w in d.text.split()})
        names = (" ".join(generator.choices(words, k=1 + index % 3)) for index in range(count))
        return [GazetteerEntry(name, "PN"[index % 2], "list") for index, name in enumerate(names)]

    def prepare_indexing(count: int) -> Workload:
        return partial(GazetteerMatcher, generate_entries(count), case_insensitive_labels=["P"])

    matcher = GazetteerMatcher(generate_entries(1_000_000), case_insensitive_labels=["P"])
    get_documents = partial(repeat_documents, unlabelled[:600])

    def prepare_matching(count: int) -> Workload:
        return lambda: deque(matcher.annotate_documents(get_documents(count)), maxlen=0)

    def prepare_filtering(count: int) -> Workload:
        return lambda: list(map(OverlapFilter(train).find_overlap, get_documents(count)))

    yield Operation("Gazetteer, indexing: names", 100_000, prepare_indexing)
    yield Operation("Gazetteer of a million names, matching: cases", 600, prepare_matching)
    yield Operation("Overlap filter: cases", 600, prepare_filtering)


def iter_file_operations(train: list[Document], temporary_directory: Path) -> Iterator[Operation]:
    """Yield the reading and writing of each format, and the `evaluate` command."""

    def create_path(format: str) -> Path:
        suffix = _SUFFIXES.get(format, f".{format}")
        return Path(mkdtemp(dir=temporary_directory), f"documents{suffix}")

    def write_input(format: str, count: int) -> Path:
        path, documents = create_path(format), repeat_documents(train, count)
        if format in OUTPUT_FORMATS:
            write(documents, path)
        else:
            path.write_text("".join(map(_format_pubtator, documents)))
        return path

    def prepare_writing(format: str, count: int) -> Workload:
        return partial(write, repeat_documents(train, count), create_path(format))

    def prepare_reading(format: str, count: int) -> Workload:
        path = write_input(format, count)
        return lambda: deque(read(path), maxlen=0)

    def prepare_evaluation(count: int) -> Workload:
        predictions = (replace(d, entities=d.entities[1:]) for d in repeat_documents(train, count))
        jsonl.save_documents(predictions, predictions_path := create_path("jsonl"))
        return partial(evaluate, write_input("jsonl", count), predictions_path)

    for format in OUTPUT_FORMATS:
        yield Operation(f"Writing {format}: cases", 500, partial(prepare_writing, format))
    for format in dict.fromkeys([*OUTPUT_FORMATS, "pubtator"]):
        if format != "html":
            yield Operation(f"Reading {format}: cases", 500, partial(prepare_reading, format))
    yield Operation("`evaluate` with its bootstrap: cases", 500, prepare_evaluation)


def time_operations(
    study_directory: str, work_directory: str, temporary_directory: str
) -> dict[str, list[float]]:
    """Return each operation's size, its seconds, and its seconds at ten times that size."""
    train, unlabelled = (load_dataset(work_directory, name) for name in ("train", "archives"))
    timings = {}
    for operations in (
        iter_model_operations(Path(study_directory), Path(temporary_directory)),
        iter_weak_supervision_operations(train, unlabelled),
        iter_file_operations(train, Path(temporary_directory)),
    ):
        for title, size, prepare_workload in operations:
            seconds = [_measure_min_seconds(prepare_workload, n) for n in (size, 10 * size)]
            timings[title] = [size, *seconds]
    return timings


def _format_pubtator(document: Document) -> str:
    title = document.text.replace("\n", " ").replace("\t", " ")
    rows = [f"{document.id}\t{e.start}\t{e.end}\t{e.text}\t{e.label}\n" for e in document.entities]
    return f"{document.id}|t|{title}\n{document.id}|a|.\n{''.join(rows)}\n"


def _measure_min_seconds(prepare_workload: Callable[[int], Workload], size: int) -> float:
    """Return the minimum of _MAX_REPETITIONS timings, or of fewer if they exceed the budget."""
    durations: list[float] = []
    while len(durations) < _MAX_REPETITIONS and sum(durations) < _TIME_BUDGET_SECONDS:
        workload = prepare_workload(size)
        gc.collect()
        gc.freeze()  # excludes the benchmark's objects from the workload's garbage collections
        durations.append(measure_seconds(workload))
    return min(durations)


if __name__ == "__main__":
    dispatch_task(time_operations)
