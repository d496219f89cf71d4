"""The coverage and precision of gazetteer matching on a corpus."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from pharmatag.document import Document
from pharmatag.metrics.counts import MatchCounts
from pharmatag.metrics.documents import match_entities
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry
from pharmatag.weak_supervision.matching import GazetteerMatcher


def count_matches(
    entries: Sequence[GazetteerEntry],
    splits: Mapping[str, Sequence[Document]],
    *,
    case_insensitive_labels: Collection[str],
) -> pd.DataFrame:
    """Return the number of distinct names and the exact-match counts by split and label."""
    matcher, rows = GazetteerMatcher(entries, case_insensitive_labels=case_insensitive_labels), []
    name_counts = Counter(label for label, _ in {(entry.label, entry.name) for entry in entries})
    for split, documents in splits.items():
        result = match_entities(documents, list(matcher.annotate_documents(documents)))
        rows += [
            (split, label, name_counts[label], *label_result.counts)
            for label, label_result in result.group_by_label().items()
        ]
        rows.append((split, "all", name_counts.total(), *result.counts))
    return pd.DataFrame(rows, columns=["split", "label", "names", *MatchCounts._fields])
