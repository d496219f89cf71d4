"""Shared data and assertions for the word vector tests."""

import io
from functools import cache

import numpy as np
import sentencepiece

SENTENCES = [
    "se pautó heparina sódica cada 12 horas",
    "la niña tomó 500 mg de paracetamol",
    "el nivel de hemoglobina bajó tras la dosis",
    "dolor боль y fiebre con β bloqueantes 00 0",
]


@cache
def train_piece_model():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES),
        model_writer=model,
        model_type="bpe",
        vocab_size=70,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def assert_proportional(actual, expected):
    """Assert that `actual` is a positive multiple of `expected`, within float16 precision."""
    expected = np.asarray(expected)
    scale = np.linalg.norm(actual) / np.linalg.norm(expected)
    assert scale > 0
    np.testing.assert_allclose(actual, expected * scale, atol=4e-3)
