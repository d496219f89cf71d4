"""The interface of a task."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from numpy.typing import NDArray

from pharmatag.document import Document
from pharmatag.heads.outputs import BatchOutput, NetworkOutput, RawPredictions
from pharmatag.text.tokenized_documents import TokenizedDocuments

if TYPE_CHECKING:
    from torch import Tensor

    from pharmatag.config.recipe import TrainingConfig
    from pharmatag.models.network import Batch, Network

SCORE_DIGITS = 4

# Minimum scores, keyed by entity label, SENTENCE_KEY or DEFAULT_KEY.
Thresholds = Mapping[str, float]
SENTENCE_KEY, DEFAULT_KEY = "sentence", "*"


class Head(Protocol):
    """One task of a model. Only `compute_loss` needs torch."""

    unit: Literal["token", "sentence"]  # what each target and each row of the output describes

    def encode_targets(self, documents: TokenizedDocuments) -> NDArray:
        """Return the training target of each unit of `documents`."""

    def compute_loss(
        self, network: Network, output: NetworkOutput[Tensor], batch: Batch, config: TrainingConfig
    ) -> Tensor:
        """Return the loss of `output`, summed over `batch`."""

    def decode_batch(self, batch: BatchOutput, raw_predictions: RawPredictions) -> None:
        """Combine the members' outputs in `batch`, and write the result into `raw_predictions`."""

    def set_annotations(
        self,
        raw_predictions: RawPredictions,
        documents: TokenizedDocuments,
        thresholds: Thresholds,
        predictions: Sequence[Document],
    ) -> None:
        """Calibrate `raw_predictions`, apply `thresholds`, and annotate `predictions` in place."""

    def compute_scores(
        self, gold: Sequence[Document], predictions: Sequence[Document], label: str | None
    ) -> dict[str, float]:
        """Return the task's F1 by name, unless `gold` has no positive. `label` selects entities."""


def get_threshold(thresholds: Thresholds, key: str, default: float) -> float:
    """Return the threshold for `key`, else that for DEFAULT_KEY, else `default`."""
    return thresholds.get(key, thresholds.get(DEFAULT_KEY, default))
