import json
import logging
from xml.etree import ElementTree

import pytest

from pharmatag.sources import scielo
from pharmatag.sources.errors import SourceError
from pharmatag.sources.local_servers import serve_articles
from pharmatag.sources.scielo import fetch_articles
from pharmatag.sources.scielo_records import parse_record

LICENSE_LINK = [{"t": '<a href="http://creativecommons.org/licenses/by-nc-nd/4.0/">'}]


def make_record(code, body="<p>Texto.</p>", *, language="es", **fields):
    return {"code": code, "collection": "esp", "body": {language: body}, **fields}


def fetch_documents(api, **options):
    defaults = {"collection": "esp", "language": "es", "max_articles": 99, "cache": None}
    return list(fetch_articles(api, **{**defaults, "requests_per_second": 1e9, **options}))


def serve_records(tmp_path, records):
    path = tmp_path / "articles.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return serve_articles(path)


def make_article_meta_handler(codes, *, total=None):
    """Return a handler that lists `codes` in pages of two, ignoring the requested limit."""

    def handle_request(request):
        if code := request.query.get("code"):
            content = None if code == "withdrawn" else make_record(code)
        else:
            page = [{"code": code} for code in codes[int(request.query["offset"]) :][:2]]
            content = {"meta": {"total": total} if total else {}, "objects": page}
        return 200, {}, json.dumps(content).encode()

    return handle_request


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>Uno\n dos</p><p>&nbsp;</p><P>tres<br/>cuatro", "Uno dos\ntres\ncuatro"),
        ("<font>L</font>a vitamina B<sub>12</sub> &aacute;", "La vitamina B12 á"),
        ("p<0,05 y T<N, con n>3", "p<0,05 y T<N, con n>3"),
        ("<table><tr><td>litio</td><td>3</td></tr></table>", "litio\n3"),
        ("<script>a<b</script><style>p{}</style>Texto", "Texto"),
        ("Fin<!-- ref --><p>1. Autor.<!-- end-ref --></p><p>Nota", "Fin\nNota"),
        ("Fin<!-- ref --><p>Sin cierre", "Fin\nSin cierre"),
    ],
)
def test_parse_record_returns_one_paragraph_per_line(html, text):
    assert parse_record(make_record("a", html), language="es").text == text


def test_parse_record_includes_abstract_in_language_once():
    article = {"v83": [{"l": "en", "a": "Summary."}, {"l": "es"}, {"l": "es", "a": "Resumen."}]}
    for body in ("<p>Texto.", "<p>Resumen.<p>Texto."):
        document = parse_record(make_record("a", body, article=article), language="es")
        assert document.text == "Resumen.\nTexto."
    assert parse_record(make_record("a", article=article), language="pt") is None


@pytest.mark.parametrize(
    ("fields", "licence"),
    [
        ({"license": "by/3.0", "article": {"v540": LICENSE_LINK}}, "by/3.0"),
        ({"article": {"v540": LICENSE_LINK}, "title": {"v541": [{"_": "BY/4.0"}]}}, "by-nc-nd/4.0"),
        ({"title": {"v541": [{"_": "BY/4.0"}], "v540": LICENSE_LINK}}, "by/4.0"),
        ({"title": {"v541": [{"_": "nd"}], "v540": LICENSE_LINK}}, "by-nc-nd/4.0"),
        ({"title": {"v541": [{"_": "nd"}]}}, None),
    ],
)
def test_parse_record_prefers_article_license(fields, licence):
    assert parse_record(make_record("a", **fields), language="es").meta == {"licence": licence}


@pytest.mark.usefixtures("unreachable_proxy")
def test_fetch_articles_paginates_and_limits_matching_articles(tmp_path, monkeypatch):
    monkeypatch.setattr(scielo, "_PAGE_SIZE", 2)
    records = [
        make_record("a"),
        make_record("b", language="pt"),
        make_record("c", collection="chl"),
    ]
    with serve_records(
        tmp_path, [*records, make_record("d"), make_record("e"), make_record("f")]
    ) as api:
        assert [document.id for document in fetch_documents(api)] == list("adef")
        assert len(fetch_documents(api[:-1], max_articles=2)) == 2
        with pytest.raises(SourceError, match="'spa' has no articles"):
            fetch_documents(api, collection="spa")
        with pytest.raises(SourceError, match="has text in language='en'"):
            fetch_documents(api, language="en")


