from factories import load_english_split

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.builtin import load_builtin_recipes
from pharmatag.document import collect_labels
from pharmatag.embeddings.lexicon import Lexicon
from pharmatag.models.network import RecurrentNetwork
from pharmatag.text.tokens import tokenize


def build_network(run):
    lexicon = Lexicon.from_tokens(tokenize(["x"]), tables={}, gazetteers={}, lowercase=False)
    architecture = load_builtin_recipes().get_recipe(run).model
    labels = collect_labels(load_english_split("train"))
    return RecurrentNetwork(ModelArtifact(run, architecture, labels, lexicon))


def test_mgade_network_has_the_published_layer_sizes():
    network = build_network("mgade")
    layers = (
        network.state_layer[0],
        network.word_hidden_layer[0],
        network.emission_layer,
        network.sentence_classifier.output,
    )
    assert [layer.weight.shape for layer in layers] == [(200, 600), (100, 200), (19, 100), (1, 419)]


def test_nlnde_network_has_the_published_layer_sizes():
    network = build_network("s3")
    assert network.lstm.width == 256
    assert network.word_encoder.width == 50 + 50  # the character encoder and the word features
