"""Differentiable reductions over concatenated sequences."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pharmatag.kernels.ragged import Indices


class Segments:
    """Sequence i is the non-empty range of rows `offsets[i]:offsets[i + 1]` of a tensor."""

    def __init__(self, offsets: Indices, device: torch.device) -> None:
        self.offsets = offsets
        self.device = device
        self.row_count = int(offsets[-1])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def first_indices(self) -> Tensor:
        return torch.as_tensor(self.offsets[:-1], device=self.device)

    @cached_property
    def last_indices(self) -> Tensor:
        return torch.as_tensor(self.offsets[1:] - 1, device=self.device)

    @cached_property
    def segment_ids(self) -> Tensor:
        """The sequence index of each row."""
        segment_ids = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        return torch.as_tensor(segment_ids, device=self.device)

    def sum(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """(rows, width), (rows,) -> (sequences, width)"""
        return self._reduce_rows(values, "sum", weights)

    def max(self, values: Tensor) -> Tensor:
        """(rows, width) -> (sequences, width)"""
        return self._reduce_rows(values, "max", None)

    def softmax(self, scores: Tensor) -> Tensor:
        """(rows,) -> (rows,), normalized within each sequence"""
        scores = scores[:, None]
        exponentials = (scores - self.max(scores.detach())[self.segment_ids]).exp()
        return (exponentials / self.sum(exponentials).index_select(0, self.segment_ids))[:, 0]

    def _reduce_rows(self, values: Tensor, mode: str, weights: Tensor | None) -> Tensor:
        rows = torch.arange(self.row_count, device=self.device)
        return functional.embedding_bag(
            rows, values, self.first_indices, mode=mode, per_sample_weights=weights
        )
