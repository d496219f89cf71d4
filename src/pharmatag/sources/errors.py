"""Exceptions that the source clients raise."""

from pharmatag.errors import PharmatagError


class SourceError(PharmatagError):
    """A source returned no response, or an incomplete or invalid one."""

    def __init__(self, url: str, reason: str) -> None:
        super().__init__(f"{url}: {reason}")
        self.reason = reason


class MalformedRecordError(SourceError):
    """One record of a source does not have the expected structure."""


class TransientError(SourceError):
    """A request failed, and a retry may succeed."""


class QueryTimeoutError(TransientError):
    """A SPARQL endpoint aborted a query. A smaller query may finish."""


class RateLimitError(SourceError):
    """The server asked the client to retry after `delay_seconds`."""

    def __init__(self, url: str, reason: str, delay_seconds: float) -> None:
        super().__init__(url, reason)
        self.delay_seconds = delay_seconds
