"""The context-independent input features of words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pharmatag.embeddings import casing, features
from pharmatag.embeddings.privacy import is_long_number, select_storable_words
from pharmatag.embeddings.subword_hashing import hash_words
from pharmatag.embeddings.table import VectorTable
from pharmatag.embeddings.word_table import WordTable
from pharmatag.kernels.ragged import Float32Array, Indices, gather_segments
from pharmatag.text.characters import to_code_points
from pharmatag.text.sentences import split_sentences
from pharmatag.text.tokens import MAX_WORD_CHARACTERS, Tokens, tokenize

BITS_PER_GAZETTEER = 3  # single-token name, first token of a longer name, later token of a name
MAX_GAZETTEERS = 21  # limited by the 63 value bits of an int64


class WordFeatures(NamedTuple):
    """The network input for a list of words."""

    characters: Indices  # (characters,) of all words, concatenated
    character_offsets: Indices  # (words + 1,)
    pos: Indices  # (words,)
    classes: Indices  # (words, 3): length, frequency, shape
    gazetteer_bits: Indices  # (words,)
    vectors: list[Float32Array]  # (words, width) per vector table

    def select_words(self, indices: Indices) -> WordFeatures:
        """Return the features of the words at `indices`."""
        positions, offsets = gather_segments(self.character_offsets, indices)
        columns = (self.pos[indices], self.classes[indices], self.gazetteer_bits[indices])
        vectors = [table[indices] for table in self.vectors]
        return WordFeatures(self.characters[positions], offsets, *columns, vectors)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The fixed lookup tables from which `WordFeatures` are extracted."""

    alphabet: str  # sorted; character i has the id i + 1, and an unknown character the id 0
    gazetteer_labels: list[str]
    lowercase: bool  # whether words are lower-cased for the lookup in `tables`
    restores_case: bool
    case_masks: WordTable  # see `build_case_table`
    frequency_classes: WordTable
    gazetteer_bits: WordTable  # keyed by the lower-cased word
    tables: dict[str, VectorTable]

    @classmethod
    def from_tokens(
        cls,
        tokens: Tokens,
        *,
        tables: dict[str, VectorTable],
        gazetteers: Mapping[str, Sequence[str]],
        lowercase: bool,
        min_documents: int = 1,
    ) -> Self:
        """Build the lexicon of the training `tokens`, from the words of `min_documents` texts.

        A character that occurs once is excluded, so that the unknown character is trained too.
        """
        offsets = split_sentences(tokens)
        is_mixed_case = ~casing.find_uppercase_sentences(tokens, offsets)
        mixed_case_counts = _count_words(tokens, is_mixed_case)
        words = _find_storable_words(tokens, min_documents) & mixed_case_counts.keys()
        case_masks = casing.build_case_table({word: mixed_case_counts[word] for word in words})

        tokens = casing.restore_case(case_masks, tokens, offsets)
        counts, words = _count_words(tokens), _find_storable_words(tokens, min_documents)
        frequency_classes = features.compute_frequency_classes(counts).items()
        character_counts = Counter("".join(counts))
        alphabet = (c for c, count in character_counts.items() if count > 1 or counts.get(c, 0) > 1)
        return cls(
            alphabet="".join(sorted(alphabet)),
            gazetteer_labels=list(gazetteers),
            lowercase=lowercase,
            restores_case=True,
            case_masks=case_masks,
            frequency_classes=WordTable.from_mapping(
                {word: class_id for word, class_id in frequency_classes if word in words}
            ),
            gazetteer_bits=WordTable.from_mapping(_compute_gazetteer_bits(gazetteers)),
            tables=tables,
        )

    def restore_case(self, tokens: Tokens, sentence_offsets: Indices) -> Tokens:
        """Return `tokens` with upper-case words in the case that they had in training."""
        if not self.restores_case:
            return tokens
        return casing.restore_case(self.case_masks, tokens, sentence_offsets)

    @property
    def gazetteer_width(self) -> int:
        return BITS_PER_GAZETTEER * len(self.gazetteer_labels)

    def extract_features(self, words: Sequence[str], pos: Indices) -> WordFeatures:
        """Return the features of `words`, whose POS tag indices are `pos`."""
        words = [word[:MAX_WORD_CHARACTERS] for word in words]
        lowercase_words = [word.lower() for word in words]
        classes = [
            list(map(features.get_length_class, words)),
            self.frequency_classes.get_values(hash_words(words), features.RAREST),
            list(map(features.get_shape_class, words)),
        ]
        lookup_words = lowercase_words if self.lowercase else words
        return WordFeatures(
            characters=self._character_ids.take(to_code_points("".join(words)), mode="clip"),
            character_offsets=np.cumsum([0, *map(len, words)]),
            pos=pos,
            classes=np.array(classes, np.int64).T,
            gazetteer_bits=self.gazetteer_bits.get_values(hash_words(lowercase_words), 0),
            vectors=[table.lookup(lookup_words) for table in self.tables.values()],
        )

    @cached_property
    def _character_ids(self) -> Indices:
        """The id of each code point. A larger code point is clipped to the last element, 0."""
        code_points = to_code_points(self.alphabet)
        ids = np.zeros(code_points.max(initial=0) + 2, np.int64)
        ids[code_points] = np.arange(1, len(code_points) + 1)
        return ids


def _count_words(tokens: Tokens, rows: NDArray[np.bool_] | slice = slice(None)) -> dict[str, int]:
    counts = np.bincount(tokens.word_ids[rows]).tolist()
    return {word: count for word, count in zip(tokens.words, counts, strict=False) if count}


def _find_storable_words(tokens: Tokens, min_documents: int) -> set[str]:
    document_counts = Counter(
        word
        for start, end in pairwise(tokens.text_offsets.tolist())
        for word in set(tokens.get_forms(start, end))
    )
    return select_storable_words(document_counts, min_documents)


def _compute_gazetteer_bits(gazetteers: Mapping[str, Sequence[str]]) -> dict[str, int]:
    word_bits: dict[str, int] = {}
    for index, names in enumerate(gazetteers.values()):
        tokens = tokenize([name.lower() for name in names])
        lengths = np.diff(tokens.text_offsets)
        bit_indices = np.full(len(tokens), 2)
        bit_indices[tokens.text_offsets[:-1][lengths > 0]] = lengths[lengths > 0] > 1
        bits = np.zeros(len(tokens.words), np.int64)
        np.bitwise_or.at(bits, tokens.word_ids, 1 << (BITS_PER_GAZETTEER * index + bit_indices))
        for word, value in zip(tokens.words, bits.tolist(), strict=True):
            if not is_long_number(word):
                word_bits[word] = word_bits.get(word, 0) | value
    return word_bits
