import socket
from urllib.parse import urlsplit

import pytest

from pharmatag.sources.errors import SourceError
from pharmatag.sources.local_servers import serve_articles, serve_rdf
from pharmatag.sources.sparql import execute_select


@pytest.fixture
def input_path(tmp_path):
    path = tmp_path / "input.ttl"
    path.write_text("\n")
    return path


def is_listening(url):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


@pytest.mark.parametrize("serve_file", [serve_rdf, serve_articles])
def test_server_stops_after_exception(serve_file, input_path):
    with pytest.raises(KeyError), serve_file(input_path) as url:
        raise KeyError if is_listening(url) else AssertionError
    assert not is_listening(url)


@pytest.mark.parametrize(
    ("serve_file", "location"), [(serve_rdf, "line 2"), (serve_articles, "ttl:2")]
)
def test_server_reports_line_of_malformed_input(serve_file, location, input_path):
    input_path.write_text("\nmalformed\n")
    with pytest.raises(SourceError, match=location), serve_file(input_path):
        pass


@pytest.mark.parametrize("file_name", ["missing.ttl", "graph.unknown"])
def test_serve_rdf_rejects_unreadable_file(tmp_path, file_name):
    (tmp_path / "graph.unknown").touch()
    with pytest.raises(SourceError, match=file_name), serve_rdf(tmp_path / file_name):
        pass


def test_serve_rdf_rejects_malformed_query(input_path):
    with serve_rdf(input_path) as endpoint, pytest.raises(SourceError, match="returned 400"):
        execute_select(endpoint, "SELECT {", [], contact="")
