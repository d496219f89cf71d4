"""Writer for a self-contained HTML page that highlights entities and positive sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from html import escape
from itertools import pairwise
from typing import IO

from pharmatag.document import Document, Entity, Sentence
from pharmatag.errors import IssueHandler

# The Okabe-Ito palette is colour-blind safe. Each highlight also shows its label.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#f0e442", "#d55e00", "#777777")
_HEAD = """<!DOCTYPE html>
<html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tagged notes</title>
<style>
body { font: 16px/1.9 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1rem; margin: 0; }
article { border-top: 1px solid #ddd; padding: 1rem 0; content-visibility: auto; }
article p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
.caption { color: #595959; font-size: .85rem; }
mark { color: inherit; padding: .1em 0; border-bottom: 2px solid var(--color);
  background: color-mix(in srgb, var(--color) 25%, #fff); }
mark[data-label]::after { content: attr(data-label); font-size: .65em; font-weight: 700;
  padding: 0 .4em; white-space: nowrap; }
.positive { background: #ececec; padding: .35em 0; }
.positive-start::before { content: "\\25B6  adverse event"; color: #fff; background: #1a1a1a;
  font-size: .65em; font-weight: 700; border-radius: 3px; padding: .2em .5em; margin: 0 .4em 0 0;
  white-space: nowrap; }
"""
_INTRODUCTION = """</style>
<h1>Tagged notes</h1>
<p class="caption">Sentences that assert an adverse event are shaded. Hover to see a score.</p>
"""


def write_stream(documents: Iterable[Document], stream: IO[bytes], _: IssueHandler) -> None:
    styles = "".join(f".c{index} {{ --color: {color}; }}\n" for index, color in enumerate(_COLORS))
    stream.write((_HEAD + styles + _INTRODUCTION).encode())
    color_indices: dict[str, int] = {}
    for document in documents:
        for entity in document.entities:
            color_indices.setdefault(entity.label, len(color_indices) % len(_COLORS))
        stream.write("".join(_render_document(document, color_indices)).encode())
    stream.write(b"</html>\n")


def _render_document(document: Document, color_indices: dict[str, int]) -> Iterator[str]:
    aligned_entities = [item for item in document.entities if item.matches_text(document.text)]
    label_counts = Counter(entity.label for entity in aligned_entities)
    captions = [
        f"{key}: {value}" for key, value in document.meta.items() if value not in (None, "")
    ]
    captions += [f"{count} {label}" for label, count in label_counts.items()]
    positive_sentences = [sentence for sentence in document.sentences if sentence.positive]

    yield f"<article>\n<h2>{escape(document.id)}</h2>\n"
    yield f'<p class="caption">{escape(" · ".join(captions))}</p>\n<p>'
    yield from _render_text(document.text, aligned_entities, positive_sentences, color_indices)
    yield "</p>\n"
    for entity in document.entities if len(aligned_entities) < len(document.entities) else ():
        if not entity.matches_text(document.text):
            caption = f"{_format_title(entity)} at {entity.start}-{entity.end}, “{entity.text}”"
            yield f'<p class="caption">Not in the text: {escape(caption)}</p>\n'
    yield "</article>\n"


def _render_text(
    text: str, entities: list[Entity], sentences: list[Sentence], color_indices: dict[str, int]
) -> Iterator[str]:
    """Yield the markup of `text`, split at every span boundary so that spans may overlap."""
    spans_by_start: dict[int, list[tuple[int, Entity | Sentence]]] = defaultdict(list)
    for sentence in sentences:
        spans_by_start[sentence.start].append((sentence.end, sentence))
    for entity in entities:
        for start, end in entity.spans:
            spans_by_start[start].append((end, entity))
    ends = (end for spans in spans_by_start.values() for end, _ in spans)

    open_spans: list[tuple[int, Entity | Sentence]] = []
    for start, stop in pairwise(sorted({0, len(text), *spans_by_start, *ends})):
        open_spans = [span for span in open_spans + spans_by_start[start] if span[0] > start]
        html = escape(text[start:stop])
        if entity_spans := [(end, item) for end, item in open_spans if isinstance(item, Entity)]:
            _, innermost = min(entity_spans, key=lambda span: span[1].end - span[1].start)
            title = escape(", ".join(_format_title(entity) for _, entity in entity_spans))
            labels = escape(" ".join(entity.label for end, entity in entity_spans if end == stop))
            attributes = f'title="{title}"' + (f' data-label="{labels}"' if labels else "")
            html = f'<mark class="c{color_indices[innermost.label]}" {attributes}>{html}</mark>'
        if open_sentence := next(
            (item for _, item in open_spans if isinstance(item, Sentence)), None
        ):
            classes = "positive positive-start" if open_sentence.start == start else "positive"
            html = f'<span class="{classes}" title="{_format_title(open_sentence)}">{html}</span>'
        yield html


def _format_title(item: Entity | Sentence) -> str:
    label = item.label if isinstance(item, Entity) else "adverse event"
    return label if item.score is None else f"{label} {item.score:.2f}"
