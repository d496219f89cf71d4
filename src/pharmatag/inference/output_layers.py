"""The NumPy counterpart of `Network.apply_output_layers`, over the states of any encoder."""

import numpy as np

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.model import Attention
from pharmatag.heads.outputs import NetworkOutput
from pharmatag.inference.layers import (
    FLOAT32,
    Dense,
    Parameters,
    compute_row_log_softmax,
    convert_dtype,
    gather_last_states,
)
from pharmatag.kernels.matmul import FloatArray
from pharmatag.kernels.ragged import (
    Float32Array,
    Indices,
    compute_segment_log_softmax,
    compute_segment_maxima,
    sum_segments,
)
from pharmatag.text.bio import get_label_tags


class OutputLayers:
    """The tag emissions (MGADE equation 4) and the sentence logit (equations 5-15)."""

    def __init__(self, model: ModelArtifact, parameters: Parameters) -> None:
        self._config, self._task_label_index = model.architecture, model.task_label_index
        names = (
            *("state_layer.0", "word_hidden_layer.0", "emission_layer"),
            *(f"sentence_classifier.{name}" for name in ("learned.0", "learned.2", "output")),
        )
        self._layers = {
            name: Dense(parameters, name)
            for name in names
            if f"{name}.weight" in parameters.weights
        }

    def __call__(self, encoder_states: FloatArray, offsets: Indices) -> NetworkOutput[Float32Array]:
        """Return the emissions and sentence logits for `encoder_states` (tokens, width)."""
        states = self._apply_hidden_layer("state_layer.0", encoder_states)
        emissions = None
        if self._config.entities != "none":
            hidden_states = self._apply_hidden_layer("word_hidden_layer.0", states)
            emissions = self._layers["emission_layer"](hidden_states)
        if self._config.sentences == "none":
            return NetworkOutput(emissions, None, {})

        log_probabilities = None if emissions is None else compute_row_log_softmax(emissions)
        attention = {
            kind: np.exp(
                compute_segment_log_softmax(
                    self._compute_attention_scores(kind, states, log_probabilities), offsets
                )
            )
            for kind in self._config.attentions
        }
        vectors = [sum_segments(states, weights, offsets) for weights in attention.values()]
        if self._config.sentences == "last":
            last_states = gather_last_states(encoder_states, offsets)
            vectors = [self._apply_hidden_layer("state_layer.0", last_states)]
        if self._config.entity_embedding and log_probabilities is not None:
            one_hot_tags = np.zeros_like(log_probabilities)
            one_hot_tags[np.arange(len(one_hot_tags)), log_probabilities.argmax(1)] = 1
            vectors.append(compute_segment_maxima(one_hot_tags, offsets))
            vectors[0] = convert_dtype(vectors[0], FLOAT32)
        logits = self._layers["sentence_classifier.output"](np.hstack(vectors))
        return NetworkOutput(emissions, logits[:, 0], attention)

    def _apply_hidden_layer(self, name: str, inputs: FloatArray) -> FloatArray:
        """Apply the tanh layer `name`, or return `inputs` if the model has no such layer."""
        return np.tanh(self._layers[name](inputs)) if name in self._layers else inputs

    def _compute_attention_scores(
        self, kind: Attention, states: FloatArray, log_probabilities: Float32Array | None
    ) -> Float32Array:
        """Return the logarithm of each token's unnormalized attention weight. -> (tokens,)"""
        if kind == "learned":
            hidden_states = self._apply_hidden_layer("sentence_classifier.learned.0", states)
            return self._layers["sentence_classifier.learned.2"](hidden_states).ravel()
        assert log_probabilities is not None
        if kind == "self":
            return log_probabilities.max(1)  # equation 5
        assert self._task_label_index is not None
        task_tags = get_label_tags(self._task_label_index)
        return np.logaddexp(*log_probabilities[:, task_tags].T)  # equation 6
