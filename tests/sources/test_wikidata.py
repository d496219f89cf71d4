import json
import logging
import random
import re

import pytest

from pharmatag.errors import PharmatagError
from pharmatag.sources import http_client, sparql, wikidata_client
from pharmatag.sources.errors import QueryTimeoutError, SourceError
from pharmatag.sources.local_servers import serve_rdf
from pharmatag.sources.wikidata import ItemLabel, fetch_names, validate_contact

GRAPH = """
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
wd:Q1 rdfs:label "proteína"@es .
wd:Q2 wdt:P279 wd:Q1, wd:Q3 ; rdfs:label "enzima"@es, "enzyme"@en .
wd:Q3 wdt:P279 wd:Q2 .
wd:Q4 wdt:P31 wd:Q3 ; rdfs:label "pepsina"@es ; skos:altLabel "PGA"@mul, "pepsina"@es-419 .
wd:Q5 wdt:P279 wd:Q2 ; skos:altLabel "renina"@es-MX .
wd:Q6 wdt:P31 wd:Q4 ; rdfs:label "an instance of an instance"@es .
"""
rng = random.Random(0)
EDGES = [
    (item, rng.choice(["P31", "P279", "P279"]), parent)
    for item in range(11, 130)
    for parent in (rng.choice([10, rng.randrange(10, 40)]), rng.randrange(10, 400))
]
TRUNCATED_RESULT = (
    b'{"results":{"bindings":[{"item":{"value":"http://wSPARQL-QUERY: queryStr=\nTimeoutException'
)


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "graph.ttl"
    triples = (
        f'wd:Q{item} wdt:{predicate} wd:Q{parent} ; rdfs:label "n{item}"@es .\n'
        for item, predicate, parent in EDGES
    )
    path.write_text(GRAPH + "".join(triples), encoding="utf-8")
    with serve_rdf(path) as url:
        yield url


@pytest.fixture
def set_batch_size(monkeypatch):
    def set_max_batch_size(batch_size):
        monkeypatch.setattr(wikidata_client, "_MAX_BATCH_SIZE", batch_size)

    return set_max_batch_size


def fetch_labels(url, classes=("Q1",), *, languages=("es",), cache=None):
    return fetch_names(url, classes, languages=languages, contact="lab@example.org", cache=cache)


def forward_request(endpoint, request):
    with http_client.open_session(endpoint) as session:
        headers = {"Accept": "application/sparql-results+json"}
        return 200, {}, session.get(endpoint, params=request.query, headers=headers).content


def get_batch_size(request):
    return len(re.findall(r"wd:Q", request.query["query"]))


def compute_expected_labels(root):
    classes = {root}
    for _ in EDGES:
        classes |= {
            item for item, predicate, parent in EDGES if predicate == "P279" and parent in classes
        }
    items = {item for item, _, parent in EDGES if parent in classes}
    return sorted(ItemLabel(f"Q{root}", f"Q{item}", f"n{item}") for item in items)


@pytest.mark.usefixtures("unreachable_proxy")
def test_fetch_names_returns_labels_and_aliases_of_descendants(endpoint):
    assert fetch_labels(endpoint, ["Q1", "Q999", "Q1"]) == [
        ItemLabel("Q1", "Q2", "enzima"),
        ItemLabel("Q1", "Q4", "PGA"),
        ItemLabel("Q1", "Q4", "pepsina"),
        ItemLabel("Q1", "Q5", "renina"),
    ]


@pytest.mark.parametrize("batch_size", [1, 3, 200])
def test_fetch_names_matches_brute_force(endpoint, batch_size, set_batch_size):
    set_batch_size(batch_size)
    assert fetch_labels(endpoint, ["Q10"]) == compute_expected_labels(10)


@pytest.mark.parametrize(
    "failure",
    [
        (200, {}, TRUNCATED_RESULT),
        (200, {"Content-Length": 999}, b"{"),
        (500, {}, b"trace"),
        (504, {}, b""),
        (413, {}, b""),
        (429, {}, b'{"status":"ERROR","exception":"Operation timed out"}'),
    ],
)
def test_fetch_names_splits_aborted_queries_without_loss(endpoint, start_server, failure):
    def handle_request(request):
        response = forward_request(endpoint, request)
        return failure if len(json.loads(response[2])["results"]["bindings"]) > 20 else response

    server = start_server(handle_request)
    assert fetch_labels(server.url, ["Q10"]) == compute_expected_labels(10)
    assert any(not request.query["query"].endswith("OFFSET 0") for request in server.requests)


def test_fetch_names_reduces_batch_size_and_reuses_it_from_cache(endpoint, start_server, tmp_path):
    server = start_server(
        lambda request: (
            (504, {}, b"") if get_batch_size(request) > 10 else forward_request(endpoint, request)
        )
    )
    assert fetch_labels(server.url, ["Q10"], cache=tmp_path) == compute_expected_labels(10)
    request_count = len(server.requests)
    assert sum(get_batch_size(request) > 10 for request in server.requests) < request_count / 4
    assert fetch_labels(server.url, ["Q10"], cache=tmp_path) == compute_expected_labels(10)
    assert len(server.requests) == request_count


def test_fetch_names_restores_batch_size_after_overload(endpoint, start_server, set_batch_size):
    set_batch_size(4)
    server = start_server(
        lambda request: (
            (500, {}, b"") if len(server.requests) == 1 else forward_request(endpoint, request)
        )
    )
    assert fetch_labels(server.url, ["Q10"]) == compute_expected_labels(10)
    assert get_batch_size(server.requests[-2]) == 4


