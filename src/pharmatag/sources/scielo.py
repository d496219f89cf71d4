"""Fetch SciELO articles through the ArticleMeta API."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import orjson
import requests

from pharmatag.document import Document
from pharmatag.sources import http_client
from pharmatag.sources.cache import get_or_fetch, make_cache_key
from pharmatag.sources.errors import MalformedRecordError, SourceError, TransientError
from pharmatag.sources.scielo_records import ArticleRecord, parse_record
from pharmatag.utils.progress import ProgressBar

logger = logging.getLogger(__name__)

_MAX_CONSECUTIVE_FAILURES = 10
_PAGE_SIZE = 1000  # the server's maximum
_UNUSED_FIELDS = ("citations", "issue")  # not cached, because they are most of a record's size


def fetch_articles(
    api: str,
    *,
    collection: str,
    language: str,
    max_articles: int,
    requests_per_second: float,
    cache: Path | None,
    min_characters: int = 0,
    contact: str = "",
) -> list[Document]:
    """Return a deterministic sample of `max_articles` articles of `collection`, in listing order.

    An article needs `min_characters` of text in `language`; raise `SourceError` if none qualifies.
    `api` is the base URL of ArticleMeta, and `contact` is sent in the User-Agent header. Responses
    are stored in the directory `cache`; pass None for a server whose URL is reused for other data.
    """
    with http_client.open_session(api, contact=contact) as session:
        client = _ArticleMetaClient(session, api, collection, 1 / requests_per_second, cache)
        index_by_code = {code: index for index, code in enumerate(client.iter_codes())}
        # The listing is sorted by processing date, so its first articles are not representative.
        articles = client.iter_articles(sorted(index_by_code, key=make_cache_key), language)
        sample = islice(
            (article for article in articles if len(article.text) >= min_characters), max_articles
        )
        documents = list(ProgressBar(sample, desc="SciELO", unit="article"))
    logger.info(
        "SciELO lists %d articles; of %d requested, %d were kept, %d had too little text, "
        "and %d failed.",
        len(index_by_code),
        client.requested_count,
        len(documents),
        client.requested_count - len(documents) - client.failure_count,
        client.failure_count,
    )
    if not documents:
        raise SourceError(
            api,
            f"no article in {collection=} has text in {language=} with {min_characters=}; "
            f"{client.failure_count} articles failed",
        )
    return sorted(documents, key=lambda document: index_by_code[document.id])


@dataclass(slots=True)
class _ArticleMetaClient:
    session: requests.Session
    base_url: str
    collection: str
    request_interval_seconds: float
    cache_directory: Path | None
    next_request_time: float = 0.0  # on the `time.monotonic` clock
    requested_count: int = 0  # articles
    failure_count: int = 0

    def iter_codes(self) -> Iterator[str]:
        """Yield each article code once. Pages can overlap, because the sort order has ties."""
        seen_codes: set[str] = set()
        offset, previous_page = 0, None
        while page := self._fetch_page(offset):
            if page == previous_page:
                raise SourceError(self.base_url, f"the server repeated the same page at {offset=}")
            yield from (code for code in dict.fromkeys(page) if code not in seen_codes)
            seen_codes.update(page)
            offset, previous_page = offset + len(page), page  # the server may reduce the page size

    def iter_articles(self, codes: Iterable[str], language: str) -> Iterator[Document]:
        """Yield the articles with `codes` that have text in `language`, skipping failed ones.

        A faulty record causes a permanent status 500, which differs from an outage only in that
        other articles succeed. Raise `SourceError` after `_MAX_CONSECUTIVE_FAILURES` failures.
        """
        consecutive_failure_count = 0
        for code in codes:
            self.requested_count += 1
            try:
                document = self._fetch_article(code, language)
            except (TransientError, MalformedRecordError) as error:
                self.failure_count += 1
                consecutive_failure_count += 1
                if consecutive_failure_count == _MAX_CONSECUTIVE_FAILURES:
                    reason = f"{consecutive_failure_count} consecutive articles failed: {error}"
                    raise SourceError(self.base_url, reason) from None
                logger.warning("%s; skipping the article", error)
                continue
            consecutive_failure_count = 0
            if document is not None:
                yield document

    def _fetch_article(self, code: str, language: str) -> Document | None:
        """Return the article `code`, or None if it was withdrawn or has no text in `language`."""

        def validate_record(record: ArticleRecord | None) -> ArticleRecord | None:
            if record is None:
                return None
            if record["code"] != code:
                raise TransientError(self.base_url, f"the response for {code=} is another article")
            return {name: value for name, value in record.items() if name not in _UNUSED_FIELDS}

        record = self._get_json("article/", validate_record, code=code, body="true")
        try:
            return parse_record(record, language=language) if record else None
        except AttributeError, TypeError:
            raise MalformedRecordError(self.base_url, f"the record {code!r} is malformed") from None

    def _fetch_page(self, offset: int) -> list[str]:
        """Return the article codes from `offset`, or [] after the last page."""

        def parse_page(page: dict[str, Any]) -> list[str]:
            codes = [entry["code"] for entry in page["objects"]]
            if not codes and offset < (total := page.get("meta", {}).get("total", 0)):
                raise TransientError(self.base_url, f"the listing ended at {offset=} of {total=}")
            if not codes and not offset:
                raise SourceError(self.base_url, f"collection {self.collection!r} has no articles")
            return codes

        return self._get_json("article/identifiers/", parse_page, offset=offset, limit=_PAGE_SIZE)

    def _get_json[Result](
        self, path: str, parse_json: Callable[[Any], Result], **parameters: str | int
    ) -> Result:
        """Return `parse_json` of the JSON at `path`. A response that it rejects is not cached."""
        query = urlencode({"collection": self.collection, **parameters})
        url = f"{self.base_url.rstrip('/')}/{path}?{query}"

        def send_request() -> Result:
            http_client.sleep(max(self.next_request_time - time.monotonic(), 0))
            self.next_request_time = time.monotonic() + self.request_interval_seconds
            response = self.session.get(url, timeout=http_client.TIMEOUT_SECONDS)
            http_client.check_status(url, response)
            try:
                return parse_json(orjson.loads(response.content))
            except orjson.JSONDecodeError, AttributeError, KeyError, TypeError:
                raise TransientError(url, "the response is not ArticleMeta JSON") from None

        return get_or_fetch(
            self.cache_directory, url, lambda: http_client.call_with_retries(url, send_request)
        )
