"""The Python interface to a saved model."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.model import Precision
from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.heads.protocol import DEFAULT_KEY, SENTENCE_KEY, Thresholds
from pharmatag.inference.predictor import Predictor
from pharmatag.tagging.chunks import iter_chunks


class Tagger:
    """Tags documents on one core. It is thread-safe: concurrent calls are serialized."""

    def __init__(self, folder: str | PathLike[str], *, precision: Precision = "auto") -> None:
        if precision not in ("auto", "float32"):
            raise ValueError(f"precision must be 'auto' or 'float32', not {precision!r}")
        model = ModelArtifact.load(Path(folder))
        self._predictor = Predictor(model, precision)
        self._model = model
        self._lock = threading.Lock()
        self.labels = list(model.labels)
        self.precision = self._predictor.precision
        model.tokenize_documents([])  # loads the POS tagger, so that a missing one fails here

    def tag(
        self, notes: Iterable[str | Document], *, threshold: float | Thresholds | None = None
    ) -> Iterator[Document]:
        """Yield a new Document for each element of `notes`, lazily and in order.

        The id of a string is its zero-based index. `threshold` is the minimum score of an entity
        and of a positive sentence: one number, or a mapping whose keys are entity labels,
        "sentence", or "*" for all others. The model's own thresholds are the defaults.
        """
        if isinstance(notes, str | Document):
            raise TypeError("notes must be an iterable of documents: wrap a single one in a list")
        if hasattr(notes, "keys") and getattr(notes, "ndim", 2) > 1:  # iteration yields the keys
            raise TypeError(
                f"notes must be an iterable of documents, not a {type(notes).__name__}: "
                "pass one column, or the values"
            )
        return self._iter_predictions(notes, self.resolve_thresholds(threshold))

    def tag_chunk(
        self, documents: Sequence[Document], threshold: float | Thresholds | None
    ) -> list[Document]:
        """Tag `documents` in one call to the predictor."""
        with self._lock:
            tokenized_documents = self._model.tokenize_documents(documents)
            return self._predictor.predict(tokenized_documents, self.resolve_thresholds(threshold))

    def resolve_thresholds(self, threshold: float | Thresholds | None) -> Thresholds:
        """Validate the `threshold` argument of `tag`, and return it as a mapping."""
        if threshold is None:
            return {}
        thresholds = threshold if isinstance(threshold, Mapping) else {DEFAULT_KEY: threshold}
        for key, value in thresholds.items():
            if not 0 <= value <= 1:
                raise ValueError(f"threshold must be a probability from 0 to 1, not {value}")
            if key not in (*self.labels, SENTENCE_KEY, DEFAULT_KEY):
                keys = ", ".join([*self.labels, SENTENCE_KEY])
                raise PharmatagError(f"threshold label {key!r} is not one of {keys}")
        return thresholds

    def _iter_predictions(
        self, notes: Iterable[str | Document], thresholds: Thresholds
    ) -> Iterator[Document]:
        errors: list[Exception] = []

        def iter_until_error() -> Iterator[Document]:
            try:
                yield from _iter_documents(notes)
            except Exception as error:  # deferred until the preceding documents are yielded
                errors.append(error)

        for chunk in iter_chunks(iter_until_error(), lambda document: len(document.text)):
            yield from self.tag_chunk(chunk, thresholds)
        if errors:
            raise errors[0]


def _iter_documents(notes: Iterable[str | Document]) -> Iterator[Document]:
    for index, item in enumerate(notes):
        if not isinstance(item, str | Document):
            raise TypeError(f"notes[{index}] is a {type(item).__name__}, not a str or a Document")
        yield Document(str(index), item) if isinstance(item, str) else item
