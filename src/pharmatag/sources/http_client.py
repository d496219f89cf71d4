"""The HTTP session, status handling and retry policy that all source clients share."""

import ipaddress
import logging
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from time import sleep
from urllib.parse import quote, urlsplit

import requests
import tenacity
import urllib3

from pharmatag.sources.errors import RateLimitError, SourceError, TransientError

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = (10, 70)  # (connect, read); Wikidata aborts a query after 60 s
_MAX_ATTEMPTS = 5
_MAX_RATE_LIMITED_ATTEMPTS = 12
_DEFAULT_RETRY_AFTER_SECONDS = 60  # Wikidata's recommendation for a 429 without Retry-After
_MAX_RETRY_AFTER_SECONDS = 3600
_MAX_QUOTED_BODY_LENGTH = 300

CONNECTION_ERRORS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    requests.exceptions.ContentDecodingError,
    urllib3.exceptions.HTTPError,
)


def open_session(url: str, *, contact: str = "") -> requests.Session:
    """Return a session for requests to `url`, with `contact` in its User-Agent header."""
    session = requests.Session()
    user_agent = f"pharmatag/{version('pharmatag')}"
    # Wikimedia asks a bot to identify itself; a file host may reject a bot without a contact.
    if contact := quote(contact.strip(), safe=" @:/+?=&#%"):
        user_agent += f" (research bot for medical text mining; {contact})"
    session.headers["User-Agent"] = user_agent
    # A proxy from the environment cannot connect to this machine's loopback interface.
    session.trust_env = not is_loopback_url(url)
    return session


def is_loopback_url(url: str) -> bool:
    """Return whether the host of `url` is `localhost` or a loopback address."""
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:  # The host is a domain name, or the URL is malformed.
        return False


def check_status(url: str, response: requests.Response) -> None:
    """Raise the `SourceError` subclass for the status of `response`, unless the status is 200."""
    status = response.status_code
    if status == 200:
        return
    reason = f"the server returned {status} {response.reason}"
    if response.headers.get("Content-Type", "").startswith(("text/plain", "application/json")):
        reason += f": {response.text[:_MAX_QUOTED_BODY_LENGTH]!r}"
    if status == 429 or (status == 503 and "Retry-After" in response.headers):
        delay_seconds: float = _DEFAULT_RETRY_AFTER_SECONDS
        with suppress(urllib3.exceptions.InvalidHeader):
            delay_seconds = urllib3.Retry().parse_retry_after(
                response.headers.get("Retry-After", "")
            )
        if delay_seconds <= _MAX_RETRY_AFTER_SECONDS:
            raise RateLimitError(url, reason, max(delay_seconds, 1))  # Wikidata rounds down to 0
        reason += f"; Retry-After exceeds the limit of {_MAX_RETRY_AFTER_SECONDS} s"
    elif status == 408 or status >= 500:
        raise TransientError(url, reason)
    raise SourceError(url, reason)


def call_with_retries[Result](url: str, send_request: Callable[[], Result]) -> Result:
    """Return the result of `send_request`, retrying transient failures and rate-limited requests.

    The two kinds of failure have separate attempt limits. Raise `SourceError` at either limit.
    """
    retry_rate_limited = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(RateLimitError),
        stop=tenacity.stop_after_attempt(_MAX_RATE_LIMITED_ATTEMPTS),
        wait=lambda state: state.outcome.exception().delay_seconds,  # type: ignore[union-attr]
        sleep=sleep,
        before_sleep=_log_retry,
        reraise=True,
    )
    retry_transient = retry_rate_limited.copy(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS),
        wait=tenacity.wait_exponential(),
    )
    return retry_transient(retry_rate_limited, _call_and_translate_errors, url, send_request)


def _call_and_translate_errors[Result](url: str, send_request: Callable[[], Result]) -> Result:
    """Call `send_request`, and raise the HTTP libraries' exceptions as `SourceError`."""
    try:
        return send_request()
    except CONNECTION_ERRORS as error:
        root_cause: BaseException = error
        while cause := root_cause.__cause__ or root_cause.__context__:
            root_cause = cause
        reason = f"the request failed with {type(error).__name__}: {root_cause}"
        raise TransientError(url, reason) from None
    except (requests.RequestException, ValueError) as error:  # a malformed URL or a redirect loop
        raise SourceError(url, f"the request is invalid: {error}") from None


def _log_retry(state: tenacity.RetryCallState) -> None:
    error = state.outcome and state.outcome.exception()
    logger.warning("%s; retrying in %.0f s", error, state.upcoming_sleep)
