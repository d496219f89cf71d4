"""Maximum a posteriori estimation of a model's `Calibration` on dev."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from pharmatag.artifacts.manifest import Calibration
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.heads.entities import EntityHead
from pharmatag.heads.outputs import BatchOutput, compute_weighted_sum, logit
from pharmatag.heads.protocol import DEFAULT_KEY, SENTENCE_KEY
from pharmatag.heads.sentences import SentenceHead
from pharmatag.inference.predictor import Decoder
from pharmatag.kernels.ragged import Float64Array
from pharmatag.layers.crf import CrfNegativeLogLikelihood
from pharmatag.metrics.documents import collect_mentions
from pharmatag.metrics.matching import Mention
from pharmatag.text.bio import build_transition_mask
from pharmatag.text.tokenized_documents import TokenizedDocuments
from pharmatag.training.thresholds import collect_outcomes, find_present_mentions, select_threshold

# The precision of the normal prior around each initial value. It prevents a small dev set without
# errors from saturating every score at 0 or 1.
_PRIOR_PRECISION = 4.0
_MIN_REFIT_COUNT = 100
_ENTITY_SCORE_KEYS = (
    *("entity_score", "entity_thresholds", "entity_slope", "label_biases", "label_sentence_slopes"),
)


@dataclass(frozen=True)
class _DevSet:
    """The dev documents, the members' outputs for them, and the labels and tasks to calibrate."""

    inputs: TokenizedDocuments
    batches: Sequence[BatchOutput]
    keys: set[str]


def fit_calibration(
    model: ModelArtifact,
    dev: TokenizedDocuments,
    batches: Sequence[BatchOutput],
    parent: ModelArtifact | None = None,
) -> Calibration:
    """Return the calibration of `model`, given its members' outputs `batches` on `dev`.

    A label or task without a positive example in `dev` keeps its default values. One that `parent`
    has keeps the parent's values unless `dev` has _MIN_REFIT_COUNT positive examples.
    """
    counts = Counter(mention.label for mention in collect_mentions(dev.documents))
    if model.architecture.sentences != "none":
        counts[SENTENCE_KEY] = sum(bool(s.positive) for d in dev.documents for s in d.sentences)
    parent_keys = [*parent.labels, SENTENCE_KEY] if parent and parent.calibration else []
    keys = {k for k in counts if counts[k] >= (_MIN_REFIT_COUNT if k in parent_keys else 1)}
    has_entities = model.architecture.entities != "none" and not keys.isdisjoint(model.labels)
    calibration = _initialize_calibration(model, parent, is_entity_refit=has_entities)
    # Each step decodes with the values that the previous steps have fitted.
    for fit_values, is_enabled in (
        (_fit_entity_weights, has_entities and not parent_keys),
        (_fit_sentence_regression, SENTENCE_KEY in keys),
        (_fit_platt_scaling, has_entities),
        (_select_thresholds, True),
    ):
        if batches and is_enabled:
            values = fit_values(
                replace(model, calibration=calibration), _DevSet(dev, batches, keys)
            )
            calibration = calibration.model_copy(update=values)
    return calibration


def _initialize_calibration(
    model: ModelArtifact, parent: ModelArtifact | None, *, is_entity_refit: bool
) -> Calibration:
    """Return the default calibration, overlaid with the values of `parent` that still apply."""
    uniform_weights = [1 / len(model.members)] * len(model.members)
    values = Calibration.from_weights(uniform_weights, len(model.labels)).model_dump()
    parent_values = parent.calibration.model_dump() if parent and parent.calibration else {}
    # A refit scores the presence of a mention, to which parameters for exact spans do not apply.
    is_score_changed = is_entity_refit and parent_values.get("entity_score") == "span"
    for key, value in parent_values.items():
        if not (is_score_changed and key in _ENTITY_SCORE_KEYS):
            values[key] = value + values[key][len(value) :] if isinstance(value, list) else value
    return Calibration(**values)


def _fit_entity_weights(model: ModelArtifact, dev: _DevSet) -> dict[str, object]:
    """Fit the members' weights in the product of their CRFs."""
    tags = EntityHead(model).encode_targets(dev.inputs)
    mask = torch.from_numpy(build_transition_mask(len(model.labels)))
    transitions = [torch.from_numpy(m.weights["crf.transitions"]) for m in model.members]

    def compute_loss(weights: Tensor) -> Tensor:
        losses = [
            CrfNegativeLogLikelihood.apply(
                compute_weighted_sum(weights.float(), list(map(torch.from_numpy, batch.emissions))),
                compute_weighted_sum(weights.float(), transitions) + mask,
                tags[batch.token_slice],
                batch.offsets,
            )
            for batch in dev.batches
        ]
        return torch.stack(losses).double().sum()

    assert model.calibration is not None
    return {"entity_weights": _minimize_loss(compute_loss, model.calibration.entity_weights)}


