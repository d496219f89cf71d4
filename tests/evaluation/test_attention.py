import numpy as np
import pytest
from factories import load_english_split, make_small_recipe, make_untrained_model

from pharmatag.evaluation.attention import AttentionExtractor
from pharmatag.text.tokens import tokenize


def test_embedding_weights_per_document_equal_sum_over_tokens(resources):
    run, documents = "s5-no-features", load_english_split("train")[:3]
    model = make_untrained_model(run, resources.open_tables(make_small_recipe(run).model))
    extractor = AttentionExtractor()
    ratios = extractor.sum_embedding_weights(model, "dev", documents)
    expected = {"characters": [], "characters in entities": []}
    for document in documents:
        weights = np.array(extractor.explain_sentence(model, document.text)["embedding_attention"])[
            :, 0
        ]
        entity_mask = [
            any(entity.start <= start < entity.end for entity in document.entities)
            for start in tokenize([document.text]).starts
        ]
        expected["characters"].append([weights.sum(), len(weights)])
        expected["characters in entities"].append([weights[entity_mask].sum(), sum(entity_mask)])
    assert 0 < ratios["characters in entities"][:, 1].sum() < ratios["characters"][:, 1].sum()
    for name, sums in expected.items():
        actual_sums = np.array(sorted(ratios[name].tolist()))
        assert actual_sums == pytest.approx(np.array(sorted(sums)), 0.01)
