"""Build and filter gazetteers with statistics of the training split (NLNDE, section 2.3)."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from pharmatag.document import Document
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry
from pharmatag.weak_supervision.matching import GazetteerMatcher

TRAINING_SOURCE = "training"


def collect_frequent_mentions(
    train: Iterable[Document], labels: Collection[str], *, min_count: int
) -> list[GazetteerEntry]:
    """Return an entry for each mention of `labels` that occurs `min_count` times or more."""
    mention_counts = Counter(
        (" ".join(entity.extract_text(document.text).split()), entity.label)
        for document in train
        for entity in document.entities
        if entity.label in labels and not entity.has_text_mismatch(document.text)
    )
    return [
        GazetteerEntry(name, label, TRAINING_SOURCE)
        for (name, label), count in sorted(mention_counts.items())
        if count >= min_count
    ]


def filter_ambiguous_entries(
    entries: Iterable[GazetteerEntry],
    train: Sequence[Document],
    *,
    case_insensitive_labels: Collection[str],
) -> list[GazetteerEntry]:
    """Return the unambiguous `entries`, sorted by priority for tie-breaking in the matcher.

    An entry is ambiguous if most of its matches in `train` overlap no entity. If a name has several
    labels, the label with more exact matches comes first, and then the label whose gazetteer has
    the higher precision.
    """
    entries_by_label = defaultdict(list)
    for entry in entries:
        entries_by_label[entry.label].append(entry)
    texts = [document.text for document in train]
    ranked_entries = []
    for label, label_entries in entries_by_label.items():
        names = [
            entry.name.lower() if label in case_insensitive_labels else entry.name
            for entry in label_entries
        ]
        matcher = GazetteerMatcher(label_entries, case_insensitive_labels=case_insensitive_labels)
        match_counts, false_positive_counts, exact_counts = (Counter[str]() for _ in range(3))
        for document_index, start, end, entry_index in matcher.find_matches(texts):
            overlapping_spans = [
                (entity.start, entity.end, entity.label)
                for entity in train[document_index].entities
                if entity.start < end and start < entity.end
            ]
            match_counts[names[entry_index]] += 1
            false_positive_counts[names[entry_index]] += not overlapping_spans
            exact_counts[names[entry_index]] += (start, end, label) in overlapping_spans
        ambiguous_names = {
            name for name, count in match_counts.items() if 2 * false_positive_counts[name] > count
        }
        unambiguous_names = match_counts.keys() - ambiguous_names
        precision = sum(exact_counts[name] for name in unambiguous_names) / max(
            sum(match_counts[name] for name in unambiguous_names), 1
        )
        ranked_entries += [
            ((-exact_counts.get(name, 0), -precision), entry)
            for name, entry in zip(names, label_entries, strict=True)
            if name not in ambiguous_names
        ]
    return [entry for _, entry in sorted(ranked_entries, key=lambda pair: pair[0])]


def group_external_names(entries: Iterable[GazetteerEntry]) -> dict[str, list[str]]:
    """Return the names of `entries` by label, for use as input features.

    Entries collected from the training split are excluded, because they would leak its labels.
    """
    names_by_label = defaultdict(list)
    for entry in entries:
        if entry.source != TRAINING_SOURCE:
            names_by_label[entry.label].append(entry.name)
    return dict(sorted(names_by_label.items()))
