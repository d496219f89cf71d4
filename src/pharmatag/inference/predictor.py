"""The single prediction path, which tagging, dev scoring and studies share."""

from collections.abc import Iterable, Sequence

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.model import Precision
from pharmatag.document import Document, Sentence
from pharmatag.heads.factory import build_heads
from pharmatag.heads.outputs import BatchOutput, RawPredictions
from pharmatag.heads.protocol import Thresholds
from pharmatag.inference.ensemble import EnsembleRunner
from pharmatag.inference.layers import BFLOAT16, resolve_dtype
from pharmatag.text.tokenized_documents import TokenizedDocuments


class Decoder:
    """Converts the outputs of the members of `model` into annotations, through its heads."""

    def __init__(self, model: ModelArtifact) -> None:
        self._heads = build_heads(model)

    def decode_batches(
        self, documents: TokenizedDocuments, batches: Iterable[BatchOutput]
    ) -> RawPredictions:
        """Return the uncalibrated predictions, given the members' `batches` for `documents`."""
        raw_predictions = RawPredictions(documents.sentence_offsets)
        for batch in batches:
            for head in self._heads:
                head.decode_batch(batch, raw_predictions)
        return raw_predictions

    def annotate_documents(
        self,
        documents: TokenizedDocuments,
        batches: Iterable[BatchOutput],
        thresholds: Thresholds | None = None,
    ) -> list[Document]:
        """Return new documents with the predictions that reach `thresholds` or their defaults."""
        raw_predictions = self.decode_batches(documents, batches)
        predictions = [Document(d.id, d.text, meta=dict(d.meta)) for d in documents.documents]
        offsets = documents.sentence_offsets
        spans = documents.to_character_spans(offsets[:-1], offsets[1:])
        for index, start, end in zip(*spans, strict=True):
            predictions[index].sentences.append(Sentence(start, end))
        for head in self._heads:
            head.set_annotations(raw_predictions, documents, thresholds or {}, predictions)
        return predictions

    def compute_scores(
        self, gold: Sequence[Document], predictions: Sequence[Document], label: str | None
    ) -> dict[str, float]:
        """Return the F1 of each head. `label` restricts the entity F1 to one label."""
        return {
            name: score
            for head in self._heads
            for name, score in head.compute_scores(gold, predictions, label).items()
        }


class Predictor(Decoder):
    """Runs and decodes `model`, whose weights it caches. Only a transformer uses `device`."""

    def __init__(
        self, model: ModelArtifact, precision: Precision = "float32", device: str = "cpu"
    ) -> None:
        super().__init__(model)
        dtype = resolve_dtype(precision)
        self.precision = "bfloat16" if dtype == BFLOAT16 else "float32"
        self.runner = EnsembleRunner(model, dtype, device)

    def predict(
        self, documents: TokenizedDocuments, thresholds: Thresholds | None = None
    ) -> list[Document]:
        """Return new documents with the predictions that reach `thresholds` or their defaults."""
        batches = self.runner.iter_batch_outputs(documents)
        return self.annotate_documents(documents, batches, thresholds)
