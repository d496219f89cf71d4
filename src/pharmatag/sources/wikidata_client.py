"""Match a triple pattern for many Wikidata ids, with an adaptive batch size and request rate."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path

from pharmatag.sources import http_client
from pharmatag.sources.cache import get_or_fetch
from pharmatag.sources.errors import QueryTimeoutError, RateLimitError
from pharmatag.sources.sparql import Rows, execute_select
from pharmatag.utils.progress import ProgressBar

logger = logging.getLogger(__name__)

ENTITY_PREFIX = "http://www.wikidata.org/entity/"
_PREFIX_DECLARATIONS = f"""PREFIX wd: <{ENTITY_PREFIX}>
PREFIX wdt: <http://www.wikidata.org/prop/direct/>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>"""

_MAX_BATCH_SIZE = 10_000  # ids per query; the request body is then about 160 kB
_ROWS_PER_ID = 10  # The LIMIT of a query is the batch size times this factor.
_BATCH_SIZE_DIVISOR = 4
_BATCH_GROWTH_PERIOD = 8  # consecutive successful queries
_MAX_DELAY_SECONDS = 60  # Wikidata's strictest known limit is one request per minute.
_DELAY_DECAY_PERIOD = 50  # consecutive successful queries


@dataclass(slots=True)
class WikidataClient:
    """A sequential client. A timeout reduces `batch_size`, and a rate limit adds a delay."""

    endpoint: str
    contact: str
    cache_directory: Path | None
    batch_size: int = field(default_factory=lambda: _MAX_BATCH_SIZE)
    delay_seconds: float = 0.0  # between a successful query and the next one
    consecutive_success_count: int = 0
    query_seconds: float | None = None  # the duration of the last successful query

    def iter_rows(
        self, description: str, ids: Iterable[str], *patterns: str
    ) -> Iterator[list[str]]:
        """Yield ?id and ?value for each match of each of `patterns`, with ?id bound to `ids`.

        Log an estimate after the first uncached batch, and whenever its parameters change.
        """
        terms = [f"<{item_id}>" if ":" in item_id else f"wd:{item_id}" for item_id in sorted(ids)]
        total_count, completed_count, logged_parameters = len(terms) * len(patterns), 0, None
        self.query_seconds = None
        with ProgressBar(desc=f"Wikidata {description}", total=total_count, delay=1) as progress:
            for pattern in patterns:
                start_index = 0
                while batch := terms[start_index : start_index + _MAX_BATCH_SIZE]:
                    id_count, rows = self._fetch_batch(batch, pattern)
                    yield from rows
                    start_index += id_count
                    completed_count += id_count
                    progress.update(id_count)
                    parameters = self.batch_size, self.delay_seconds
                    if self.query_seconds is not None and parameters != logged_parameters:
                        logged_parameters = parameters
                        self._log_estimate(description, total_count - completed_count)

    def _log_estimate(self, description: str, remaining_id_count: int) -> None:
        if request_count := math.ceil(remaining_id_count / self.batch_size):
            request_seconds = (self.query_seconds or 0) + self.delay_seconds
            logger.info(
                "Wikidata %s: about %d more requests, estimated time %s at %.1f s per request.",
                description,
                request_count,
                timedelta(seconds=math.ceil(request_count * request_seconds)),
                request_seconds,
            )

    def _fetch_batch(
        self, terms: Sequence[str], pattern: str, *, is_ordered: bool = False
    ) -> tuple[int, Rows]:
        """Return the length of the prefix of `terms` that was queried, and all of its rows."""
        build_query = partial(_build_query, pattern, is_ordered)
        batch_size, page = self._fetch_page(lambda size: build_query(terms[:size], 0, size))
        batch, rows, page_count = terms[:batch_size], [*page], 1
        while len(page) == batch_size * _ROWS_PER_ID:
            batch_size, page = self._fetch_page(partial(build_query, batch, len(rows)))
            rows += page
            page_count += 1
        # ORDER BY sorts the entire result for each page, so it is the fallback. The pages have a
        # fixed total length: if their order differs and a row is missing, another is duplicated.
        if page_count > 1 and not is_ordered and len(set(map(tuple, rows))) < len(rows):
            return self._fetch_batch(batch, pattern, is_ordered=True)
        return len(batch), rows

    def _fetch_page(self, build_query: Callable[[int], str]) -> tuple[int, Rows]:
        """Return a batch size at which `build_query(batch_size)` finishes, and the query's rows.

        The cache key is the query at the maximum size, so a rerun repeats no aborted query.
        """

        def execute_query() -> tuple[int, Rows]:
            if self.delay_seconds:
                http_client.sleep(self.delay_seconds)
            send_query = partial(self._send_query, build_query)
            rows = http_client.call_with_retries(self.endpoint, send_query)
            result = self.batch_size, rows
            self._record_success()
            return result

        cache_key = f"{self.endpoint}\n{build_query(_MAX_BATCH_SIZE)}"
        return get_or_fetch(self.cache_directory, cache_key, execute_query)

    def _send_query(self, build_query: Callable[[int], str]) -> Rows:
        """Return the rows of `build_query(batch_size)`, reducing `batch_size` on each timeout."""
        while True:
            query, start_time = build_query(self.batch_size), time.monotonic()
            try:
                rows = execute_select(self.endpoint, query, ("id", "value"), contact=self.contact)
            except RateLimitError as error:
                self.consecutive_success_count = 0
                delay_seconds = min(error.delay_seconds, _MAX_DELAY_SECONDS)
                self.delay_seconds = max(self.delay_seconds, delay_seconds)
                raise
            except QueryTimeoutError as error:
                if self.batch_size == 1:
                    raise
                self.consecutive_success_count = 0
                self.batch_size = max(self.batch_size // _BATCH_SIZE_DIVISOR, 1)
                logger.warning("%s; retrying with batch size %d", error, self.batch_size)
                if self.delay_seconds:
                    http_client.sleep(self.delay_seconds)
            else:
                self.query_seconds = time.monotonic() - start_time
                return rows

    def _record_success(self) -> None:
        """Periodically double `batch_size` and halve `delay_seconds`: an overload is temporary."""
        self.consecutive_success_count += 1
        if self.consecutive_success_count % _BATCH_GROWTH_PERIOD == 0:
            self.batch_size = min(self.batch_size * 2, _MAX_BATCH_SIZE)
        if self.consecutive_success_count % _DELAY_DECAY_PERIOD == 0:
            self.delay_seconds //= 2


def _build_query(
    pattern: str, is_ordered: bool, terms: Sequence[str], offset: int, batch_size: int
) -> str:
    """Return the query for the page at `offset` of the matches of `pattern` for `terms`."""
    order_clause = "ORDER BY ?id ?value " if is_ordered else ""
    return f"""{_PREFIX_DECLARATIONS}
SELECT ?id ?value WHERE {{
  VALUES ?id {{ {" ".join(terms)} }}
  {pattern}
}} {order_clause}LIMIT {batch_size * _ROWS_PER_ID} OFFSET {offset}"""
