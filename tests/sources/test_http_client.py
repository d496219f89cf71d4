import socket
import time
from email.utils import formatdate

import pytest

from pharmatag.sources import http_client
from pharmatag.sources.download import download_file
from pharmatag.sources.errors import SourceError
from pharmatag.sources.scielo import fetch_articles
from pharmatag.sources.wikidata import fetch_names


def fetch_wikidata(url):
    return fetch_names(url, ["Q1"], languages=["es"], contact="a@example.org", cache=None)


def fetch_scielo(url):
    options = {"collection": "esp", "language": "es", "max_articles": 1, "cache": None}
    return list(fetch_articles(url, requests_per_second=1e9, **options))


parametrize_sources = pytest.mark.parametrize(
    "fetch_source", [download_file, fetch_wikidata, fetch_scielo]
)


@parametrize_sources
def test_client_reports_refused_connection(fetch_source, closed_port, sleep_durations):
    with pytest.raises(SourceError, match=f"{closed_port.url}.*refused"):
        fetch_source(closed_port.url)
    assert [duration for duration in sleep_durations if duration > 0.1] == [1, 2, 4, 8]


@parametrize_sources
def test_client_times_out_on_unresponsive_host(fetch_source, closed_port, monkeypatch):
    closed_port.socket.listen()  # connections are never accepted
    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", (1, 0.02))
    with pytest.raises(SourceError, match=f"{closed_port.url}.*(timed out|not finish in time)"):
        fetch_source(closed_port.url)


@parametrize_sources
def test_client_reports_failed_name_resolution(fetch_source, closed_port, monkeypatch):
    def raise_resolution_error(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", raise_resolution_error)
    with pytest.raises(SourceError, match=r"Name or service not known\b"):
        fetch_source(closed_port.url)


@parametrize_sources
@pytest.mark.parametrize("url", ["corpus.zip", "http://[/corpus.zip", ""])
def test_client_rejects_malformed_url(fetch_source, url):
    with pytest.raises(SourceError, match="the request is invalid"):
        fetch_source(url)


@parametrize_sources
@pytest.mark.parametrize(
    ("status", "headers", "expected_delays"),
    [
        (429, {"Retry-After": 0}, [1] * 11),
        (429, {}, [60] * 11),
        (429, {"Retry-After": 1000}, [1000] * 11),
        (503, {"Retry-After": 7}, [7] * 11),
        (429, {"Retry-After": 86400}, []),
        (503, {}, [1, 2, 4, 8]),
        (403, {}, []),
        (404, {}, []),
    ],
)
def test_retry_policy_is_bounded_for_every_source(
    fetch_source, status, headers, expected_delays, start_server, sleep_durations
):
    server = start_server(lambda _: (status, headers, b"<html>"))
    with pytest.raises(SourceError, match=f"{server.url}.*returned {status}"):
        fetch_source(server.url)
    assert [duration for duration in sleep_durations if duration > 0.1] == expected_delays
    assert len(server.requests) == len(expected_delays) + 1


def test_rate_limit_does_not_consume_transient_attempts(start_server, sleep_durations, caplog):
    statuses = iter([429] * 6 + [500] * 4 + [200])
    server = start_server(lambda _: (next(statuses), {}, b"content"))
    assert download_file(f"{server.url}/a.zip").read_bytes() == b"content"
    assert sleep_durations == [60] * 6 + [1, 2, 4, 8]
    assert "429 Too Many Requests; retrying in 60 s" in caplog.text


def test_retry_after_accepts_http_date(start_server, sleep_durations):
    headers = {"Retry-After": formatdate(time.time() + 300, usegmt=True)}
    statuses = iter([429, 200])
    download_file(f"{start_server(lambda _: (next(statuses), headers, b'content')).url}/a.zip")
    assert sleep_durations == pytest.approx([300], abs=30)


@parametrize_sources
def test_status_error_quotes_plain_text_body(fetch_source, start_server):
    server = start_server(lambda _: (403, {"Content-Type": "text/plain"}, b"Banned until 12:00"))
    with pytest.raises(SourceError, match="403 Forbidden: 'Banned until 12:00'"):
        fetch_source(server.url)


def test_open_session_escapes_contact():
    session = http_client.open_session("http://localhost", contact="josé@example.org\r\nX: 1")
    assert session.headers["User-Agent"].isascii()
    assert session.headers["User-Agent"].isprintable()


@pytest.mark.parametrize(
    ("host", "expected"),
    [("localhost", False), ("127.0.0.1:80", False), ("[::1]", False), ("example.org", True)],
)
def test_open_session_uses_proxy_except_for_loopback(host, expected):
    assert http_client.open_session(f"http://{host}/").trust_env == expected
