"""The counts that a tagging job reports when it ends."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from pharmatag.document import Document
from pharmatag.tagging.output import get_rejects_path
from pharmatag.utils.atomic import STANDARD_STREAM


@dataclass(frozen=True)
class InputSummary:
    """The record counts and hash of an input, or of a prefix of it."""

    document_count: int = 0
    reject_count: int = 0
    digest: str = ""

    @property
    def record_count(self) -> int:
        return self.document_count + self.reject_count


@dataclass(frozen=True)
class PredictionCounts:
    """The numbers of predicted entities by label, and of classified and positive sentences."""

    entity_counts: dict[str, int] = field(default_factory=dict)
    classified_sentence_count: int = 0
    positive_sentence_count: int = 0

    @classmethod
    def from_documents(cls, documents: Sequence[Document], labels: Iterable[str]) -> Self:
        """Count the predictions in `documents`. Each of `labels` has a count, even if it is 0."""
        entity_counts = Counter(dict.fromkeys(labels, 0))
        entity_counts.update([entity.label for item in documents for entity in item.entities])
        classes = [sentence.positive for item in documents for sentence in item.sentences]
        return cls(dict(entity_counts), len(classes) - classes.count(None), classes.count(True))

    def __add__(self, other: PredictionCounts) -> PredictionCounts:
        entity_counts = Counter(self.entity_counts)
        entity_counts.update(other.entity_counts)  # unlike `+`, this preserves zero counts
        return PredictionCounts(
            dict(entity_counts),
            self.classified_sentence_count + other.classified_sentence_count,
            self.positive_sentence_count + other.positive_sentence_count,
        )


class JobSummary(NamedTuple):
    """What a job read and what it predicted."""

    input: InputSummary
    predictions: PredictionCounts

    def format_summary(self, output: Path) -> str:
        """Return the summary lines of the job that wrote `output`."""
        lines = [
            f"records: {self.input.record_count:,}; tagged: {self.input.document_count:,}; "
            f"rejected: {self.input.reject_count:,}"
        ]
        if self.input.reject_count and output != STANDARD_STREAM:
            lines[0] += f" (listed in {get_rejects_path(output)})"
        if entity_counts := self.predictions.entity_counts:
            label_counts = "; ".join(
                f"{label}: {count:,}" for label, count in entity_counts.items()
            )
            lines.append(f"entities: {sum(entity_counts.values()):,} ({label_counts})")
        if sentence_count := self.predictions.classified_sentence_count:
            positive_count = self.predictions.positive_sentence_count
            lines.append(f"positive sentences: {positive_count:,} of {sentence_count:,}")
        return "\n".join(lines)
