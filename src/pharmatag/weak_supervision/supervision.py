"""Write the weak supervision files that training reads."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import orjson

from pharmatag.config.resource_paths import CONFUSION_FILE, GAZETTEER_FILE, NOISY_TEXT_FILE
from pharmatag.document import Document, collect_labels
from pharmatag.formats import jsonl
from pharmatag.weak_supervision.confusion import compute_confusion_matrix
from pharmatag.weak_supervision.gazetteer import group_external_names
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry
from pharmatag.weak_supervision.matching import GazetteerMatcher


def write_supervision(
    directory: Path,
    entries: Sequence[GazetteerEntry],
    *,
    train: Sequence[Document],
    unlabelled: Iterable[Document],
    case_insensitive_labels: Collection[str],
) -> None:
    """Write three files to `directory`.

    They contain the names of `entries` for input features, the confusion matrix of automatic
    annotation on `train`, and the automatically annotated `unlabelled` documents.
    """
    labels = set(collect_labels(train))
    matcher = GazetteerMatcher(
        [entry for entry in entries if entry.label in labels],
        case_insensitive_labels=case_insensitive_labels,
    )
    directory.mkdir(parents=True, exist_ok=True)
    (directory / GAZETTEER_FILE).write_bytes(orjson.dumps(group_external_names(entries)))
    (directory / CONFUSION_FILE).write_bytes(orjson.dumps(compute_confusion_matrix(train, matcher)))
    jsonl.save_documents(matcher.annotate_documents(unlabelled), directory / NOISY_TEXT_FILE)
