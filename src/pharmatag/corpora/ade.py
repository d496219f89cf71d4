"""ADE Corpus V2 (Gurulingappa et al. 2012): one document per sentence, split by article.

`Drug` labels only drugs that caused an event, so negative sentences have no entities. DRUG-DOSE.rel
is not read, because its doses would add an entity label to the published task.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from pharmatag.corpora.reader_utils import (
    SPLITS,
    Splits,
    hash_split_key,
    iter_nonblank_lines,
    make_sentence_document,
)
from pharmatag.document import Entity
from pharmatag.errors import InputIssue, IssueHandler

_SPLIT_BY_BUCKET = ("train",) * 7 + ("dev",) + ("test",) * 2
_MENTION = r"\|([^|]+)\|(\d{1,9})\|(\d{1,9})"
_PAIR_ROW = re.compile(rf"(\d+)\|([^|]+){_MENTION}{_MENTION}\s*")
_NEGATIVE_ROW = re.compile(r"(\d+) NEG (.*\S.*)")

# The items are the PubMed id, the sentence, and the mentions, which alternate ADE and Drug.
_AnnotatedSentence = tuple[str, str, list[Entity]]


def read_splits(source: Path, on_problem: IssueHandler) -> Splits:
    """Read DRUG-AE.rel and ADE-NEG.txt from the directory `source`."""
    splits: Splits = {name: [] for name in SPLITS}
    positives = _read_positives(source / "DRUG-AE.rel", on_problem)
    negatives = _read_negatives(source / "ADE-NEG.txt", on_problem)
    sentence_counts: Counter[str] = Counter()
    for article_id, text, mentions in chain(positives, negatives):
        sentence_counts[article_id] += 1
        id = f"{article_id}_{sentence_counts[article_id]}"
        pairs = list(zip(mentions[1::2], mentions[::2], strict=True))
        document = make_sentence_document(id, text, mentions, pairs, positive=bool(mentions))
        splits[_SPLIT_BY_BUCKET[hash_split_key(article_id) % 10]].append(document)
    return splits


def _read_positives(path: Path, on_problem: IssueHandler) -> Iterator[_AnnotatedSentence]:
    """Group the rows of `path`, one per pair of drug and event, by sentence."""
    mentions_by_sentence: dict[tuple[str, str], list[Entity]] = defaultdict(list)
    for origin, line in iter_nonblank_lines(path):
        if not (row := _PAIR_ROW.fullmatch(line)):
            reason = "the row is dropped: expected id|sentence|event|start|end|drug|start|end"
            on_problem(InputIssue("annotation", origin, reason))
            continue
        for label, group_index in (("ADE", 3), ("Drug", 6)):
            mention_text, start, end = row.group(group_index, group_index + 1, group_index + 2)
            mention = Entity(int(start), int(end), label, mention_text, origin=origin)
            mentions_by_sentence[row[1], row[2]].append(mention)

    for (article_id, text), mentions in mentions_by_sentence.items():
        if len(offsets := _find_sentence_offsets(text, mentions)) == 1:
            entities = [
                replace(mention, start=mention.start - offsets[0], end=mention.end - offsets[0])
                for mention in mentions
            ]
            yield article_id, text, entities
        else:
            reason = f"the mentions have {len(offsets)} alignments with the sentence; expected 1"
            on_problem(InputIssue("record", mentions[0].origin, reason))


def _find_sentence_offsets(text: str, mentions: list[Entity]) -> list[int]:
    """Return the offsets of `text` in its abstract that align all `mentions`."""
    anchor = mentions[0]
    indices = (index for index in range(len(text)) if text.startswith(anchor.text, index))
    return [
        offset
        for offset in (anchor.start - index for index in indices)
        if all(
            mention.start >= offset
            and mention.end - mention.start == len(mention.text)
            and text.startswith(mention.text, mention.start - offset)
            for mention in mentions
        )
    ]


def _read_negatives(path: Path, on_problem: IssueHandler) -> Iterator[_AnnotatedSentence]:
    """Yield each distinct sentence once. Duplicates across articles would leak across splits."""
    seen_sentences = set()
    for origin, line in iter_nonblank_lines(path):
        if not (row := _NEGATIVE_ROW.fullmatch(line)):
            reason = "the row is malformed: expected an id, NEG and a sentence"
            on_problem(InputIssue("record", origin, reason))
        elif row[2] not in seen_sentences:
            seen_sentences.add(row[2])
            yield row[1], row[2], []
