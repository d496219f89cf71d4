import numpy as np
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.embeddings.subword_hashing import average_bags, build_ngram_bags, hash_words


@given(st.lists(st.text(max_size=12), max_size=5), st.integers(1, 4), st.integers(0, 3))
def test_build_ngram_bags_matches_gensim(words, min_length, extra_length):
    word_rows = np.arange(len(words))
    bag_rows, bag_offsets = build_ngram_bags(
        words, word_rows, 7, 2_000_000, (min_length, min_length + extra_length)
    )
    for i, word in enumerate(words):
        buckets = ft_ngram_hashes(word, min_length, min_length + extra_length, 2_000_000)
        assert bag_rows[bag_offsets[i] : bag_offsets[i + 1]].tolist() == [
            i,
            *(7 + bucket for bucket in buckets),
        ]


def test_hash_words_matches_published_fnv_1a_values():
    """Saved tables store these keys, so they must never change."""
    expected = [0xCBF29CE484222325, 0xAF63DC4C8601EC8C, 0x85944171F73967E8]
    assert hash_words(["", "a", "foobar"]).tolist() == expected


def test_average_bags_decodes_every_finite_float16_exactly():
    float16_values = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    float16_values = float16_values[np.isfinite(float16_values)].reshape(1, -1)
    float32_values = average_bags(
        float16_values.view(np.uint16), np.array([0]), np.array([0, 1]), 1.0
    )
    np.testing.assert_array_equal(float32_values, float16_values.astype(np.float32))


def test_average_bags_ignores_missing_rows():
    rows = np.array([[1, 2], [3, 6]], np.float16).view(np.uint16)
    means = average_bags(rows, np.array([0, -1, 1, -1]), np.array([0, 3, 3, 4]), 10.0)
    assert means.tolist() == [[20, 40], [0, 0], [0, 0]]
