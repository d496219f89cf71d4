"""The data model. Offsets count code points in the unmodified text, and `end` is exclusive."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

Span = tuple[int, int]
AttributeValue = str | bool | int | float


@dataclass(frozen=True, slots=True)
class Concept:
    """A `code` of the terminology `system`. `system` is empty if the source does not name it."""

    system: str
    code: str
    name: str = ""
    score: float | None = None


@dataclass(slots=True)
class Entity:
    """A labelled span of text.

    `text` is the mention text, with fragments joined by a space. `fragments` is empty unless the
    entity is discontinuous, in which case `start` and `end` enclose all fragments. `origin` is the
    source file and line. `id` is empty or unique within the document. An attribute that is absent
    from `attributes` is not annotated.
    """

    start: int
    end: int
    label: str
    text: str = ""
    score: float | None = None
    fragments: tuple[Span, ...] = ()
    origin: str = field(default="", compare=False, repr=False)
    _: KW_ONLY
    id: str = ""
    attributes: dict[str, AttributeValue] = field(default_factory=dict)
    attribute_scores: dict[str, float] = field(default_factory=dict)
    concepts: tuple[Concept, ...] = ()

    @property
    def spans(self) -> tuple[Span, ...]:
        return self.fragments or ((self.start, self.end),)

    def extract_text(self, text: str) -> str:
        """Return the substrings of `text` at the entity's spans, joined by spaces."""
        if not self.fragments:
            return text[self.start : self.end]
        return " ".join(text[start:end] for start, end in self.fragments)

    def is_within_bounds(self, text: str) -> bool:
        """Return whether every span is non-empty and within the bounds of `text`."""
        return all(0 <= start < end <= len(text) for start, end in self.spans)

    def matches_text(self, text: str) -> bool:
        """Return whether the spans are within `text` and select the mention text."""
        return self.is_within_bounds(text) and not self.has_text_mismatch(text)

    def has_text_mismatch(self, text: str) -> bool:
        """Return whether the mention text differs from `text` at the spans, ignoring whitespace."""
        return bool(self.text) and self.text.split() != self.extract_text(text).split()


@dataclass(frozen=True, slots=True)
class Relation:
    """A directed relation from the entity whose id is `head` to the entity whose id is `tail`."""

    label: str
    head: str
    tail: str
    score: float | None = None


@dataclass(slots=True)
class Sentence:
    """A sentence span. `positive` is whether it asserts an adverse event, or None if unknown."""

    start: int
    end: int
    positive: bool | None = None
    score: float | None = None


@dataclass(slots=True)
class Document:
    """A text with its annotations.

    `meta` contains the other fields of the source record, such as a patient id. `relations` is None
    if relations are not annotated, and empty if they are annotated and there are none.
    """

    id: str
    text: str
    entities: list[Entity] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    relations: list[Relation] | None = None

    def set_entities(self, entities: Iterable[Entity], *, merge_duplicates: bool = False) -> int:
        """Replace the entities, update the relations, and return the dropped relation count.

        A relation is dropped if its head or tail is not in `entities`. With `merge_duplicates`, the
        entities are sorted, and those with equal spans and label are merged into the first, which
        inherits the others' relations, concepts and any attributes that it lacks.
        """
        self.entities = list(entities)
        id_map = {entity.id: entity.id for entity in self.entities if entity.id}
        if merge_duplicates:
            self.entities = _merge_duplicates(self.entities, id_map)
        if not self.relations:
            return 0
        valid_relations = [
            Relation(relation.label, id_map[relation.head], id_map[relation.tail], relation.score)
            for relation in self.relations
            if relation.head in id_map and relation.tail in id_map
        ]
        dropped_count = len(self.relations) - len(valid_relations)
        self.relations = list(dict.fromkeys(valid_relations))
        return dropped_count


def collect_labels(documents: Iterable[Document]) -> list[str]:
    """Return the sorted distinct entity labels of `documents`."""
    return sorted({entity.label for document in documents for entity in document.entities})


def _merge_duplicates(entities: list[Entity], id_map: dict[str, str]) -> list[Entity]:
    """Return one entity per distinct spans and label, and redirect the merged ids in `id_map`."""
    entities_by_key: dict[tuple[int, int, tuple[Span, ...], str], Entity] = {}
    for entity in entities:
        key = (entity.start, entity.end, entity.spans, entity.label)
        if (target := entities_by_key.setdefault(key, entity)) is not entity:
            entities_by_key[key] = replace(
                target,
                id=target.id or entity.id,
                attributes=entity.attributes | target.attributes,
                attribute_scores={
                    name: score
                    for name, score in entity.attribute_scores.items()
                    if name not in target.attributes
                }
                | target.attribute_scores,
                concepts=tuple(dict.fromkeys(target.concepts + entity.concepts)),
            )
            if entity.id:
                id_map[entity.id] = entities_by_key[key].id
    return [entities_by_key[key] for key in sorted(entities_by_key)]
