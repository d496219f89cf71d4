"""Utilities for the task scripts. They must also run in the baselines' environment."""

import json
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

LATENCY_TEXT_COUNT = 300
LATENCY_TEXT_LENGTH = 200
WARMUP_TEXT = "Un ensayo."


def measure_seconds(function: Callable[[], object]) -> float:
    """Call `function`, and return the elapsed wall time."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def read_records(path: str | Path) -> list[Any]:
    """Return the records of the JSON Lines file `path`."""
    with Path(path).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write_records(records: Iterable[object], path: str | Path) -> None:
    """Write `records` to `path` as JSON Lines."""
    with Path(path).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def measure_latency(tag_text: Callable[[str], object], input_path: str | Path) -> float:
    """Return the median seconds of `tag_text` over distinct text prefixes from `input_path`."""
    prefixes = (record["text"][:LATENCY_TEXT_LENGTH] for record in read_records(input_path))
    texts = list(dict.fromkeys(prefixes))[:LATENCY_TEXT_COUNT]
    return median(measure_seconds(partial(tag_text, text)) for text in texts)


def dispatch_task(*tasks: Callable[..., object]) -> None:
    """Call the function in `tasks` that `sys.argv` names, and print its result as JSON."""
    name, *arguments = sys.argv[1:]
    result = {task.__name__: task for task in tasks}[name](*arguments)
    print("\n" + json.dumps(result))
