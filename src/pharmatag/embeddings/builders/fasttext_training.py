"""Train fastText vectors on unlabelled text."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import chain, compress, filterfalse
from pathlib import Path

import numpy as np

from pharmatag.embeddings.builders.table_writer import (
    VectorStream,
    build_index,
    iter_blocks,
    write_table,
)
from pharmatag.embeddings.casing import build_case_table, restore_case
from pharmatag.embeddings.privacy import is_long_number, select_storable_words
from pharmatag.embeddings.subword_hashing import build_ngram_bags
from pharmatag.embeddings.table import LookupConfig, VectorTable
from pharmatag.errors import PharmatagError
from pharmatag.text.sentences import split_sentences
from pharmatag.text.tokens import tokenize

logger = logging.getLogger(__name__)

_NGRAM_LENGTH_RANGE = (3, 6)


def train_table(
    texts: Iterable[str],
    target: Path,
    *,
    width: int,
    epochs: int,
    buckets: int,
    min_count: int,
    seed: int,
    max_tokens: int | None = None,
    min_documents: int = 1,
) -> None:
    """Train cased skip-gram vectors on the first `max_tokens` tokens of `texts`.

    The table is written to the path `target`, and is byte-identical for the same `seed`. It has
    no row for a long number or a word in fewer than `min_documents` texts, and no row for an
    n-gram that could identify such a word.
    """
    try:
        from gensim.models import FastText
    except ModuleNotFoundError:
        raise PharmatagError(
            "training word vectors needs gensim: run `python -m pharmatag.install_gensim` once"
        ) from None

    sentences, document_counts = _tokenize_sentences(texts, max_tokens)
    model = FastText(
        sg=1,
        vector_size=width,
        alpha=0.05,  # alpha and sample are fastText's defaults, which differ from gensim's
        sample=1e-4,
        min_count=min_count,
        min_n=_NGRAM_LENGTH_RANGE[0],
        max_n=_NGRAM_LENGTH_RANGE[1],
        bucket=buckets,
        seed=seed,
        workers=1,  # training with several threads is nondeterministic
    )
    model.build_vocab(sentences)
    if not (words := model.wv.index_to_key):
        raise PharmatagError(
            f"word vectors cannot be trained: no word occurs {min_count} times (min_count) or more"
        )
    storable_words = select_storable_words(document_counts, min_documents)
    is_stored = np.array([word in storable_words for word in words], bool)
    if not is_stored.any():
        logger.warning("the word vectors are zero: no word occurs in %d documents", min_documents)
        index, rows = build_index([], np.arange(0)), np.zeros((1, width), np.float16)
        VectorTable(target, LookupConfig(), index, rows, np.zeros(0, np.uint8)).write_file()
        return
    model.train(sentences, total_examples=len(sentences), epochs=epochs)

    # A bucket is kept if a stored word or `min_documents` different words use it. This also zeroes
    # the untrained buckets, whose random initial values would add noise to unseen words.
    word_counts = np.zeros(buckets, np.int64)
    for word in words:
        bag, _ = build_ngram_bags([word], np.full(1, -1), 0, buckets, _NGRAM_LENGTH_RANGE)
        word_counts[bag[1:]] += min_documents if word in storable_words else 1
    model.wv.vectors_ngrams[word_counts < min_documents] = 0

    word_blocks = iter_blocks(model.wv.vectors_vocab[is_stored], list(compress(words, is_stored)))
    blocks = chain(word_blocks, iter_blocks(model.wv.vectors_ngrams))
    config = LookupConfig("ngrams", buckets, *_NGRAM_LENGTH_RANGE)
    write_table(VectorStream(blocks, config), target, source_name=str(target))


def _tokenize_sentences(
    texts: Iterable[str], max_tokens: int | None
) -> tuple[list[list[str]], Counter[str]]:
    """Return the sentences of the first `max_tokens` tokens, and each word's document count."""
    sentences: list[list[str]] = []
    document_counts: Counter[str] = Counter()
    token_count, empty_case_table = 0, build_case_table({})
    for text in texts:
        tokens = tokenize([text])
        offsets = split_sentences(tokens)
        tokens = restore_case(empty_case_table, tokens, offsets)
        tokens.words[:] = map(sys.intern, tokens.words)  # reduces a token to one pointer
        document_counts.update(set(tokens.get_forms()))
        for forms in map(tokens.get_forms, offsets[:-1], offsets[1:]):
            sentence = list(filterfalse(is_long_number, forms))
            if max_tokens is not None and token_count + len(sentence) >= max_tokens:
                return [*sentences, sentence[: max_tokens - token_count]], document_counts
            sentences.append(sentence)
            token_count += len(sentence)
    return sentences, document_counts
