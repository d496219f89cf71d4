"""Documents with the tokens and sentences that a network takes as input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pharmatag.document import Document
from pharmatag.kernels.ragged import Indices
from pharmatag.text.pos import POS_TAGS, PosTagger
from pharmatag.text.sentences import MAX_SENTENCE_TOKENS, split_sentences
from pharmatag.text.tokens import Tokens, tokenize


class SurfaceTokens(NamedTuple):
    """Tokens with the spacing that a subword tokenizer needs to reconstruct their text."""

    forms: Sequence[str]  # (tokens,)
    no_space_before: NDArray[np.bool_]  # (tokens,)


@dataclass(frozen=True)
class TokenizedDocuments:
    """A *type* is a distinct word or, with POS features, a distinct pair of word and POS tag."""

    documents: Sequence[Document]
    tokens: Tokens
    sentence_offsets: Indices  # (sentences + 1,) token indices
    type_ids: Indices  # (tokens,)
    type_words: list[str]
    type_pos: Indices  # (types,)

    @classmethod
    def from_documents(
        cls,
        documents: Sequence[Document],
        pos: PosTagger | NDArray[np.uint8] | None = None,
        restore_case: Callable[[Tokens, Indices], Tokens] | None = None,
        *,
        keep_sentences: bool = False,
    ) -> Self:
        """Tokenize `documents`. `pos` is a tagger, or the tags that it returned earlier.

        `restore_case` receives the tokens and the sentence offsets, before POS tagging.
        With `keep_sentences`, the boundaries in `Document.sentences` override the splitter's.
        """
        tokens = tokenize([document.text for document in documents])
        offsets = split_sentences(tokens)
        if keep_sentences:
            offsets = _apply_annotated_sentences(offsets, documents, tokens)
        if restore_case:
            tokens = restore_case(tokens, offsets)
        if pos is None:
            type_pos = np.zeros(len(tokens.words), np.int64)
            return cls(documents, tokens, offsets, tokens.word_ids, tokens.words, type_pos)
        tags = pos.tag_tokens(tokens) if isinstance(pos, PosTagger) else pos
        pairs, type_ids = np.unique(tokens.word_ids * len(POS_TAGS) + tags, return_inverse=True)
        word_ids, type_pos = np.divmod(pairs, len(POS_TAGS))
        words = [tokens.words[word_id] for word_id in word_ids.tolist()]
        return cls(documents, tokens, offsets, type_ids, words, type_pos)

    def to_character_spans(self, starts: Indices, ends: Indices) -> list[list[int]]:
        """Return the document indices, start offsets and end offsets of token ranges."""
        document_indices = self.tokens.text_offsets.searchsorted(starts, "right") - 1
        columns = document_indices, self.tokens.starts[starts], self.tokens.ends[ends - 1]
        return [column.tolist() for column in columns]


def _apply_annotated_sentences(
    offsets: Indices, documents: Sequence[Document], tokens: Tokens
) -> Indices:
    """Keep `offsets` only outside annotated sentences, and inside those over the length limit."""
    is_start = np.zeros(len(tokens) + 1, bool)
    is_start[offsets] = True
    for index, document in enumerate(documents):
        document_start, document_end = tokens.text_offsets[index : index + 2]
        token_starts = tokens.starts[document_start:document_end]
        for sentence in document.sentences:
            start, end = document_start + token_starts.searchsorted([sentence.start, sentence.end])
            if end - start <= MAX_SENTENCE_TOKENS:
                is_start[start + 1 : end] = False
            is_start[start] = is_start[end] = True
    return np.flatnonzero(is_start)
