"""Reader for the tasks that Label Studio exports as JSON."""

from typing import Any

from pharmatag.document import Document
from pharmatag.formats import fields
from pharmatag.formats.field_names import ID_FIELDS, find_field
from pharmatag.formats.records import (
    MALFORMED_VALUE_ERRORS,
    InvalidRecordError,
    ReaderOptions,
    ReadResult,
    UnannotatedTaskError,
)
from pharmatag.formats.task_checks import (
    FILE_REFERENCE_REASON,
    UNANNOTATED_TASK_REASON,
    is_file_reference,
)

_UNLABELLED_RELATION = "Relation"

Result = dict[str, Any]  # One item of an annotation's `result` list.


def parse_task(task: dict[str, Any], origin: str, options: ReaderOptions) -> ReadResult:
    """Return the document in `task`, with the results of one annotator."""
    record = dict(task["data"])
    if not find_field(tuple(record), ID_FIELDS):
        record["id"] = task.get("id")
    try:
        if options.annotations:
            record |= _convert_results(_select_results(task, origin, options), origin, options)
        elif any(item.get("result") for item in task.get("annotations") or ()):
            options.annotated_origins.add(origin)
    except UnannotatedTaskError as error:
        return origin, error
    except MALFORMED_VALUE_ERRORS:
        return origin, InvalidRecordError("the annotations are not in Label Studio's format")
    origin, result = fields.parse_record(record, origin, options)
    if isinstance(result, Document) and is_file_reference(result.text):
        return origin, InvalidRecordError(FILE_REFERENCE_REASON)
    return origin, result


def _select_results(task: dict[str, Any], origin: str, options: ReaderOptions) -> list[Result]:
    """Return the ground truth, or else the last submitted annotation, or else the predictions.

    Raise UnannotatedTaskError if `task` was skipped or has none of these.
    """
    if task.keys().isdisjoint(("annotations", "completions", "predictions")):
        options.losses.add_loss(origin, "a task in Label Studio's import format has no entities")
        return []
    annotations = task.get("annotations") or task.get("completions") or []
    submissions = [item for item in annotations if not item.get("was_cancelled")]
    candidates = [item for item in submissions if item.get("ground_truth")] or submissions
    if not candidates:
        # An export lists predictions by their integer ids.
        predictions = [item for item in task.get("predictions") or [] if isinstance(item, dict)]
        if annotations or not predictions or not predictions[-1]["result"]:
            raise UnannotatedTaskError(UNANNOTATED_TASK_REASON)
        candidates = predictions
        reason = "the task has no submitted annotation: its predictions are read instead"
        options.report_warning(origin, reason)
    elif len(candidates) > 1:
        reason = f"the task has {len(candidates)} annotation sets: only the last is read"
        options.report_warning(origin, reason)
    return list(candidates[-1]["result"])


def _convert_results(results: list[Result], origin: str, options: ReaderOptions) -> dict[str, Any]:
    """Return the `spans` and `relations` fields. Per-region controls become attributes."""
    relations = [item for result in results for item in _convert_relation(result)]
    spans, controls = [], []
    spans_by_id: dict[str | None, dict[str, Any]] = {}
    for result in results:
        value = result.get("value", {})
        if any(key.endswith("labels") for key in value):
            spans.append({"score": result.get("score")} | value)
            spans_by_id.setdefault(result.get("id"), spans[-1])
        elif result.get("type") != "relation":
            controls.append(result)
    for result in controls:
        if result.get("id") is not None and result["id"] in spans_by_id:
            attributes = spans_by_id[result["id"]].setdefault("attributes", {})
            attributes[result["from_name"]] = _get_control_value(result)
        else:
            description = f"the document-level result {result.get('from_name')!r} is dropped"
            options.losses.add_loss(origin, description)
    if not relations:
        return {"spans": spans}
    for id, span in spans_by_id.items():
        span["id"] = id
    return {"spans": spans, "relations": relations}


def _get_control_value(result: Result) -> object:
    """Return the value of a choices, text area, rating or number control. A list is joined."""
    value = result["value"].get("text" if result["type"] == "textarea" else result["type"])
    return "|".join(map(str, value)) if isinstance(value, list) else value


def _convert_relation(result: Result) -> list[dict[str, Any]]:
    """Return one relation per label and direction of `result`, or none if it is not a relation."""
    if result.get("type") != "relation":
        return []
    forward, backward = (result["from_id"], result["to_id"]), (result["to_id"], result["from_id"])
    directions = {"left": [backward], "bi": [forward, backward]}
    return [
        {"label": label, "head": head, "tail": tail, "score": result.get("score")}
        for label in result.get("labels") or [_UNLABELLED_RELATION]
        for head, tail in directions.get(result.get("direction", ""), [forward])
    ]
