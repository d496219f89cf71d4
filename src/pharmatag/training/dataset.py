"""Labelled sentences as arrays."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.embeddings.lexicon import WordFeatures
from pharmatag.heads.entities import EntityHead
from pharmatag.heads.sentences import SentenceHead
from pharmatag.kernels.ragged import Float32Array, Indices, gather_segments
from pharmatag.layers.segments import Segments
from pharmatag.models.network import Batch
from pharmatag.text.bio import encode_tags, is_inside_tag
from pharmatag.text.sentences import MAX_SENTENCE_TOKENS
from pharmatag.text.tokenized_documents import SurfaceTokens, TokenizedDocuments


@dataclass(frozen=True)
class SentenceDataset:
    """The inputs and targets of concatenated sentences."""

    words: WordFeatures
    forms: NDArray[np.object_]  # the string of each of `words`
    type_ids: Indices  # (tokens,) indices into `words`
    no_space_before: NDArray[np.bool_]  # (tokens,)
    offsets: Indices  # (sentences + 1,)
    tags: Indices  # (tokens,)
    sentence_labels: Float32Array  # (sentences,) 1, 0, or NaN if unlabelled

    @classmethod
    def from_documents(cls, documents: TokenizedDocuments, model: ModelArtifact) -> Self:
        """Encode the targets of every task, because sampling uses them for any architecture."""
        documents = _merge_split_entities(documents, model.labels)
        return cls(
            words=model.lexicon.extract_features(documents.type_words, documents.type_pos),
            forms=np.array(documents.type_words, object),
            type_ids=documents.type_ids,
            no_space_before=documents.tokens.no_space_before,
            offsets=documents.sentence_offsets,
            tags=EntityHead(model).encode_targets(documents),
            sentence_labels=SentenceHead(model).encode_targets(documents),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def positive_rate(self) -> float:
        """The fraction of labelled sentences that are positive, with add-one smoothing."""
        labels = self.sentence_labels
        return float((np.nansum(labels) + 1) / (np.isfinite(labels).sum() + 2))

    @property
    def is_negative(self) -> NDArray[np.bool_]:
        """Whether each sentence has neither an entity nor a positive label."""
        return ~np.logical_or.reduceat(self.tags, self.offsets[:-1]) & (self.sentence_labels != 1)

    def get_surface_tokens(self, rows: Indices | slice) -> SurfaceTokens:
        """Return the tokens at `rows`, as input for a transformer."""
        return SurfaceTokens(self.forms[self.type_ids[rows]].tolist(), self.no_space_before[rows])

    def build_batch(self, sentence_indices: Indices, device: torch.device) -> Batch:
        """Return the sentences at `sentence_indices`, with their tensors on `device`."""
        rows, offsets = gather_segments(self.offsets, sentence_indices)
        type_ids, word_ids = np.unique(self.type_ids[rows], return_inverse=True)
        targets = {"token": self.tags[rows], "sentence": self.sentence_labels[sentence_indices]}
        return Batch(
            self.words.select_words(type_ids),
            torch.as_tensor(word_ids, device=device),
            self.get_surface_tokens(rows),
            Segments(offsets, device),
            {unit: torch.as_tensor(values, device=device) for unit, values in targets.items()},
        )


def _merge_split_entities(documents: TokenizedDocuments, labels: list[str]) -> TokenizedDocuments:
    """Merge sentences that one entity spans, unless the result exceeds MAX_SENTENCE_TOKENS."""
    is_inside = is_inside_tag(encode_tags(documents.documents, documents.tokens, labels))
    offsets, starts = documents.sentence_offsets.tolist(), [0]
    for start, end in pairwise(offsets[1:]):
        if not is_inside[start] or end - starts[-1] > MAX_SENTENCE_TOKENS:
            starts.append(start)
    return replace(documents, sentence_offsets=np.array([*starts, offsets[-1]]))
