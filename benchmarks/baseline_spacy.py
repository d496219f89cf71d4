"""The spaCy baseline: `ner` in its efficiency configuration.

This script runs in the baselines' environment.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train as train_from_config
from spacy.tokens import DocBin

from benchmarks.timing import (
    dispatch_task,
    measure_latency,
    measure_seconds,
    read_records,
    write_records,
)

BATCH_SIZES = (4, 16, 64, 256)


def fit_model(work_directory: str) -> dict[str, Any]:
    """Train with spaCy's stopping rule, and return (seconds, dev F1) for each evaluation."""
    directory, tokenizer = Path(work_directory), spacy.blank("es")
    for split in ("train", "dev"):
        documents = DocBin()
        for record in read_records(directory / f"{split}.jsonl"):
            document = tokenizer(record["text"])
            spans = [
                document.char_span(e["start"], e["end"], e["label"], alignment_mode="expand")
                for e in record["entities"]
            ]
            document.ents = spacy.util.filter_spans(filter(None, spans))
            documents.add(document)
        documents.to_disk(directory / f"{split}.spacy")
    curve, start_time = [], time.perf_counter()

    def record_step(step: dict[str, Any] | None) -> None:
        if step:
            curve.append((time.perf_counter() - start_time, step["score"]))

    def create_logger() -> Callable[..., Any]:
        return lambda *_: (record_step, lambda: None)

    spacy.registry.loggers.register("timer", func=create_logger)
    config = init_config(lang="es", pipeline=["ner"], optimize="efficiency", silent=True)
    config["training"]["logger"] = {"@loggers": "timer"}
    config.to_disk(directory / "spacy.cfg")
    paths = {f"paths.{split}": str(directory / f"{split}.spacy") for split in ("train", "dev")}
    train_from_config(directory / "spacy.cfg", directory / "spacy", overrides=paths)
    return {"curve": curve}


def tune_batch_size(work_directory: str) -> dict[str, Any]:
    """Return the element of BATCH_SIZES that tags fastest, and the latency for a short text."""
    pipeline = spacy.load(Path(work_directory, "spacy", "model-best"))
    texts = [record["text"] for record in read_records(Path(work_directory, "dev.jsonl"))]

    def time_batch_size(size: int) -> float:
        return measure_seconds(lambda: deque(pipeline.pipe(texts, batch_size=size), maxlen=0))

    latency = measure_latency(pipeline, f"{work_directory}/archives.jsonl")
    time_batch_size(BATCH_SIZES[0])  # fills the tokenizer's cache
    return {"batch_size": min(BATCH_SIZES, key=time_batch_size), "latency": latency}


def tag_documents(
    work_directory: str, input_path: str, output_path: str, batch_size: str
) -> dict[str, Any]:
    """Tag `input_path` into `output_path` as JSON Lines; return the seconds spent in `pipe`."""
    pipeline = spacy.load(Path(work_directory, "spacy", "model-best"))
    records, pipe_seconds = read_records(input_path), 0.0

    def iter_predictions() -> Iterator[dict[str, Any]]:
        nonlocal pipe_seconds
        documents = pipeline.pipe((r["text"] for r in records), batch_size=int(batch_size))
        for record in records:
            start_time = time.perf_counter()
            spans = next(documents).ents
            pipe_seconds += time.perf_counter() - start_time
            entities = [
                {"start": e.start_char, "end": e.end_char, "label": e.label_} for e in spans
            ]
            yield {"id": record["id"], "text": record["text"], "entities": entities}

    write_records(iter_predictions(), output_path)
    return {"seconds": pipe_seconds}


if __name__ == "__main__":
    dispatch_task(fit_model, tune_batch_size, tag_documents)
