"""Longest-match lookup of gazetteer names on token boundaries, in time linear in the text."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pharmatag.document import Document, Entity
from pharmatag.kernels.ragged import Indices
from pharmatag.text.sentences import split_sentences
from pharmatag.text.tokens import Tokens, tokenize
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry

MAX_NAME_TOKENS = 32  # longer names never match, which bounds the work per token
_DOCUMENT_BATCH_SIZE = 500


class Match(NamedTuple):
    """An occurrence of a gazetteer entry. `start` and `end` are character offsets."""

    document_index: int
    start: int
    end: int
    entry_index: int


class GazetteerMatcher:
    """Find the names of `entries` in text.

    Of the names that start at one token, the longest matches; ties go to the lowest entry index.
    Names whose label is in `case_insensitive_labels` match case-insensitively.
    """

    def __init__(
        self, entries: Sequence[GazetteerEntry], *, case_insensitive_labels: Collection[str]
    ) -> None:
        self.entries = entries
        is_case_insensitive = np.array(
            [entry.label in case_insensitive_labels for entry in entries], bool
        )
        self._tries = [
            _Trie(entries, np.flatnonzero(is_case_insensitive == lowercase), lowercase=lowercase)
            for lowercase in (False, True)
        ]

    def find_matches(self, texts: Sequence[str]) -> Iterator[Match]:
        """Yield the non-overlapping matches in `texts`, in order. None spans two sentences."""
        tokens = tokenize(texts)
        # A match cannot start or end inside an alphanumeric sequence: CD does not match in CD34.
        is_alphanumeric = np.array([word[0].isalnum() for word in tokens.words], bool)[
            tokens.word_ids
        ]
        is_boundary = np.ones(len(tokens) + 1, bool)
        is_boundary[1:-1] = ~(
            is_alphanumeric[:-1] & is_alphanumeric[1:] & (tokens.ends[:-1] == tokens.starts[1:])
        )
        is_boundary[tokens.text_offsets] = True
        sentence_offsets = split_sentences(tokens)
        sentence_ends = np.repeat(sentence_offsets[1:], np.diff(sentence_offsets))

        candidates = [
            depth_candidates
            for trie in self._tries
            for depth_candidates in trie.iter_candidates(tokens, is_boundary, sentence_ends)
        ]
        start_indices, end_indices, entry_indices = np.concatenate(
            [np.empty((3, 0), np.int64), *candidates], axis=1
        )
        document_indices = tokens.text_offsets.searchsorted(start_indices, "right") - 1
        starts, ends = tokens.starts[start_indices], tokens.ends[end_indices - 1]
        rows = np.stack(
            [start_indices, end_indices, document_indices, starts, ends, entry_indices]
        ).T
        previous_end_index = 0
        for start_index, end_index, *match_fields in rows[
            np.lexsort((entry_indices, -end_indices, start_indices))
        ].tolist():
            if start_index >= previous_end_index:
                previous_end_index = end_index
                yield Match(*match_fields)

    def annotate_documents(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Yield copies of `documents` whose only annotations are the matches."""
        for batch in batched(documents, _DOCUMENT_BATCH_SIZE):
            copies = [
                Document(document.id, document.text, meta=document.meta) for document in batch
            ]
            for document_index, start, end, entry_index in self.find_matches(
                [document.text for document in batch]
            ):
                label, document = self.entries[entry_index].label, copies[document_index]
                document.entities.append(Entity(start, end, label, document.text[start:end]))
            yield from copies


class _Trie:
    """A token trie over the entries at `entry_indices`, traversed from all tokens in parallel.

    Each level has a sorted array of (parent node, word id) keys, and each node's entry index or -1.
    """

    def __init__(
        self, entries: Sequence[GazetteerEntry], entry_indices: Indices, *, lowercase: bool
    ) -> None:
        self._lowercase = lowercase
        names = [entries[index].name for index in entry_indices.tolist()]
        tokens = tokenize([name.lower() for name in names] if lowercase else names)
        self._word_ids = {word: word_id for word_id, word in enumerate(tokens.words)}
        self._levels: list[tuple[Indices, Indices]] = []
        token_indices, end_indices = tokens.text_offsets[:-1], tokens.text_offsets[1:]
        nodes = np.zeros(len(names), np.int64)
        while (
            len(self._levels) < MAX_NAME_TOKENS and (is_active := token_indices < end_indices).any()
        ):
            token_indices, end_indices, nodes, entry_indices = (
                array[is_active] for array in (token_indices, end_indices, nodes, entry_indices)
            )
            keys, nodes = np.unique(
                self._make_keys(nodes, tokens.word_ids[token_indices]), return_inverse=True
            )
            token_indices = token_indices + 1
            is_terminal = token_indices == end_indices
            node_entries = np.full(len(keys), len(entries))
            np.minimum.at(node_entries, nodes[is_terminal], entry_indices[is_terminal])
            self._levels.append((keys, np.where(node_entries < len(entries), node_entries, -1)))

    def iter_candidates(
        self, tokens: Tokens, is_boundary: NDArray[np.bool], sentence_ends: Indices
    ) -> Iterator[Indices]:
        """Yield a (3, match count) array per name length: start token, end token and entry index.

        `is_boundary[i]` is true if a match can start or end before token i, and `sentence_ends[i]`
        is the exclusive end of the sentence that contains token i.
        """
        words = map(str.lower, tokens.words) if self._lowercase else tokens.words
        unknown_id = len(self._word_ids)
        word_ids = np.array([self._word_ids.get(word, unknown_id) for word in words], np.int64)[
            tokens.word_ids
        ]
        start_indices = np.flatnonzero(is_boundary[:-1] & (word_ids != unknown_id))
        nodes = np.zeros(len(start_indices), np.int64)
        for depth, (keys, node_entries) in enumerate(self._levels):
            is_in_sentence = start_indices + depth < sentence_ends[start_indices]
            start_indices = start_indices[is_in_sentence]
            query_keys = self._make_keys(nodes[is_in_sentence], word_ids[start_indices + depth])
            nodes = keys.searchsorted(query_keys).clip(max=len(keys) - 1)
            has_node = keys[nodes] == query_keys
            start_indices, nodes = start_indices[has_node], nodes[has_node]
            is_match = (node_entries[nodes] >= 0) & is_boundary[start_indices + depth + 1]
            match_starts = start_indices[is_match]
            yield np.stack([match_starts, match_starts + depth + 1, node_entries[nodes[is_match]]])

    def _make_keys(self, parent_nodes: Indices, word_ids: Indices) -> Indices:
        return parent_nodes * (len(self._word_ids) + 1) + word_ids
