"""Universal part-of-speech tags from a spaCy pipeline, for pharmatag's tokens."""

import numpy as np
from numpy.typing import NDArray

from pharmatag.errors import PharmatagError
from pharmatag.text.sentences import iter_sentence_forms
from pharmatag.text.tokens import Tokens

POS_TAGS = (
    *("", "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON"),
    *("PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
_POS_INDICES = {tag: index for index, tag in enumerate(POS_TAGS)}


class PosTagger:
    """A spaCy pipeline, given by its package name or its directory."""

    def __init__(self, name: str) -> None:
        self.name = name
        try:
            import spacy

            self._pipeline = spacy.load(name, exclude=["parser", "ner", "lemmatizer"])
        except ImportError, OSError:
            raise PharmatagError(
                f"pos_tagger={name} cannot be loaded: install pharmatag's `pos` extra, "
                f"then run `python -m spacy download {name}`"
            ) from None

    def tag_tokens(self, tokens: Tokens) -> NDArray[np.uint8]:
        """Return each token's index into POS_TAGS."""
        from spacy.tokens import Doc

        with self._pipeline.memory_zone():  # prevents unbounded growth of spaCy's vocabulary
            sentences = (Doc(self._pipeline.vocab, words) for words in iter_sentence_forms(tokens))
            tagged_sentences = self._pipeline.pipe(sentences, batch_size=64)
            tags = (token.pos_ for sentence in tagged_sentences for token in sentence)
            return np.fromiter((_POS_INDICES.get(tag, 0) for tag in tags), np.uint8)
