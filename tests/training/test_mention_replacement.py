from collections import Counter
from itertools import pairwise

import numpy as np
from factories import make_untrained_model, parse_markup
from hypothesis import given
from hypothesis import strategies as st

from pharmatag.text.bio import decode_tags
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.training.dataset import SentenceDataset
from pharmatag.training.mention_replacement import MentionReplacer

MODEL = make_untrained_model("fast", {})
GAZETTEERS = {"Drug": ["IL-2", "folic acid", " "], "Food": ["kiwi"]}
PHRASES = ["took", "(", "[litio|Drug]", "([B12|Drug])", "[skin rash|ADE]", "[hives|ADE]"]
MARKUPS = st.lists(st.lists(st.sampled_from(PHRASES), min_size=1).map(" ".join), min_size=1)


def build_dataset(markups):
    documents = TokenizedDocuments.from_documents(list(map(parse_markup, markups)))
    return SentenceDataset.from_documents(documents, MODEL)


def extract_mentions(dataset):
    """Return the sentences with a placeholder for each mention, and the (label, text) pairs."""
    tokens = zip(*dataset.get_surface_tokens(slice(None)), strict=True)
    forms = [form if no_space_before else f" {form}" for form, no_space_before in tokens]
    mentions = []
    for start, end, label_index in zip(*decode_tags(dataset.tags), strict=True):
        text = "".join(forms[start:end])
        mentions.append((MODEL.labels[label_index], text.strip()))
        forms[start:end] = [f"{text[0] == ' '}{label_index}"] + [""] * (end - start - 1)
    return ["".join(forms[start:end]) for start, end in pairwise(dataset.offsets)], mentions


@given(MARKUPS, st.sampled_from([0.01, 0.5, 0.99]), st.integers(0, 99))
def test_replacer_changes_only_mentions_and_preserves_their_labels(markups, rate, seed):
    dataset = build_dataset(markups)
    replacer = MentionReplacer(dataset, MODEL, GAZETTEERS, rate)
    sample = replacer.sample_dataset(np.random.default_rng(seed))
    original_templates, original_mentions = extract_mentions(dataset)
    templates, mentions = extract_mentions(sample)
    assert templates == original_templates
    assert set(mentions) <= {*original_mentions, ("Drug", "IL-2"), ("Drug", "folic acid")}
    assert np.diff(sample.words.character_offsets).tolist() == list(map(len, sample.forms))


def test_replacer_samples_sources_and_distinct_mentions_uniformly():
    dataset = build_dataset(["[litio|Drug]"] * 3999 + ["[B12|Drug]"])
    replacer = MentionReplacer(dataset, MODEL, {"Drug": ["IL-2"]}, 0.4)
    _, mentions = extract_mentions(replacer.sample_dataset(np.random.default_rng(0)))
    counts = Counter(text for _, text in mentions)
    fractions = [counts[text] / 4000 for text in ("litio", "B12", "IL-2")]
    np.testing.assert_allclose(fractions, [0.6 + 0.1, 0.1, 0.2], atol=0.02)
