"""Validation of annotations against their text, and conversion from other offset conventions."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from pharmatag.document import Document, Entity
from pharmatag.errors import InputIssue, IssueHandler, make_annotation_warning
from pharmatag.formats.mentions import is_word_aligned, matches_mention, trim_spans
from pharmatag.formats.records import ReaderOptions


class _OffsetConvention(NamedTuple):
    """A convention under which each match of `pattern` has the length `get_length(match)`.

    Without mention texts, it is assumed only if it aligns `min_aligned_count` entities with words.
    That is 1 for the conventions of browser-based tools, which export no mention text.
    """

    description: str
    pattern: str
    get_length: Callable[[str], int]
    min_aligned_count: int = 1


_Conversion = tuple[list[_OffsetConvention], list[Entity]]  # The entities are the converted ones.

# At most one convention of each group applies to a document.
_CONVENTION_GROUPS = [
    [_OffsetConvention("the byte order mark was not counted", r"\A\ufeff", lambda _: 0)],
    [
        _OffsetConvention(
            "UTF-16 code units were counted", r"[\U00010000-\U0010ffff]", lambda _: 2
        ),
        _OffsetConvention(
            "UTF-8 bytes were counted", r"[^\x00-\x7f]", lambda text: len(text.encode()), 2
        ),
    ],
    [
        _OffsetConvention(
            "each CRLF line ending was counted as one character", r"\r\n", lambda _: 1
        ),
        _OffsetConvention("each LF line ending was counted as CRLF", r"(?<!\r)\n", lambda _: 2, 2),
    ],
]


def validate_annotations(document: Document, origin: str, options: ReaderOptions) -> None:
    """Drop and report the invalid entities, relations and sentences of `document`."""
    on_problem = options.on_problem
    if ids := [entity.id for entity in document.entities if entity.id]:
        id_counts = Counter(ids)
        for entity in document.entities:
            if id_counts[entity.id] > 1:
                entity.id = ""
                on_problem(make_annotation_warning(entity, "loses its id, which is not unique"))
    entities = validate_offsets(document.text, document.entities, on_problem)
    entities = [entity for entity in entities if _trim_entity(entity, document.text, options)]
    if dropped_count := document.set_entities(entities):
        reason = (
            f"relations whose head or tail is not an entity are dropped (count: {dropped_count})"
        )
        on_problem(InputIssue("annotation", origin, reason))
    sentences, document.sentences = document.sentences, []
    for sentence in sentences:
        if 0 <= sentence.start <= sentence.end <= (len(document.text) or sentence.end):
            document.sentences.append(sentence)
        else:
            reason = (
                f"the sentence at {sentence.start}-{sentence.end} is dropped: it is out of bounds"
            )
            on_problem(InputIssue("annotation", origin, reason))


def validate_offsets(
    text: str, entities: Sequence[Entity], on_problem: IssueHandler
) -> list[Entity]:
    """Return the `entities` that are usable with `text`, and report each invalid one.

    If one combination of conventions aligns every mention, all offsets are converted. Otherwise an
    entity with a text mismatch is retained unmodified, and one that is out of bounds is dropped. If
    `text` is empty, as for another tool's predictions, the mention texts are not checked.
    """
    candidates = []
    for entity in entities:
        if all(0 <= start < end < 2**31 for start, end in entity.spans):
            candidates.append(entity)
        else:
            reason = "is dropped: its offsets are reversed, equal or out of range"
            on_problem(make_annotation_warning(entity, reason))
    if not text:
        return candidates

    if any(entity.text for entity in candidates):
        mismatches, detect_conventions = _find_mismatches(text, candidates), _detect_by_mentions
    else:
        mismatches = [entity for entity in candidates if not is_word_aligned(entity, text)]
        detect_conventions = _detect_by_word_boundaries
    if mismatches:
        conventions, candidates = detect_conventions(text, candidates)
        if conventions:
            causes = " and ".join(convention.description for convention in conventions)
            reason = f"the document's offsets are converted, assuming that {causes}"
            on_problem(InputIssue("annotation", mismatches[0].origin, reason))

    valid_entities = []
    for entity in candidates:
        if entity.end > len(text):
            reason = f"is dropped: the text has only {len(text)} characters"
            on_problem(make_annotation_warning(entity, reason))
            continue
        span_text = entity.extract_text(text)
        if entity.text in ("", span_text) or matches_mention(entity, text):
            entity.text = span_text
        else:
            reason = "does not match its mention text: it is used for scoring only"
            on_problem(make_annotation_warning(entity, reason))
        valid_entities.append(entity)
    return valid_entities


def _trim_entity(entity: Entity, text: str, options: ReaderOptions) -> bool:
    """Remove the whitespace at the span boundaries of `entity`. Return False if nothing remains."""
    if not entity.fragments and entity.text == entity.text.strip():
        return True
    if (text and entity.has_text_mismatch(text)) or (
        spans := trim_spans(entity, text)
    ) == entity.spans:
        return True
    if not spans:
        options.on_problem(
            make_annotation_warning(entity, "is dropped: it contains only whitespace")
        )
        return False
    options.losses.add_loss(entity.origin, "whitespace at the start or end of a span is trimmed")
    entity.start, entity.end = spans[0][0], max(end for _, end in spans)
    entity.fragments = tuple(sorted(spans)) if len(spans) > 1 else ()
    entity.text = entity.extract_text(text) if text else entity.text.strip()
    return True


def _find_mismatches(text: str, entities: list[Entity]) -> list[Entity]:
    """Return the `entities` whose mention text differs from `text`, even in whitespace."""
    return [
        entity for entity in entities if entity.text and entity.text != entity.extract_text(text)
    ]


def _iter_conversions(text: str, entities: list[Entity]) -> Iterator[_Conversion]:
    """Yield each combination of the conventions that affect `text`, starting with the empty one."""
    choices = [
        [None, *(convention for convention in group if re.search(convention.pattern, text))]
        for group in _CONVENTION_GROUPS
    ]
    for conventions in sorted((list(filter(None, row)) for row in product(*choices)), key=len):
        yield (
            conventions,
            _convert_offsets(text, entities, conventions) if conventions else entities,
        )


def _detect_by_word_boundaries(text: str, entities: list[Entity]) -> _Conversion:
    """Return the conversion that aligns the most `entities` with words and misaligns none."""
    original_alignments = [is_word_aligned(entity, text) for entity in entities]
    best_conversion: _Conversion = [], entities
    best_count = 0
    for conventions, converted_entities in _iter_conversions(text, entities):
        changes = [
            is_word_aligned(entity, text) - was_aligned
            for entity, was_aligned in zip(converted_entities, original_alignments, strict=True)
        ]
        if (
            min(changes) >= 0
            and (aligned_count := sum(changes)) > best_count
            and all(aligned_count >= convention.min_aligned_count for convention in conventions)
        ):
            best_conversion, best_count = (conventions, converted_entities), aligned_count
    return best_conversion


def _detect_by_mentions(text: str, entities: list[Entity]) -> _Conversion:
    """Return the conversion that aligns every mention, or the empty one if there is none."""
    solutions = [
        (conventions, converted_entities)
        for conventions, converted_entities in _iter_conversions(text, entities)
        if all(matches_mention(entity, text) for entity in converted_entities)
    ]
    # `matches_mention` accepts variants, so the solution with the most exact matches is selected.
    return min(
        solutions,
        key=lambda solution: len(_find_mismatches(text, solution[1])),
        default=([], entities),
    )


def _convert_offsets(
    text: str, entities: list[Entity], conventions: list[_OffsetConvention]
) -> list[Entity]:
    # From source_offsets[i] onwards, the code point offset is the source offset plus deltas[i].
    source_offsets, deltas = [0], [0]
    for match in re.finditer("|".join(f"({item.pattern})" for item in conventions), text):
        convention = conventions[(match.lastindex or 1) - 1]
        deltas.append(deltas[-1] + len(match[0]) - convention.get_length(match[0]))
        source_offsets.append(match.end() - deltas[-1])

    def convert_offset(offset: int) -> int:
        return offset + deltas[bisect_right(source_offsets, offset) - 1]

    return [
        replace(
            entity,
            start=convert_offset(entity.start),
            end=convert_offset(entity.end),
            fragments=tuple(
                (convert_offset(start), convert_offset(end)) for start, end in entity.fragments
            ),
        )
        for entity in entities
    ]
