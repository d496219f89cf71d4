"""Execute a SPARQL SELECT query, and classify the endpoint's failures."""

from collections.abc import Sequence
from urllib.parse import urljoin
from urllib.request import Request

import orjson
import requests
from SPARQLWrapper import JSON, POST, SPARQLWrapper, __version__

from pharmatag.sources import http_client
from pharmatag.sources.errors import QueryTimeoutError, TransientError

Rows = list[list[str]]

_ABORTED_QUERY_STATUSES = (413, 500, 504)  # a request that is too large, or a server-side timeout
_MAX_REDIRECTS = 5


def execute_select(endpoint: str, query: str, variables: Sequence[str], *, contact: str) -> Rows:
    """Send `query` once, and return the values of `variables` in each result row.

    Raise `QueryTimeoutError` if the query times out or its result is truncated.
    """
    response = _send_query(endpoint, query, contact)
    # QLever reports a timeout as a 429 with a JSON error and no Retry-After header.
    if response.status_code in _ABORTED_QUERY_STATUSES or (
        response.status_code == 429
        and "Retry-After" not in response.headers
        and b'"exception"' in response.content
    ):
        raise QueryTimeoutError(endpoint, f"the query aborted with status {response.status_code}")
    http_client.check_status(endpoint, response)
    try:
        bindings = orjson.loads(response.content)["results"]["bindings"]
        return [[binding[variable]["value"] for variable in variables] for binding in bindings]
    except orjson.JSONDecodeError:
        # On a timeout, Wikidata truncates the JSON and appends a stack trace, with status 200.
        if response.content.lstrip().startswith(b"{") or b"TimeoutException" in response.content:
            raise QueryTimeoutError(endpoint, "the query result is truncated") from None
        raise TransientError(endpoint, "the response is not JSON; check the endpoint") from None
    except KeyError, TypeError:
        raise TransientError(endpoint, f"the response has no bindings of {variables}") from None


def _send_query(endpoint: str, query: str, contact: str) -> requests.Response:
    """Send the request that SPARQLWrapper builds for `query`, following redirects.

    SPARQLWrapper's own transport can bypass a proxy only through environment variables, so the
    request goes through the shared session.
    """
    with http_client.open_session(endpoint, contact=contact) as session:
        user_agent = f"{session.headers['User-Agent']!s} SPARQLWrapper/{__version__}"
        client = SPARQLWrapper(endpoint, returnFormat=JSON, agent=user_agent)
        client.setOnlyConneg(True)
        client.setMethod(POST)
        client.setQuery(query)
        request = client._createRequest()
        url = request.full_url
        for _ in range(_MAX_REDIRECTS):
            response = _post_request(session, url, request)
            if not response.is_redirect:
                break
            url = urljoin(url, response.headers["Location"])
    return response


def _post_request(session: requests.Session, url: str, request: Request) -> requests.Response:
    """Send the headers and the body of `request` to `url`, and read the response body."""
    assert isinstance(request.data, bytes)
    response = None
    try:
        response = session.post(
            url,
            data=request.data,
            headers=request.headers,
            stream=True,
            allow_redirects=False,  # `requests` would follow a 301 or 302 with an empty GET.
            timeout=http_client.TIMEOUT_SECONDS,
        )
        _ = response.content
    except http_client.CONNECTION_ERRORS as error:
        if response is None and not isinstance(error, requests.ReadTimeout):
            raise  # the connection failed before the query ran
        raise QueryTimeoutError(url, "the query did not finish in time") from None
    return response
