"""Conversion of RTF and HTML in a document to plain text.

The converters are imported inside the functions, because most inputs contain no markup.
"""

import re
from contextlib import suppress

from pharmatag.formats.records import InvalidRecordError

_RTF_START = re.compile(r"[\s\ufeff]*\{\\rtf\d")
_BLOCK_TAGS = "html|body|p|div|table|tr|td|ul|ol|li|h[1-6]|pre|blockquote|section"
_INLINE_TAGS = "span|font|b|i|u|em|strong|sub|sup|a"
# Closing tags and line breaks identify HTML. A comparison or a placeholder such as <NAME> does not.
_HTML_BLOCK = re.compile(rf"</({_BLOCK_TAGS})>|<(br|p|html)\s*/?>", re.I)
_HTML_INLINE = re.compile(rf"</({_INLINE_TAGS})>", re.I)
_CLOSING_TAG = re.compile(r"</(\w+)\s*>")
_OPENING_BRACKET = re.compile(r"<(?![!?])(?:/?(\w+(?::\w+)?)(?:\s*|(\s[^<>=]*=[^<>]*))/?>)?")
# These tags are commonly left unclosed.
_COMMON_TAG = re.compile(rf"{_BLOCK_TAGS}|{_INLINE_TAGS}|br|hr|th|d[dt]|t?head|tbody|\w+:\w+", re.I)


def convert_markup(text: str) -> tuple[str, str] | None:
    """Return the name of the markup language and the plain text, or None if `text` is plain."""
    if _RTF_START.match(text):
        return "RTF", _convert_rtf(text)
    if "<" in text and (_HTML_BLOCK.search(text) or _HTML_INLINE.search(text)):
        return "HTML", _convert_html(text)
    return None


def _convert_rtf(text: str) -> str:
    from striprtf.striprtf import rtf_to_text

    try:
        plain_text: str = rtf_to_text(text.removeprefix("\ufeff"))
        # RTF stores a character outside the Basic Multilingual Plane as a surrogate pair.
        return plain_text.encode("utf-16", "surrogatepass").decode("utf-16").strip()
    except ValueError, LookupError, OverflowError:
        raise InvalidRecordError("the document is malformed RTF") from None


def _convert_html(text: str) -> str:
    from inscriptis import Inscriptis
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.model.config import ParserConfig
    from lxml.etree import LxmlError
    from lxml.html import HTMLParser, document_fromstring

    html = _escape_literal_brackets(text.removeprefix("\ufeff"))
    if not html.lstrip().startswith("<") or not _HTML_BLOCK.search(html):
        html = f'<div style="white-space: pre">{html}</div>'  # Its line breaks are significant.
    parser = HTMLParser(encoding="utf-8", huge_tree=True)
    with suppress(LxmlError, ValueError, RecursionError):
        tree = document_fromstring(html.encode(), parser)
        if not parser.error_log.filter_from_fatals():  # A fatal error truncates the tree.
            return Inscriptis(tree, ParserConfig(css=CSS_PROFILES["strict"])).get_text().strip()
    raise InvalidRecordError("the document is HTML that is malformed or nested too deeply")


def _escape_literal_brackets(html: str) -> str:
    """Escape each "<" that starts no tag. The parser would drop "<LLN or >" and "<TITLE>"."""
    from lxml.html.defs import tags

    closed_names = set(_CLOSING_TAG.findall(html))

    def escape_bracket(match: re.Match[str]) -> str:
        name, attributes = match[1] or "", match[2]
        is_element = name.lower() in tags and (attributes or name in closed_names)
        return match[0] if is_element or _COMMON_TAG.fullmatch(name) else f"&lt;{match[0][1:]}"

    return _OPENING_BRACKET.sub(escape_bracket, html)
