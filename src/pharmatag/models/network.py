"""The trainable networks: an encoder, followed by the output layers of each head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pharmatag.artifacts.model import Member, ModelArtifact
from pharmatag.embeddings.lexicon import WordFeatures
from pharmatag.heads.outputs import NetworkOutput
from pharmatag.layers.crf import CRF
from pharmatag.layers.dense import Dense, get_padded_size
from pharmatag.layers.dropout import Dropout
from pharmatag.layers.lstm import BiLSTM, gather_last_states
from pharmatag.layers.precision import get_dtype
from pharmatag.layers.segments import Segments
from pharmatag.layers.transformer import TransformerEncoder
from pharmatag.models.huggingface import serialize_config
from pharmatag.models.sentence_classifier import SentenceClassifier
from pharmatag.models.word_encoder import WordEncoder
from pharmatag.text.bio import get_tag_names
from pharmatag.text.tokenized_documents import SurfaceTokens


class Batch(NamedTuple):
    """The inputs and targets of one training step."""

    words: WordFeatures  # of the batch's distinct words
    word_ids: Tensor  # (tokens,) indices into `words`
    tokens: SurfaceTokens
    sentences: Segments
    targets: dict[str, Tensor]  # by `Head.unit`


class Network(nn.Module):
    """The output layers. Attribute names are part of the model format, as the tensor names."""

    def build_output_layers(self, model: ModelArtifact, encoder_width: int) -> None:
        """Create the layers that `model.architecture` enables, after the encoder's."""
        config = model.architecture
        self.pools_last_states = config.sentences == "last"
        self.output_dropout = Dropout(config.output_dropout)
        self.state_layer, width = _build_hidden_layer(encoder_width, config.state_width)
        self.crf = None
        if config.entities != "none":
            self.word_hidden_layer, hidden_width = _build_hidden_layer(
                width, config.word_hidden_width
            )
            self.emission_layer = Dense(hidden_width, len(get_tag_names(model.labels)))
            self.crf = CRF(len(model.labels), learn_transitions=config.entities == "crf")
        self.sentence_classifier = None
        if config.sentences != "none":
            self.sentence_classifier = SentenceClassifier(model, width)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def apply_output_layers(
        self, encoder_states: Tensor, sentences: Segments
    ) -> NetworkOutput[Tensor]:
        """Return the emissions and sentence logits for `encoder_states` (tokens, width)."""
        states = encoder_states = self.output_dropout(encoder_states)
        if self.crf or not self.pools_last_states:
            states = self.state_layer(encoder_states)
        emissions = self.emission_layer(self.word_hidden_layer(states)) if self.crf else None
        if self.sentence_classifier is None:
            return NetworkOutput(emissions, None, {})
        if self.pools_last_states:
            states = self.state_layer(gather_last_states(encoder_states, sentences))
        log_probabilities = None if emissions is None else emissions.log_softmax(1)
        logits, attention = self.sentence_classifier(states, log_probabilities, sentences)
        return NetworkOutput(emissions, logits, attention)

    def export_member(self) -> Member:
        """Return a copy of the current weights as NumPy arrays."""
        state_dict = self.state_dict()
        return Member({name: w.numpy(force=True).copy() for name, w in state_dict.items()})


class RecurrentNetwork(Network):
    """A word encoder and a BiLSTM."""

    def __init__(self, model: ModelArtifact) -> None:
        super().__init__()
        config = model.architecture
        self.word_encoder = encoder = WordEncoder(config, model.lexicon)
        self.input_dropout = Dropout(config.input_dropout)
        self.lstm = BiLSTM(
            encoder.width, config.lstm_width, trainable_width=encoder.trainable_width
        )
        self.build_output_layers(model, 2 * config.lstm_width)

    def forward(self, batch: Batch) -> NetworkOutput[Tensor]:
        # Padding the indices is cheaper than padding the representations in the projection.
        token_count = len(batch.word_ids)
        word_ids = functional.pad(batch.word_ids, (0, get_padded_size(token_count) - token_count))
        inputs = self.word_encoder(batch.words).index_select(0, word_ids).to(self.lstm.dtype)
        states = self.lstm(self.lstm.project_inputs(self.input_dropout(inputs)), batch.sentences)
        return self.apply_output_layers(states, batch.sentences)


class TransformerNetwork(Network):
    """A pretrained transformer."""

    def __init__(self, model: ModelArtifact, transformer: TransformerEncoder) -> None:
        super().__init__()
        self.transformer = transformer
        self.build_output_layers(model, transformer.width)

    def forward(self, batch: Batch) -> NetworkOutput[Tensor]:
        use_bfloat16 = get_dtype(self) == torch.bfloat16
        states = self.transformer(batch.tokens, batch.sentences.offsets, use_bfloat16=use_bfloat16)
        return self.apply_output_layers(states, batch.sentences)

    def export_member(self) -> Member:
        return Member(super().export_member().weights, serialize_config(self.transformer))


def _build_hidden_layer(input_width: int, width: int) -> tuple[nn.Module, int]:
    """Return a tanh layer, or the identity if `width` is 0, and its output width."""
    if not width:
        return nn.Identity(), input_width
    return nn.Sequential(Dense(input_width, width), nn.Tanh()), width