def test_fetch_articles_skips_duplicate_and_withdrawn_articles(start_server):
    server = start_server(make_article_meta_handler(["a", "b", "b", "withdrawn", "c"]))
    assert [document.id for document in fetch_documents(server.url)] == list("abc")


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((500, {}, b""), "returned 500"),
        ((200, {}, b'{"code":"z"}'), "another article"),
        ((200, {}, b'{"code":"b","body":1}'), "malformed"),
    ],
)
def test_fetch_articles_skips_and_counts_failed_article(start_server, caplog, failure, message):
    caplog.set_level(logging.INFO)
    handle_request = make_article_meta_handler(list("abc"))
    server = start_server(
        lambda request: failure if request.query.get("code") == "b" else handle_request(request)
    )
    assert [document.id for document in fetch_documents(server.url)] == list("ac")
    assert message in caplog.text
    assert "of 3 requested, 2 were kept, 0 had too little text, and 1 failed" in caplog.text


def test_fetch_articles_stops_only_after_consecutive_failures(start_server, monkeypatch):
    def handle_request(request):
        code = request.query.get("code")
        if code and code_indexes.setdefault(code, len(code_indexes)) in (0, 2, 4, 5):
            return 500, {}, b""
        return make_article_meta_handler(list("abcdefg"))(request)

    code_indexes = {}
    monkeypatch.setattr(scielo, "_MAX_CONSECUTIVE_FAILURES", 2)
    with pytest.raises(SourceError, match=r"2 consecutive articles failed.*returned 500"):
        fetch_documents(start_server(handle_request).url)
    assert len(code_indexes) == 6


def test_fetch_articles_samples_independently_of_listing_order(tmp_path):
    records = [make_record(str(index), "Texto." * (1 + index % 2)) for index in range(40)]
    samples = []
    for listing in (records, records[::-1]):
        with serve_records(tmp_path, listing) as api:
            documents = fetch_documents(api, max_articles=5, min_characters=7)
        samples.append([int(document.id) for document in documents])
    assert samples[0] == sorted(samples[1])
    assert [index % 2 for index in samples[0]] == [1] * 5


def test_fetch_articles_sends_contact_in_user_agent(start_server):
    server = start_server(make_article_meta_handler(["a"]))
    fetch_documents(server.url, contact="lab@example.org")
    assert all("lab@example.org" in request.headers["User-Agent"] for request in server.requests)


def test_fetch_articles_applies_rate_limit(start_server, sleep_durations):
    server = start_server(make_article_meta_handler(list("abc")))
    fetch_documents(server.url, requests_per_second=0.001)
    assert sleep_durations == pytest.approx([0] + [1000] * (len(server.requests) - 1), rel=0.05)


def test_fetch_articles_requests_only_uncached_responses(start_server, tmp_path):
    handle_request = make_article_meta_handler(list("abc"))
    failures = {4: (200, {}, b'{"co'), 6: (403, {}, b"")}
    server = start_server(
        lambda request: failures.get(len(server.requests)) or handle_request(request)
    )
    with pytest.raises(SourceError, match="403"):
        fetch_documents(server.url, cache=tmp_path)
    assert [document.id for document in fetch_documents(server.url, cache=tmp_path)] == list("abc")
    assert len(server.requests) == 3 + 3 + len(failures)  # listing pages, articles and failures


@pytest.mark.parametrize(
    ("handle_request", "message"),
    [
        (make_article_meta_handler(list("ab"), total=5), "ended at offset=2 of total=5"),
        (lambda _: (200, {}, b"<html>"), "not ArticleMeta JSON"),
        (lambda _: (200, {}, b'{"code":"a","objects":[{"code":"a"}]}'), "same page"),
    ],
)
def test_fetch_articles_rejects_invalid_responses(start_server, handle_request, message):
    with pytest.raises(SourceError, match=message):
        fetch_documents(start_server(handle_request).url)


def test_fetch_articles_parses_recorded_responses(shared_data, tmp_path):
    directory = shared_data / "service-replies"
    editorial, translated = (
        json.loads((directory / f"{code}.json").read_bytes())
        for code in ("S0036-36341997000100001", "S0034-89102010000400007")
    )
    html = ElementTree.parse(directory / "S0036-36341997000100002.xml").findtext("body/p")
    with serve_records(
        tmp_path, [editorial, translated, make_record("full", html, collection="spa")]
    ) as api:
        (abstract,) = fetch_documents(api, collection="scl")
        # The editorial is skipped, because it has neither an abstract nor a body.
        (full_article,) = fetch_documents(api, collection="spa")

    (spanish_abstract,) = (
        entry["a"] for entry in translated["article"]["v83"] if entry["l"] == "es"
    )
    assert (abstract.id, abstract.meta) == (translated["code"], {"licence": "by-nc"})
    assert abstract.text.split() == spanish_abstract.split()
    assert len(full_article.text.splitlines()) > 40
    assert len(full_article.text) > 15_000
    assert not any(markup in full_article.text for markup in ("</", "<p ", "&nbsp;", "\n\n"))
