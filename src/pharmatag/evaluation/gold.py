"""The gold corpus, and the alignment of predictions to it by document id."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, field

from pharmatag.document import Document
from pharmatag.errors import PharmatagError, format_id
from pharmatag.metrics.matching import MatchResult, Mention, match_exactly, match_sentence_labels


@dataclass(slots=True)
class AlignedPredictions:
    """A system's predictions, as mentions in the gold documents."""

    entities: set[Mention] = field(default_factory=set)
    positive_sentences: set[Mention] = field(default_factory=set)  # with predicted boundaries
    has_sentence_labels: bool = False
    document_indices: set[int] = field(default_factory=set)
    unknown_document_count: int = 0  # documents whose id is not in the gold corpus
    misaligned_entity_count: int = 0  # entities whose offsets do not match the gold text


class GoldCorpus:
    """The entities and labelled sentences of a corpus. Duplicate annotations count once."""

    def __init__(self, documents: Iterable[Document], *, name: str = "the gold corpus") -> None:
        self.name = name
        self.index_by_id: dict[str, int] = {}
        self.texts: list[str] = []
        self.entities: set[Mention] = set()
        self.sentences: set[Mention] = set()
        self.positive_sentences: set[Mention] = set()
        for index, document in enumerate(documents):
            if self.index_by_id.setdefault(document.id, index) != index:
                raise _make_duplicate_id_error(name, document)
            self.texts.append(text := document.text)
            self.entities.update(
                Mention.from_entity(index, entity, text) for entity in document.entities
            )
            for sentence in document.sentences:
                if sentence.positive is not None:
                    self.sentences.add(mention := Mention.from_sentence(index, sentence, text))
                    if sentence.positive:
                        self.positive_sentences.add(mention)
        if not self.texts:
            raise PharmatagError(f"{name}: the input contains no documents to score against")

    def __len__(self) -> int:
        return len(self.texts)

    def align_predictions(
        self, documents: Iterable[Document], *, name: str = "the predictions"
    ) -> AlignedPredictions:
        """Pair `documents` with the gold documents by id, in one pass. Their text is optional."""
        predictions, first_unknown_id = AlignedPredictions(), None
        for document in documents:
            if (index := self.index_by_id.get(document.id)) is None:
                predictions.unknown_document_count += 1
                first_unknown_id = first_unknown_id or document.id
                continue
            if index in predictions.document_indices:
                raise _make_duplicate_id_error(name, document)
            predictions.document_indices.add(index)
            if text := self.texts[index]:
                self._check_same_text(document, text, name)
                predictions.misaligned_entity_count += sum(
                    not entity.matches_text(text) for entity in document.entities
                )
            predictions.entities.update(
                Mention.from_entity(index, entity, text) for entity in document.entities
            )
            predictions.has_sentence_labels |= any(
                sentence.positive is not None for sentence in document.sentences
            )
            predictions.positive_sentences.update(
                Mention.from_sentence(index, sentence, text)
                for sentence in document.sentences
                if sentence.positive
            )
        if not predictions.document_indices and predictions.unknown_document_count:
            raise PharmatagError(
                f"{self.name} and {name} have no document id in common: the first ids are "
                f"{format_id(next(iter(self.index_by_id)))!r} and "
                f"{format_id(first_unknown_id or '')!r}"
            )
        return predictions

    def match_entities(
        self, predictions: AlignedPredictions, ignored_labels: Collection[str] = ()
    ) -> MatchResult:
        """Match entities exactly, excluding `ignored_labels` from gold and predictions."""
        result = match_exactly(self.entities, predictions.entities)
        if not ignored_labels:
            return result
        return result.filter_mentions(lambda mention: mention.label not in ignored_labels)

    def match_sentences(self, predictions: AlignedPredictions) -> MatchResult:
        return match_sentence_labels(
            self.sentences, self.positive_sentences, predictions.positive_sentences
        )

    def filter_unseen(self, result: MatchResult, training_mentions: Set[str]) -> MatchResult:
        """Restrict `result` to the mentions whose normalized text is not in `training_mentions`."""
        return result.filter_mentions(
            lambda mention: _normalize_form(self.get_mention_text(mention)) not in training_mentions
        )

    def get_mention_text(self, mention: Mention) -> str:
        return " ".join(self.texts[mention.document][start:end] for start, end in mention.spans)

    def _check_same_text(self, document: Document, gold_text: str, name: str) -> None:
        """Raise PharmatagError if `document.text` and `gold_text` have incompatible offsets."""
        text = document.text
        if text not in ("", gold_text) and _normalize_spaces(text) != _normalize_spaces(gold_text):
            cause = "whitespace or line endings" if text.split() == gold_text.split() else "text"
            raise PharmatagError(
                f"document {format_id(document.id)!r} has different {cause} in {self.name} "
                f"and {name}, so their offsets cannot be compared"
            )


def collect_training_mentions(documents: Iterable[Document]) -> set[str]:
    """Return the normalized text of every entity in `documents`, regardless of label."""
    return {
        _normalize_form(entity.text or entity.extract_text(document.text))
        for document in documents
        for entity in document.entities
    }


def _normalize_form(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.casefold().split()))


def _normalize_spaces(text: str) -> str:
    """Remove the whitespace differences that do not change any offset."""
    return re.sub(r"\s", " ", text).rstrip()


def _make_duplicate_id_error(name: str, document: Document) -> PharmatagError:
    return PharmatagError(
        f"{name}: the document id {format_id(document.id)!r} is used more than once"
    )
