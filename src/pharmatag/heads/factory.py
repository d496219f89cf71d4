"""Construction of the heads that a model's architecture enables."""

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.heads.entities import EntityHead
from pharmatag.heads.protocol import Head
from pharmatag.heads.sentences import SentenceHead


def build_heads(model: ModelArtifact) -> list[Head]:
    """Return the heads of `model`. They cache its current weights and calibration."""
    heads: list[Head] = []
    if model.architecture.entities != "none":
        heads.append(EntityHead(model))
    if model.architecture.sentences != "none":
        heads.append(SentenceHead(model))
    return heads