def test_fetch_names_sorts_pages_if_row_order_varies(endpoint, start_server, set_batch_size):
    def handle_request(request):
        if "ORDER BY" not in request.query["query"]:
            order_clause = f'ORDER BY MD5(CONCAT(STR(?value), "{len(server.requests)}")) LIMIT'
            request.query["query"] = request.query["query"].replace("LIMIT", order_clause)
        return forward_request(endpoint, request)

    set_batch_size(2)
    server = start_server(handle_request)
    assert fetch_labels(server.url, ["Q10"]) == compute_expected_labels(10)


def test_fetch_names_waits_for_long_retry_after_and_then_throttles(
    endpoint, start_server, sleep_durations
):
    def handle_request(request):
        if request_times and sum(sleep_durations) - request_times[-1] < 60:
            return 429, {"Retry-After": 1000}, b""
        request_times.append(sum(sleep_durations))
        return forward_request(endpoint, request)

    request_times = []
    assert fetch_labels(start_server(handle_request).url) == fetch_labels(endpoint)
    assert sleep_durations == [1000] + [60] * (len(request_times) - 2)


def test_fetch_names_logs_request_estimate(endpoint, start_server, set_batch_size, caplog):
    set_batch_size(10)
    caplog.set_level(logging.INFO)
    server = start_server(lambda request: forward_request(endpoint, request))
    fetch_labels(server.url, ["Q10"])
    (estimate,) = re.findall(r"names: about (\d+) more requests, estimated time 0:", caplog.text)
    name_query_count = sum("LANG" in request.query["query"] for request in server.requests)
    assert int(estimate) == pytest.approx(name_query_count - 1, abs=1)


def test_fetch_names_repeats_query_after_redirect(endpoint, start_server):
    server = start_server(lambda _: (301, {"Location": endpoint}, b""))
    assert fetch_labels(server.url) == fetch_labels(endpoint)


def test_fetch_names_accepts_any_iri_and_rejects_blank_node(tmp_path):
    path = tmp_path / "graph.ttl"
    path.write_text(f'{GRAPH} <urn:x:a> wdt:P31 wd:Q1 ; rdfs:label "a"@es . [] wdt:P31 wd:Q7 .')
    with serve_rdf(path) as url:
        assert ItemLabel("Q1", "urn:x:a", "a") in fetch_labels(url)
        with pytest.raises(SourceError, match="blank node"):
            fetch_labels(url, ["Q7"])


@pytest.mark.parametrize("contact", ["", "pharmatag user", "lab@", "@lab", "https://"])
def test_validate_contact_requires_email_or_url_for_remote_endpoint(contact):
    with pytest.raises(PharmatagError, match=f"wikidata.contact is {contact!r}"):
        validate_contact("https://example.org/sparql", contact)
    validate_contact("http://127.0.0.1/sparql", contact)
    for suffix in (" <lab@example.org>", " https://example.org/lab"):
        validate_contact("https://example.org/sparql", contact + suffix)


def test_execute_select_raises_query_timeout_on_read_timeout(closed_port, monkeypatch):
    closed_port.socket.listen()
    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", (0.05, 0.05))
    with pytest.raises(QueryTimeoutError):
        sparql.execute_select(closed_port.url, "SELECT * {}", [], contact="")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (TRUNCATED_RESULT, "truncated"),
        (b"<html>Log in</html>", "not JSON"),
        (b'{"error":1}', "no bindings"),
    ],
)
def test_fetch_names_does_not_cache_invalid_response(start_server, tmp_path, body, message):
    server = start_server(lambda _: (200, {}, body))
    with pytest.raises(SourceError, match=message):
        fetch_labels(server.url, cache=tmp_path)
    assert len(server.requests) <= 12  # 7 batch size reductions and 5 attempts
    assert not list(tmp_path.iterdir())


def test_fetch_names_retries_rate_limit_and_resumes_from_cache(endpoint, start_server, tmp_path):
    failures = {1: (429, {"Retry-After": 0}, b""), 4: (403, {}, b"banned")}
    server = start_server(
        lambda request: failures.get(len(server.requests)) or forward_request(endpoint, request)
    )
    with pytest.raises(SourceError, match="403"):
        fetch_labels(server.url, cache=tmp_path)
    assert fetch_labels(server.url, cache=tmp_path) == fetch_labels(endpoint)
    queries = [request.query["query"] for request in server.requests]
    assert len(queries) == len(set(queries)) + len(failures)


def test_fetch_names_sends_contact_in_user_agent(endpoint, start_server):
    server = start_server(lambda request: forward_request(endpoint, request))
    fetch_labels(server.url)
    user_agent = server.requests[0].headers["User-Agent"]
    assert re.fullmatch(r"pharmatag/\S+ \(.*bot.*lab@example.org\) SPARQLWrapper/\S+", user_agent)


def test_fetch_names_rejects_empty_result(endpoint):
    with pytest.raises(SourceError, match="no names"):
        fetch_labels(endpoint, ["Q999"])


@pytest.mark.parametrize(
    ("classes", "languages"),
    [(["Q1 }"], ["es"]), (["Q1\n"], ["es"]), ([], ["es"]), (["Q1"], ['es")']), (["Q1"], "es")],
)
def test_fetch_names_validates_parameters_before_querying(start_server, classes, languages):
    server = start_server(lambda _: (400, {}, b""))
    with pytest.raises(PharmatagError, match="expected"):
        fetch_labels(server.url, classes, languages=languages)
    assert not server.requests


def test_execute_select_parses_recorded_response(start_server, shared_data):
    body = (shared_data / "service-replies" / "wikidata_labels_aliases.json").read_bytes()
    url = start_server(lambda _: (200, {}, body)).url
    rows = sparql.execute_select(url, "SELECT * {}", ["item", "itemLabel"], contact="")
    assert len(rows) == 50
    assert all(item.startswith("http://www.wikidata.org/entity/Q") for item, _ in rows)
