"""Convert ArticleMeta's article records to documents.

A record uses SciELO's ISIS field tags. Each field is a list of objects, with the main value under
`_` and subfields under single letters. The `title` section describes the journal, not the article.
"""

import re
from html.parser import HTMLParser
from typing import Any

from pharmatag.document import Document

ArticleRecord = dict[str, Any]

_ABSTRACT_FIELD, _LICENSE_HTML_FIELD, _LICENSE_CODE_FIELD = "v83", "v540", "v541"
_UNDEFINED_LICENSE = "nd"  # abbreviates "not defined", not the NoDerivatives clause
_LICENSE_URL = re.compile(r"creativecommons\.org/licenses/([a-z-]+(?:/\d\.\d)?)", re.IGNORECASE)
_UNESCAPED_LESS_THAN = re.compile(r"<(?![!?]|/?[A-Za-z][\w:-]*(?:\s[^<>]*)?/?>)")
_BLOCK_TAG = re.compile(
    r"p|div|br|hr|h[1-6]|li|[ou]l|d[ltd]|t[rdh]|table|caption|blockquote|section"
)


def parse_record(record: ArticleRecord, *, language: str) -> Document | None:
    """Return the abstract and body in `language`, one paragraph per line, or None if empty."""
    language = language.lower()
    body = "\n".join(_extract_paragraphs((record.get("body") or {}).get(language) or ""))
    abstract_paragraphs = [
        paragraph
        for entry in _get_field(record, "article", _ABSTRACT_FIELD)
        if entry.get("l", "").lower() == language
        for paragraph in _extract_paragraphs(entry.get("a") or "")
        if paragraph not in body  # a body often starts with a copy of the abstract
    ]
    text = "\n".join([*abstract_paragraphs, body]).strip()
    return Document(record["code"], text, meta={"licence": _find_license(record)}) if text else None


def _find_license(record: ArticleRecord) -> str | None:
    """Return a Creative Commons code such as by-nc/4.0: the article's, or else the journal's."""
    candidates = [
        record.get("license") or "",
        *_find_linked_licenses(record, "article"),
        *(entry.get("_", "") for entry in _get_field(record, "title", _LICENSE_CODE_FIELD)),
        *_find_linked_licenses(record, "title"),
    ]
    codes = (candidate.lower() for candidate in candidates)
    return next((code for code in codes if code not in ("", _UNDEFINED_LICENSE)), None)


def _find_linked_licenses(record: ArticleRecord, section: str) -> list[str]:
    notices = (entry.get("t", "") for entry in _get_field(record, section, _LICENSE_HTML_FIELD))
    return _LICENSE_URL.findall(" ".join(notices))


def _get_field(record: ArticleRecord, section: str, field_tag: str) -> list[dict[str, str]]:
    return (record.get(section) or {}).get(field_tag) or []


def _extract_paragraphs(html: str) -> list[str]:
    """Return the non-empty paragraphs of `html`, with whitespace normalized."""
    parser = _ParagraphParser()
    parser.feed(_UNESCAPED_LESS_THAN.sub("&lt;", html))  # "T<N" would otherwise open a tag
    parser.close()
    paragraphs = (" ".join("".join(text_nodes).split()) for text_nodes in parser.paragraphs)
    return list(filter(None, paragraphs))


class _ParagraphParser(HTMLParser):
    """Collect text nodes by paragraph, skipping scripts, styles and bibliographic references.

    SciELO encloses each reference in the comments `ref` and `end-ref`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[list[str]] = [[]]
        self._is_in_script_or_style = False
        self._reference_start_index: int | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)  # an opening block tag also ends the current paragraph
        self._is_in_script_or_style = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._is_in_script_or_style = False
        if _BLOCK_TAG.fullmatch(tag):
            self.paragraphs.append([])

    def handle_data(self, data: str) -> None:
        if not self._is_in_script_or_style:
            self.paragraphs[-1].append(data)

    def handle_comment(self, data: str) -> None:
        if data.strip() == "ref":
            self._reference_start_index = len(self.paragraphs)
            self.paragraphs.append([])
        elif data.strip() == "end-ref" and self._reference_start_index is not None:
            self.paragraphs[self._reference_start_index :] = [[]]
            self._reference_start_index = None
