"""A map from words to integers that stores hashes instead of the words."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from pharmatag.embeddings.subword_hashing import HashArray, hash_words
from pharmatag.kernels.ragged import Indices


class WordTable(NamedTuple):
    """`keys` is sorted, so the table does not reveal the order of the words in their text."""

    keys: HashArray
    values: Indices

    @classmethod
    def from_mapping(cls, values: Mapping[str, int]) -> Self:
        keys = hash_words(list(values))
        order = keys.argsort()
        return cls(keys[order], np.fromiter(values.values(), np.int64)[order])

    def get_values(self, keys: HashArray, default: int) -> Indices:
        """Return the value of each of `keys`, or `default` for a missing key."""
        if not len(self.keys):
            return np.full(len(keys), default)
        indices = self.keys[:-1].searchsorted(keys)
        return np.where(self.keys[indices] == keys, self.values[indices], default)