def _fit_sentence_regression(model: ModelArtifact, dev: _DevSet) -> dict[str, object]:
    """Regress the sentence labels on each member's logit and on the entity evidence."""
    calibration = model.calibration
    assert calibration is not None
    logits = np.hstack([batch.sentence_logits for batch in dev.batches])
    raw_predictions = Decoder(model).decode_batches(dev.inputs, dev.batches)
    labels = SentenceHead(model).encode_targets(dev.inputs)
    evidence = raw_predictions.compute_entity_evidence(len(model.labels))
    features, is_labelled = np.c_[logits.T, evidence.T, np.ones(len(labels))], np.isfinite(labels)
    initial_values = [
        *calibration.sentence_weights,
        *calibration.sentence_label_slopes,
        calibration.sentence_bias,
    ]
    *slopes, bias = _fit_logistic_regression(
        features[is_labelled], labels[is_labelled], initial_values
    )
    return {
        "sentence_weights": slopes[: len(logits)],
        "sentence_label_slopes": slopes[len(logits) :],
        "sentence_bias": bias,
    }


def _fit_platt_scaling(model: ModelArtifact, dev: _DevSet) -> dict[str, object]:
    """Regress each mention's presence on its probability, its label and its sentence logit."""
    calibration = model.calibration
    assert calibration is not None
    raw_predictions, label_count = (
        Decoder(model).decode_batches(dev.inputs, dev.batches),
        len(model.labels),
    )
    mentions = [
        Mention(index, ((start, end),), model.labels[label])
        for index, start, end, label in zip(
            *dev.inputs.to_character_spans(
                raw_predictions.spans.starts, raw_predictions.spans.ends
            ),
            raw_predictions.spans.labels,
            strict=True,
        )
    ]
    probabilities = raw_predictions.span_probabilities
    present_mentions = find_present_mentions(
        collect_mentions(dev.inputs.documents),
        dict(zip(mentions, probabilities.tolist(), strict=True)),
    )
    is_present = np.array([mention in present_mentions for mention in mentions], bool)
    is_annotated = np.isin(model.labels, list(dev.keys))[raw_predictions.spans.labels]
    one_hot_labels = np.eye(label_count)[raw_predictions.spans.labels]
    sentence_logits = raw_predictions.sentence_logits[raw_predictions.span_sentence_indices, None]
    features = np.c_[logit(probabilities), one_hot_labels, one_hot_labels * sentence_logits]
    slope, *values = _fit_logistic_regression(
        features[is_annotated],
        is_present[is_annotated],
        [calibration.entity_slope, *calibration.label_biases, *calibration.label_sentence_slopes],
    )
    return {
        "entity_slope": slope,
        "label_biases": values[:label_count],
        "label_sentence_slopes": values[label_count:],
    }


def _select_thresholds(model: ModelArtifact, dev: _DevSet) -> dict[str, object]:
    """Select the threshold of each label and of the sentence classifier."""
    assert model.calibration is not None
    predictions = Decoder(model).annotate_documents(dev.inputs, dev.batches, {DEFAULT_KEY: 0})
    outcomes = collect_outcomes(dev.inputs.documents, predictions)
    defaults = [*model.calibration.entity_thresholds, model.calibration.sentence_threshold]
    *entity_thresholds, sentence_threshold = (
        select_threshold(outcomes[key], default) if key in outcomes.keys() & dev.keys else default
        for key, default in zip([*model.labels, SENTENCE_KEY], defaults, strict=True)
    )
    return {"entity_thresholds": entity_thresholds, "sentence_threshold": sentence_threshold}


def _fit_logistic_regression(
    features: NDArray, outcomes: NDArray, initial_values: list[float]
) -> list[float]:
    inputs, targets = (torch.tensor(a, dtype=torch.float64) for a in (features, outcomes))
    return _minimize_loss(
        lambda w: functional.binary_cross_entropy_with_logits(inputs @ w, targets, reduction="sum"),
        initial_values,
    )


def _minimize_loss(
    compute_loss: Callable[[Tensor], Tensor], initial_values: list[float]
) -> list[float]:
    """Minimize `compute_loss` plus the negative log prior around `initial_values`."""

    def compute_objective(point: Float64Array) -> tuple[float, Float64Array]:
        values = torch.tensor(point, requires_grad=True)
        penalty = _PRIOR_PRECISION / 2 * (values - torch.tensor(initial_values)).square().sum()
        objective = compute_loss(values) + penalty
        return objective.item(), torch.autograd.grad(objective, values)[0].numpy()

    options = {"ftol": 1e-6}
    result = minimize(
        compute_objective, initial_values, jac=True, method="L-BFGS-B", options=options
    )
    return result.x.round(4).tolist()
