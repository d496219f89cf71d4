"""Extraction of a model's attention weights."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.document import Document, Sentence, collect_labels
from pharmatag.evaluation.confidence_intervals import RatioCounts
from pharmatag.evaluation.document_counts import IN_ENTITIES_SUFFIX
from pharmatag.evaluation.split_scorer import sum_by_article
from pharmatag.heads.outputs import sigmoid
from pharmatag.inference.predictor import Predictor
from pharmatag.kernels.ragged import Float32Array
from pharmatag.text.bio import encode_tags, get_tag_names
from pharmatag.text.pos import PosTagger
from pharmatag.text.tokenized_documents import TokenizedDocuments


class AttentionExtractor:
    """Extracts attention from multiple models, and tokenizes and POS-tags each split only once."""

    def __init__(self) -> None:
        self._load_pos_tagger = cache(PosTagger)
        self._splits: dict[tuple[str | None, str], TokenizedDocuments] = {}

    def explain_sentence(self, model: ModelArtifact, text: str) -> dict[str, Any]:
        """Return the words of `text`, and the tags, attention and score that `model` outputs."""
        document = Document("", text, sentences=[Sentence(0, len(text))])
        inputs, predictor = self._tokenize_documents(model, [document]), Predictor(model)
        (batch,) = predictor.runner.iter_batch_outputs(inputs)
        raw_predictions, attention = (
            predictor.decode_batches(inputs, [batch]),
            batch.outputs[0].attention,
        )

        result: dict[str, Any] = {"words": inputs.tokens.get_forms()}
        if model.architecture.entities != "none":
            result["tags"] = [get_tag_names(model.labels)[tag] for tag in raw_predictions.tags]
        if model.architecture.combine == "attention":
            result["embedding_names"] = _get_embedding_names(model)
            result["embedding_attention"] = _compute_embedding_attention(model, inputs).tolist()
        for kind in attention.keys() - {"learned"}:
            result[f"{kind}_attention"] = attention[kind].tolist()
        if model.architecture.sentences != "none":
            result["sentence_score"] = sigmoid(raw_predictions.sentence_logits).item()
        return result

    def sum_embedding_weights(
        self, model: ModelArtifact, split: str, documents: Sequence[Document]
    ) -> dict[str, RatioCounts]:
        """Return each embedding's total attention and token count per article.

        The keys that end in IN_ENTITIES_SUFFIX count only the tokens of gold entities.
        """
        key = model.architecture.pos_tagger, split
        if key not in self._splits:
            self._splits[key] = self._tokenize_documents(model, documents)
        inputs = self._splits[key]
        weights = np.c_[_compute_embedding_attention(model, inputs), np.ones(len(inputs.tokens))]
        is_entity = encode_tags(documents, inputs.tokens, collect_labels(documents)) > 0
        ratios = {}
        for suffix, rows in {"": weights, IN_ENTITIES_SUFFIX: weights * is_entity[:, None]}.items():
            document_rows = np.split(rows, inputs.tokens.text_offsets[1:-1])
            sums = sum_by_article(documents, np.array([block.sum(0) for block in document_rows]))
            for index, name in enumerate(_get_embedding_names(model)):
                ratios[name + suffix] = sums[:, [index, -1]]
        return ratios

    def _tokenize_documents(
        self, model: ModelArtifact, documents: Sequence[Document]
    ) -> TokenizedDocuments:
        name = model.architecture.pos_tagger
        pos_tagger = self._load_pos_tagger(name) if name else None
        return TokenizedDocuments.from_documents(
            documents, pos_tagger, model.lexicon.restore_case, keep_sentences=True
        )


def _get_embedding_names(model: ModelArtifact) -> list[str]:
    return ["characters", *model.lexicon.tables]


def _compute_embedding_attention(model: ModelArtifact, inputs: TokenizedDocuments) -> Float32Array:
    """Return each token's attention weights over the embeddings. -> (tokens, embeddings)"""
    features = model.lexicon.extract_features(inputs.type_words, inputs.type_pos)
    _, weights = Predictor(model).runner.recurrent_backends[0].word_encoder(features)
    assert weights is not None
    return weights[inputs.type_ids]
