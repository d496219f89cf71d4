"""Inference with a recurrent network, on NumPy and the numba kernels."""

import numpy as np

from pharmatag.artifacts.model import Member, ModelArtifact
from pharmatag.heads.outputs import NetworkOutput
from pharmatag.inference.layers import BiLSTM, Parameters
from pharmatag.inference.output_layers import OutputLayers
from pharmatag.inference.word_cache import WordCache
from pharmatag.inference.word_encoder import WordEncoder
from pharmatag.kernels.matmul import FloatArray
from pharmatag.kernels.ragged import Float32Array, Indices
from pharmatag.text.tokenized_documents import TokenizedDocuments


class RecurrentBackend:
    """The counterpart of `RecurrentNetwork`, for batches of up to `max_tokens` tokens."""

    def __init__(
        self, model: ModelArtifact, member: Member, dtype: np.dtype, *, max_tokens: int
    ) -> None:
        parameters = Parameters(member.weights, dtype)
        self._lexicon = model.lexicon
        self.word_encoder = WordEncoder(model, parameters.select_module("word_encoder"))
        self._lstm = BiLSTM(parameters.select_module("lstm"))
        self._output_layers = OutputLayers(model, parameters)
        self._cache = WordCache(
            self._project_words, width=8 * self._lstm.width, dtype=dtype, min_rows=max_tokens
        )

    def compute_output(
        self, documents: TokenizedDocuments, token_slice: slice, offsets: Indices
    ) -> NetworkOutput[Float32Array]:
        """Run the network on `token_slice`, which `offsets` divides into sentences."""
        type_ids = documents.type_ids[token_slice]
        batch_types = np.flatnonzero(np.bincount(type_ids))
        words = list(map(documents.type_words.__getitem__, batch_types.tolist()))
        type_rows = np.empty(len(documents.type_words), np.int64)
        type_rows[batch_types] = self._cache.get_rows(words, documents.type_pos[batch_types])
        states = self._lstm(self._cache.table, type_rows[type_ids], offsets)
        return self._output_layers(states, offsets)

    def _project_words(self, words: list[str], pos: Indices) -> FloatArray:
        representations, _ = self.word_encoder(self._lexicon.extract_features(words, pos))
        return self._lstm.project_inputs(representations)
