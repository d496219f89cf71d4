"""Finds drugs, chemicals, proteins and adverse drug events in medical text."""

from os import PathLike
from typing import TYPE_CHECKING, Literal

from pharmatag.document import Concept, Document, Entity, Relation, Sentence
from pharmatag.errors import PharmatagError

if TYPE_CHECKING:
    from pharmatag.tagging.tagger import Tagger

__all__ = [
    "Concept",
    "Document",
    "Entity",
    "PharmatagError",
    "Relation",
    "Sentence",
    "Tagger",
    "load",
]


def load(folder: str | PathLike[str], *, precision: Literal["auto", "float32"] = "auto") -> Tagger:
    """Load the model in the directory `folder`. `auto` uses bfloat16 where it is supported."""
    from pharmatag.tagging.tagger import Tagger

    return Tagger(folder, precision=precision)


def __getattr__(name: str) -> object:
    if name != "Tagger":
        raise AttributeError(f"module 'pharmatag' has no attribute {name!r}")
    from pharmatag.tagging.tagger import Tagger

    return Tagger
