import numpy as np
import pytest
import torch
from factories import make_segments
from torch.testing import assert_close

from pharmatag.inference import word_encoder
from pharmatag.inference.layers import FLOAT32, Parameters
from pharmatag.layers.characters import CharacterCNN
from pharmatag.layers.embedding_attention import EmbeddingAttention
from pharmatag.layers.noisy_channel import NoisyChannel


@pytest.mark.parametrize("feature_width", [0, 4])
def test_embedding_attention_matches_equations_1_to_3(feature_width):
    torch.manual_seed(0)
    layer = EmbeddingAttention([2, 5, 3], feature_width=feature_width, hidden_width=6)
    embeddings = [torch.randn(7, width) for width in (2, 5, 3)]
    features = torch.randn(7, feature_width)
    torch_outputs = layer(embeddings, features).numpy(force=True)

    weights = {name: weight.numpy() for name, weight in layer.state_dict().items()}
    embeddings, features = [embedding.numpy() for embedding in embeddings], features.numpy()
    numpy_layer = word_encoder.EmbeddingAttention(
        Parameters(weights, FLOAT32), 3, feature_width > 0
    )
    numpy_outputs, attention = numpy_layer(embeddings, [features])

    for word_index in range(7):
        projections = [weights[f"Q.{i}.weight"] @ e[word_index] for i, e in enumerate(embeddings)]
        feature_term = weights["U.weight"] @ features[word_index] if feature_width else 0
        hidden_states = np.tanh([weights["W.weight"] @ x + feature_term for x in projections])
        exponentials = np.exp(hidden_states @ weights["V.weight"][0])
        expected_attention = exponentials / exponentials.sum()
        assert attention[word_index] == pytest.approx(expected_attention, abs=1e-5)
        for outputs in (torch_outputs, numpy_outputs):
            assert outputs[word_index] == pytest.approx(expected_attention @ projections, abs=1e-5)


def test_noisy_channel_matches_equation_4_and_is_trainable():
    channel = NoisyChannel(torch.tensor([[9, 0], [2, 7]]))  # smoothed rows: .95 .05 and .25 .75
    emissions = torch.tensor([[0.2, 0.8]]).log()
    assert channel(emissions)[0].tolist() == pytest.approx([0.39, 0.61])
    loss = channel.compute_loss(emissions, torch.tensor([1]))
    assert loss.item() == pytest.approx(-np.log(0.61))
    assert torch.autograd.grad(loss, channel.logits)[0].abs().min() > 0


def test_character_cnn_matches_a_convolution_per_word():
    torch.manual_seed(0)
    layer = CharacterCNN(character_count=5, embedding_width=3, width=4)
    words = [[1, 2, 3, 4], [2], [0, 1]]
    kernel = layer.filters.weight.view(4, 3, 3).transpose(1, 2)
    expected = [
        torch.conv1d(layer.embedding(torch.tensor([5, *word, 5])).T, kernel).amax(1).relu()
        for word in words
    ]
    characters = torch.tensor([character for word in words for character in word])
    assert_close(layer(characters, make_segments(4, 1, 2)), torch.stack(expected))
