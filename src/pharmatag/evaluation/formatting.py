"""Formatting of an `EvaluationResult` as a text table and as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from pharmatag.evaluation.statistics import Interval
from pharmatag.evaluation.summary import EvaluationResult, ScoreWithIntervals

_HEADER = ("Precision", "Recall", "F1", "F1, 95% interval", "Correct", "Predicted", "Gold")


def format_json(
    result: EvaluationResult, document_counts: Mapping[str, int], warnings: Sequence[str]
) -> str:
    micro = result.exact.micro
    scores = {"precision": micro.precision, "recall": micro.recall, "f1": micro.f1}
    return json.dumps(
        scores | asdict(result) | {"documents": document_counts, "warnings": warnings}, indent=2
    )


def format_text(result: EvaluationResult) -> str:
    sections = {
        "Exact match": [*result.exact.labels.items(), ("all (micro)", result.exact.micro)],
        "Overlap": [*result.overlap.labels.items(), ("all (micro)", result.overlap.micro)],
        "Unseen in training": [("exact match", result.unseen)] if result.unseen else [],
        "Sentences": [("positive", result.sentences.positive)] if result.sentences else [],
    }
    tables = [
        [(title, *_HEADER), *(_format_cells(name, scores) for name, scores in rows)]
        for title, rows in sections.items()
        if rows
    ]
    columns = zip(*(row for table in tables for row in table), strict=True)
    widths = [max(map(len, column)) for column in columns]
    paragraphs = ["\n".join(_align_cells(row, widths) for row in table) for table in tables]
    return "\n\n".join([*paragraphs, *_format_statistics(result)])


def _format_cells(name: str, scores: ScoreWithIntervals) -> tuple[str, ...]:
    return (
        f"  {name}",
        *(f"{score:.6f}" for score in (scores.precision, scores.recall, scores.f1)),
        _format_interval(scores.intervals["f1"]),
        *(f"{count:,}" for count in (scores.correct, scores.predicted, scores.gold)),
    )


def _align_cells(row: Sequence[str], widths: Sequence[int]) -> str:
    return "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])


def _format_statistics(result: EvaluationResult) -> Iterator[str]:
    if sentences := result.sentences:
        yield (
            f"Over {sentences.total:,} sentences the Matthews correlation is "
            f"{sentences.matthews:.4f} ({_format_interval(sentences.matthews_interval)}).\n"
            f"The all-positive baseline has F1 {sentences.always_yes_f1:.4f}."
        )
    for name, test in result.comparisons.items():
        yield (
            f"Paired test on {name}: F1 is {test.f1:.4f}, against {test.other_f1:.4f} for "
            f"--compare.\nThe difference is {test.difference:+.4f} "
            f"({_format_interval(test.interval)}), p = {test.p_value:.4f}."
        )


def _format_interval(interval: Interval | None) -> str:
    return f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else "-"
