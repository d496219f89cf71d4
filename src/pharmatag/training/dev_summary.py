"""The dev figures of a model card: F1, and the thresholds that reach a given recall."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.heads.outputs import BatchOutput
from pharmatag.heads.protocol import DEFAULT_KEY
from pharmatag.inference.predictor import Decoder
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.training.thresholds import (
    TARGET_RECALLS,
    collect_outcomes,
    describe_recall_threshold,
)


def summarize_dev(
    model: ModelArtifact, dev: TokenizedDocuments, batches: Sequence[BatchOutput], label: str | None
) -> dict[str, JsonValue]:
    """Return the figures for the members' outputs `batches`. `label` restricts the entity F1."""

    def compute_scores(model: ModelArtifact, batches: Sequence[BatchOutput]) -> JsonValue:
        decoder = Decoder(model)
        predictions = decoder.annotate_documents(dev, batches)
        scores = decoder.compute_scores(dev.documents, predictions, label)
        return {name: round(score, 4) for name, score in scores.items()}

    summary = {"dev scores": compute_scores(model, batches)}
    for index, member in enumerate(model.members if len(model.members) > 1 else []):
        summary[f"dev scores of {member.get_name(index)}"] = compute_scores(
            replace(model, members=[member], calibration=None),
            [batch._replace(outputs=[batch.outputs[index]]) for batch in batches],
        )
    predictions = Decoder(model).annotate_documents(dev, batches, {DEFAULT_KEY: 0})
    for key, outcomes in collect_outcomes(dev.documents, predictions).items():
        for recall in TARGET_RECALLS if outcomes.outcomes else ():
            summary[f"{recall:.0%} dev recall of {key}"] = describe_recall_threshold(
                outcomes, recall
            )
    return summary
