"""A least-recently-used cache of the LSTM's input projection of each word."""

from collections.abc import Callable, Hashable, Sequence
from itertools import repeat

import numpy as np

from pharmatag.kernels.matmul import FloatArray
from pharmatag.kernels.ragged import Indices

CACHE_BYTES = 64 * 2**20


class WordCache:
    """A table of bounded size. `project_words(words, pos)` computes the rows of missing words."""

    def __init__(
        self,
        project_words: Callable[[list[str], Indices], FloatArray],
        *,
        width: int,
        dtype: np.dtype,
        min_rows: int,
    ) -> None:
        self._project_words = project_words
        row_count = max(min_rows, CACHE_BYTES // (width * dtype.itemsize))
        self.table = np.empty((row_count, width), dtype)
        self._rows: dict[Hashable, int] = {}
        self._keys: list[Hashable] = [None] * row_count
        self._free_rows = np.arange(row_count)
        self._access_times = np.zeros(row_count, np.int64)
        self._clock = 0

    def get_rows(self, words: list[str], pos: Indices) -> Indices:
        """Return the `table` rows of at most `min_rows` words. The next call may evict them."""
        keys: Sequence[Hashable] = (
            list(zip(words, pos.tolist(), strict=True)) if pos.any() else words
        )
        rows = np.fromiter(map(self._rows.get, keys, repeat(-1)), np.int64, len(keys))
        self._clock += 1
        self._access_times[rows[rows >= 0]] = self._clock
        if misses := np.flatnonzero(rows < 0).tolist():
            projections = self._project_words([words[i] for i in misses], pos[misses])
            rows[misses] = new_rows = self._allocate_rows(len(misses))
            self.table[new_rows] = projections
            for i, row in zip(misses, new_rows.tolist(), strict=True):
                self._rows[keys[i]], self._keys[row] = row, keys[i]
        return rows

    def _allocate_rows(self, count: int) -> Indices:
        if count > len(self._free_rows):
            eviction_count = max(count, len(self._keys) // 8)
            oldest_rows = np.argsort(self._access_times, kind="stable")[:eviction_count]
            self._free_rows = oldest_rows[self._access_times[oldest_rows] < self._clock]
            for row in self._free_rows.tolist():
                self._rows.pop(self._keys[row], None)
                self._keys[row] = None
        rows, self._free_rows = self._free_rows[:count], self._free_rows[count:]
        self._access_times[rows] = self._clock
        return rows
