"""Reader for the tasks that Prodigy exports."""

from typing import Any

from pharmatag.formats import fields
from pharmatag.formats.records import (
    MALFORMED_VALUE_ERRORS,
    InvalidRecordError,
    ReaderOptions,
    ReadResult,
    UnannotatedTaskError,
)

# Prodigy records in these keys how a span was created. They are not annotations.
_INTERNAL_SPAN_KEYS = ("type", "source", "input_hash", "pattern", "priority")


def is_task(record: dict[str, Any]) -> bool:
    return "answer" in record or "_task_hash" in record or _has_span_relations(record)


def parse_task(task: dict[str, Any], origin: str, options: ReaderOptions) -> ReadResult:
    """Return the document in `task`. A rejected or ignored task has no gold annotations."""
    if options.annotations and task.get("answer") in ("reject", "ignore"):
        return origin, UnannotatedTaskError(
            f"a Prodigy task with answer={task['answer']!r} is omitted"
        )
    record = {key: value for key, value in task.items() if key != "tokens"}
    try:
        if options.annotations and ("_task_hash" in task or _has_span_relations(task)):
            record |= _convert_annotations(task)
    except MALFORMED_VALUE_ERRORS:
        return origin, InvalidRecordError("the spans or relations are not in Prodigy's format")
    return fields.parse_record(record, origin, options)


def _has_span_relations(record: dict[str, Any]) -> bool:
    match record.get("relations"):
        case [{"head_span": _}, *_]:
            return True
    return False


def _convert_annotations(task: dict[str, Any]) -> dict[str, Any]:
    """Return the spans, and the relations with entity ids instead of argument spans."""
    spans = [
        {key: value for key, value in span.items() if key not in _INTERNAL_SPAN_KEYS}
        for span in task.get("spans") or ()
    ]
    if task.get("relations") is None:
        return {"spans": spans}
    ids_by_key = {
        _get_span_key(span): span.setdefault("id", f"T{index + 1}")
        for index, span in enumerate(spans)
    }
    # An argument that is an unlabelled token has no entity, so its relation is reported later.
    relations = [
        {
            "label": relation.get("label"),
            "head": ids_by_key.get(_get_span_key(relation["head_span"]), "token"),
            "tail": ids_by_key.get(_get_span_key(relation["child_span"]), "token"),
        }
        for relation in task["relations"]
    ]
    return {"spans": spans, "relations": relations}


def _get_span_key(span: dict[str, Any]) -> tuple[object, ...]:
    return span.get("start"), span.get("end"), span.get("label")
