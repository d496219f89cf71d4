"""The NumPy counterpart of `pharmatag.models.word_encoder`."""

import numpy as np

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.embeddings.features import CLASS_COUNT
from pharmatag.embeddings.lexicon import WordFeatures
from pharmatag.heads.outputs import compute_weighted_sum
from pharmatag.inference.layers import (
    FLOAT32,
    BiLSTM,
    Dense,
    Parameters,
    compute_row_log_softmax,
    convert_dtype,
    gather_last_states,
)
from pharmatag.kernels.ragged import Float32Array, Indices, compute_segment_maxima


class CharacterLSTM:
    """The final states of a BiLSTM over each word (NLNDE section 2.1, MGADE section 3.2)."""

    def __init__(self, parameters: Parameters) -> None:
        self._lstm = BiLSTM(parameters.select_module("lstm"))
        self._projections = self._lstm.project_inputs(parameters.get_array("embedding.weight"))

    def __call__(self, characters: Indices, offsets: Indices) -> Float32Array:
        """(characters,) -> (words, width)"""
        states = self._lstm(self._projections, characters, offsets)
        return convert_dtype(gather_last_states(states, offsets), FLOAT32)


class CharacterCNN:
    """A convolution with kernel size 3 and max pooling (Ma and Hovy 2016)."""

    def __init__(self, parameters: Parameters) -> None:
        self._embedding = convert_dtype(parameters.get_array("embedding.weight"), parameters.dtype)
        self._filters = Dense(parameters, "filters")

    def __call__(self, characters: Indices, offsets: Indices) -> Float32Array:
        """(characters,) -> (words, width)"""
        windows = np.stack([np.roll(characters, 1), characters, np.roll(characters, -1)], 1)
        windows[offsets[:-1], 0] = windows[offsets[1:] - 1, 2] = len(self._embedding) - 1
        inputs = self._embedding.take(windows, 0).reshape(len(windows), -1)
        return np.maximum(compute_segment_maxima(self._filters(inputs), offsets), 0)


class EmbeddingAttention:
    """x_i = Q_i e_i (1); a_i = softmax_i V tanh(W x_i + U f) (2); e = sum_i a_i x_i (3)."""

    def __init__(self, parameters: Parameters, embedding_count: int, has_features: bool) -> None:
        self._Q = [Dense(parameters, f"Q.{index}") for index in range(embedding_count)]
        self._W, self._V = Dense(parameters, "W"), Dense(parameters, "V")
        self._U = Dense(parameters, "U") if has_features else None

    def __call__(
        self, embeddings: list[Float32Array], features: list[Float32Array]
    ) -> tuple[Float32Array, Float32Array]:
        """(words, width_i) each -> e (words, width), a (words, embeddings)"""
        projections = [Q(embedding) for Q, embedding in zip(self._Q, embeddings, strict=True)]
        feature_term = self._U(np.hstack(features)) if self._U else 0
        scores = np.hstack([self._V(np.tanh(self._W(x) + feature_term)) for x in projections])
        weights = np.exp(compute_row_log_softmax(scores))
        return compute_weighted_sum(weights.T[:, :, None], projections), weights


class WordEncoder:
    """The context-independent representation of words (NLNDE sections 2.1-2.2, MGADE 3.2)."""

    def __init__(self, model: ModelArtifact, parameters: Parameters) -> None:
        config, lexicon = model.architecture, model.lexicon
        character_encoder = CharacterLSTM if config.characters == "lstm" else CharacterCNN
        self._characters = character_encoder(parameters.select_module("characters"))
        self._pos = parameters.get_array("pos.weight") if config.word_features else None
        self._bit_indices = np.arange(lexicon.gazetteer_width)
        self._attention = None
        if config.combine == "attention":
            has_features = config.word_features or lexicon.gazetteer_width > 0
            self._attention = EmbeddingAttention(
                parameters.select_module("attention"), 1 + len(lexicon.tables), has_features
            )

    def __call__(self, words: WordFeatures) -> tuple[Float32Array, Float32Array | None]:
        """Return the representations (words, width) and any attention (words, embeddings)."""
        embeddings = [self._characters(words.characters, words.character_offsets), *words.vectors]
        features = []
        if self._pos is not None:
            one_hot_classes = np.eye(CLASS_COUNT, dtype=np.float32)[words.classes.T]
            features += [self._pos[words.pos], *one_hot_classes]
        features.append((words.gazetteer_bits[:, None] >> self._bit_indices & 1).astype(np.float32))
        if self._attention is None:
            return np.hstack([*features, *embeddings]), None
        return self._attention(embeddings, features)
