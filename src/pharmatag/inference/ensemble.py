"""Batched execution of the members of an ensemble."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.heads.outputs import BatchOutput, NetworkOutput, logit
from pharmatag.inference.recurrent_backend import RecurrentBackend
from pharmatag.inference.transformer_backend import TransformerBackend
from pharmatag.kernels.crf_decoding import decode_by_marginals
from pharmatag.kernels.ragged import Float32Array, Indices, gather_segments
from pharmatag.text.bio import build_transition_mask
from pharmatag.text.sentences import MAX_SENTENCE_TOKENS
from pharmatag.text.tokenized_documents import SurfaceTokens, TokenizedDocuments

MAX_BATCH_TOKENS = 16_000  # bounds the memory use for a document of any length
CASCADE_THRESHOLD = 0.02  # the recurrent probability from which the transformer is run


class EnsembleRunner:
    """Runs the members of `model` with matrix products in `dtype`."""

    def __init__(self, model: ModelArtifact, dtype: np.dtype, device: str = "cpu") -> None:
        self._model = model
        max_tokens = MAX_BATCH_TOKENS + MAX_SENTENCE_TOKENS
        self.recurrent_backends = [
            RecurrentBackend(model, member, dtype, max_tokens=max_tokens)
            for member in model.members
            if not member.transformer_config
        ]
        self._transformer = None
        if model.members[-1].transformer_config:
            self._transformer = TransformerBackend(model, model.members[-1], dtype, device)

    def iter_batch_outputs(self, documents: TokenizedDocuments) -> Iterator[BatchOutput]:
        """Yield the members' outputs for consecutive batches of sentences."""
        sentence_offsets = documents.sentence_offsets
        no_space_before = documents.tokens.no_space_before if self._transformer else None
        for start, end in _split_batches(sentence_offsets):
            token_slice = slice(sentence_offsets[start], sentence_offsets[end])
            offsets = sentence_offsets[start : end + 1] - token_slice.start
            outputs = [
                backend.compute_output(documents, token_slice, offsets)
                for backend in self.recurrent_backends
            ]
            batch = BatchOutput(token_slice, slice(start, end), offsets, outputs)
            if no_space_before is not None:
                forms = documents.tokens.get_forms(token_slice.start, token_slice.stop)
                tokens = SurfaceTokens(forms, no_space_before[token_slice])
                outputs.append(self._run_transformer(tokens, batch))
            yield batch

    def _run_transformer(
        self, tokens: SurfaceTokens, batch: BatchOutput
    ) -> NetworkOutput[Float32Array]:
        """Run the transformer on candidate sentences. The others reuse `batch.outputs[0]`."""
        emissions, logits = (a if a is None else a.copy() for a in batch.outputs[0][:2])
        sentence_indices = self._select_candidate_sentences(batch)
        if self._transformer and len(sentence_indices):
            rows, offsets = gather_segments(batch.offsets, sentence_indices)
            forms = [tokens.forms[row] for row in rows]
            candidate_tokens = SurfaceTokens(forms, tokens.no_space_before[rows])
            output = self._transformer.compute_output(candidate_tokens, offsets)
            if emissions is not None:
                emissions[rows] = output.emissions
            if logits is not None:
                logits[sentence_indices] = output.sentence_logits
        return NetworkOutput(emissions, logits, {})

    def _select_candidate_sentences(self, batch: BatchOutput) -> Indices:
        """Return the sentences in which any recurrent prediction reaches CASCADE_THRESHOLD."""
        is_candidate = np.zeros(len(batch.offsets) - 1, bool)
        mask = build_transition_mask(len(self._model.labels))
        for member, emissions in zip(self._model.members, batch.emissions, strict=False):
            transitions = member.weights["crf.transitions"] + mask
            tags, _ = decode_by_marginals(emissions, batch.offsets, transitions, CASCADE_THRESHOLD)
            is_candidate |= np.logical_or.reduceat(tags, batch.offsets[:-1])
        for logits in batch.sentence_logits:
            is_candidate |= logits >= logit(np.array(CASCADE_THRESHOLD))
        return np.flatnonzero(is_candidate)


def _split_batches(offsets: Indices) -> Iterator[tuple[int, int]]:
    """Return ranges of sentence indices with approximately equal token counts."""
    batch_count = -(-int(offsets[-1]) // MAX_BATCH_TOKENS)
    starts = offsets.searchsorted([offsets[-1] * i // batch_count for i in range(batch_count)])
    return pairwise(dict.fromkeys([*starts.tolist(), len(offsets) - 1]))
