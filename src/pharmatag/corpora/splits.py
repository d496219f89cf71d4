"""Validation, creation and statistics of a corpus's splits."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from pharmatag.corpora.grouping import (
    find_patient_field,
    get_group_value,
    group_documents,
    normalize_text,
)
from pharmatag.corpora.reader_utils import Splits
from pharmatag.document import Document, collect_labels
from pharmatag.errors import InputIssue, IssueHandler, PharmatagError
from pharmatag.formats import jsonl
from pharmatag.text.bio import encode_tags
from pharmatag.text.tokens import tokenize

logger = logging.getLogger(__name__)

_POSITIVE_STRATUM = "a positive sentence"  # its sort order among the labels fixes released splits


def validate_splits(splits: Splits, issues: Sequence[InputIssue], on_problem: IssueHandler) -> None:
    """Raise PharmatagError if `issues` has a rejected record, or if a split has no annotation."""
    if record_errors := [issue for issue in issues if issue.kind == "record"]:
        for issue in record_errors:
            on_problem(issue)
        raise PharmatagError(f"{len(record_errors)} records could not be read: fix or remove them")
    for name, documents in splits.items():
        if not any(map(_get_strata, documents)):
            raise PharmatagError(f"the {name} corpus has no annotations")


def create_missing_splits(
    splits: Splits, names: Sequence[str], *, fraction: float, group_field: str | None
) -> Splits:
    """Hold out `fraction` of train for each of `names` that `splits` lacks.

    No group of `group_documents` is divided. Groups are stratified by their rarest label.
    """
    splits, target_count = dict(splits), fraction * len(splits["train"])
    for name in [name for name in names if name not in splits]:
        train = splits["train"]
        groups = group_documents(train, group_field)
        if field := group_field or find_patient_field(train):
            logger.info("holding out %s by %s, which has %d values", name, field, len(groups))
        indices = _sample_groups(train, groups, target_count / max(len(train), 1))
        if not any(_get_strata(train[i]) for i in indices):
            unit = f"values of {field}" if field else "different documents"
            raise PharmatagError(
                f"too few {unit} have annotations to hold out a {name} split: provide that split"
            )
        splits[name] = [document for i, document in enumerate(train) if i in indices]
        splits["train"] = [document for i, document in enumerate(train) if i not in indices]
    return splits


def describe_splits(splits: Splits, on_problem: IssueHandler) -> Iterator[str]:
    """Yield counts and overlaps. Report each annotation that BIO tags cannot represent."""
    for name, documents in splits.items():
        tokens = tokenize([document.text for document in documents])
        encode_tags(documents, tokens, collect_labels(documents), on_problem)
        label_counts = Counter(entity.label for d in documents for entity in d.entities)
        labels = [s.positive for d in documents for s in d.sentences if s.positive is not None]
        line = f"{name}: {len(documents):,} documents, {len(tokens):,} tokens"
        line += "".join(f", {count:,} {label}" for label, count in sorted(label_counts.items()))
        yield line + (f", {sum(labels):,} of {len(labels):,} sentences positive" if labels else "")
    keys = {"texts": lambda document: normalize_text(document.text)}
    if field := find_patient_field(splits["train"]):
        keys["patients"] = lambda document: get_group_value(document, field)
    for unit, get_key in keys.items():
        values = {name: set(map(get_key, documents)) - {""} for name, documents in splits.items()}
        for first, second in combinations(splits, 2):
            yield f"{unit} in both {first} and {second}: {len(values[first] & values[second]):,}"


def save_splits(splits: Splits, issues: list[InputIssue], directory: Path) -> list[str]:
    """Write `splits` and the list of their `issues` to `directory`, and return summary lines."""
    summary = list(describe_splits(splits, issues.append))
    for name, documents in splits.items():
        jsonl.save_documents(documents, directory / f"{name}.jsonl")
    (directory / "problems.txt").write_text("".join(f"{i}\n" for i in issues), encoding="utf-8")
    return [*summary, f"{len(issues):,} problems, listed in problems.txt beside the splits"]


def _sample_groups(
    documents: Sequence[Document], groups: list[list[int]], fraction: float
) -> set[int]:
    """Return the document indices of a stratified sample of `groups`."""
    group_strata = [set().union(*(_get_strata(documents[i]) for i in group)) for group in groups]
    group_counts = Counter(stratum for strata in group_strata for stratum in strata)
    stratum_groups = defaultdict(list)
    for group, strata in zip(groups, group_strata, strict=True):
        stratum_groups[min(((group_counts[s], s) for s in strata), default=None)].append(group)
    indices: set[int] = set()
    quota = 0.0  # accumulates across strata, so that small ones together get their fraction
    for stratum in sorted(stratum_groups, key=lambda key: key or (len(groups) + 1, "")):
        candidates = stratum_groups[stratum]
        quota += fraction * sum(map(len, candidates))
        for group in candidates[1:]:  # train keeps at least one group of each stratum
            if len(indices) + len(group) / 2 <= quota:
                indices.update(group)
        if stratum and not indices and len(candidates) > 1:
            indices = {*min(candidates, key=len)}
    return indices


def _get_strata(document: Document) -> set[str]:
    strata = set(collect_labels([document]))
    if any(sentence.positive for sentence in document.sentences):
        strata.add(_POSITIVE_STRATUM)
    return strata
