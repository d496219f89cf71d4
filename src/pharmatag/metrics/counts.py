"""Precision, recall and F1 from match counts."""

from typing import NamedTuple


class MatchCounts(NamedTuple):
    """The numbers of true positives, predictions and gold annotations.

    A score whose denominator is zero is 0.
    """

    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.predicted + self.gold, 1)
