import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.testing import assert_close

from pharmatag.layers.transformer import TransformerEncoder, group_by_length
from pharmatag.models.huggingface import load_transformer
from pharmatag.sources.huggingface import create_random_encoder
from pharmatag.text.tokenized_documents import SurfaceTokens
from pharmatag.text.tokens import tokenize


@pytest.fixture(scope="module")
def transformer(tiny_encoder):
    return load_transformer(tiny_encoder, None)


def tokenize_sentences(*sentences):
    tokens = tokenize(sentences)
    return SurfaceTokens(tokens.get_forms(), tokens.no_space_before), tokens.text_offsets


@torch.no_grad()
def compute_reference_states(transformer, text):
    """Encode each window separately. The tokenizer gives one subword per ASCII character."""
    size, ids = transformer.window_size, transformer.tokenizer.encode(text).ids[1:-1]
    last_start = max(len(ids) - size, 0)
    starts = [*range(0, last_start, size // 2), last_start]
    window_states = {
        start: transformer.encoder(torch.tensor([[1, *ids[start : start + size], 2]]))[0][0, 1:]
        for start in starts
    }

    def get_state(index):
        start = min(starts, key=lambda start: abs(start + size / 2 - index - 0.75))
        return window_states[start][index - start]

    tokens = tokenize([text])
    spans = zip(tokens.starts, tokens.ends, strict=True)
    return torch.stack([(get_state(start) + get_state(end - 1)) / 2 for start, end in spans])


def test_transformer_uses_the_window_with_the_nearest_center(transformer):
    texts = ["CD34 (IL-2) positive.", " ".join(f"word{index} x" for index in range(70)), "a"]
    assert len(texts[1]) > 4 * transformer.window_size
    expected = torch.cat([compute_reference_states(transformer, text) for text in texts])
    actual = transformer(*tokenize_sentences(*texts), use_bfloat16=False)
    assert_close(actual, expected, atol=1e-5, rtol=1e-4)


@given(st.lists(st.text(st.characters(), min_size=1, max_size=30), min_size=1, max_size=3))
def test_transformer_returns_one_state_per_token_for_any_text(transformer, texts):
    tokens, offsets = tokenize_sentences(*(f"{text} \ud800." for text in texts))
    states = transformer(tokens, offsets, use_bfloat16=False)
    assert states.shape == (offsets[-1], 32)
    assert states.isfinite().all()


def test_iter_encodings_aligns_last_subwords_and_treats_special_tokens_as_text():
    vocabulary = [("<s>", 0.0), *((subword, -1.0) for subword in "▁añ<s>")]
    tokenizer = Tokenizer(models.Unigram(vocabulary, 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(["ñ<"])
    transformer = TransformerEncoder(create_random_encoder()[0], tokenizer)
    ((ids, alignment),) = transformer.iter_encodings(*tokenize_sentences("a ñ<"))
    assert [tokenizer.id_to_token(ids[index]) for index in alignment[:, 1]] == ["a", "ñ", "<"]


@given(st.lists(st.integers(1, 300), min_size=1), st.integers(1, 500))
def test_group_by_length_partitions_indices_into_bounded_groups(lengths, target_total):
    lengths = np.array(lengths)
    groups = group_by_length(lengths, target_total)
    assert sorted(np.concatenate(groups)) == list(range(len(lengths)))
    assert all(lengths[group[1:]].sum() < target_total for group in groups)


def test_get_parameter_depths_counts_the_layers_above(transformer):
    encoder, depths = transformer.encoder, transformer.get_parameter_depths()
    modules = [encoder.embeddings, *encoder.encoder.layer]
    assert [{depths[p] for p in module.parameters()} for module in modules] == [{2}, {1}, {0}]
