"""Selection of the heads that a corpus can train, and derivation of its sentence labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pharmatag.config.model import ModelConfig
from pharmatag.document import Document, Sentence, collect_labels
from pharmatag.errors import PharmatagError
from pharmatag.text.sentences import split_sentences
from pharmatag.text.tokens import tokenize


def find_label(query: str | None, labels: Sequence[str]) -> str | None:
    """Return the element of `labels` that equals `query`, preferring a case-sensitive match."""
    matches = (label for label in labels if query and label.lower() == query.lower())
    return query if query in labels else next(matches, None)


def derive_sentence_labels(documents: Sequence[Document], task_label: str | None) -> list[Document]:
    """Label each sentence of an unlabelled document by whether it has a `task_label` entity."""
    return [
        document
        if task_label is None or _has_sentence_labels(document)
        else replace(document, sentences=_label_sentences(document, task_label))
        for document in documents
    ]


def select_heads(
    config: ModelConfig, labels: Sequence[str], train: Sequence[Document]
) -> ModelConfig:
    """Return `config` without the layers for which `train` and `labels` provide no targets."""
    values = config.model_dump()
    if not config.word_features:
        values["pos_tagger"] = None
    if not labels:
        values |= {"entities": "none", "entity_embedding": False}
        values["attentions"] = [kind for kind in values["attentions"] if kind == "learned"]
    values["task_label"] = find_label(config.task_label, labels)
    if values["task_label"] is None:
        values["attentions"] = [kind for kind in values["attentions"] if kind != "task"]
    has_task_entities = find_label(config.task_label, collect_labels(train))
    if not (has_task_entities or any(map(_has_sentence_labels, train))):
        values |= {"sentences": "none", "attentions": [], "entity_embedding": False}
    if values["entities"] == values["sentences"] == "none":
        targets = "sentence labels" if config.entities == "none" else "entities"
        raise PharmatagError(f"the recipe requires {targets}, and the training corpus has none")
    if values["sentences"] == "attention" and not values["attentions"]:
        raise PharmatagError(
            f"attentions={config.attentions} requires task_label={config.task_label}, "
            f"and the training labels are {list(labels)}: set --ade-label"
        )
    return ModelConfig.model_validate(values)


def _has_sentence_labels(document: Document) -> bool:
    return any(sentence.positive is not None for sentence in document.sentences)


def _label_sentences(document: Document, task_label: str) -> list[Sentence]:
    tokens = tokenize([document.text])
    offsets = split_sentences(tokens)
    starts, ends = tokens.starts[offsets[:-1]], tokens.ends[offsets[1:] - 1]
    labels = np.zeros(len(starts), bool)
    for entity in document.entities:
        if entity.label == task_label and not entity.has_text_mismatch(document.text):
            labels[ends.searchsorted(entity.start, "right") : starts.searchsorted(entity.end)] = 1
    return list(map(Sentence, starts.tolist(), ends.tolist(), labels.tolist()))
