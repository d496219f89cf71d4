"""Loopback servers that substitute for Wikidata and ArticleMeta, so all presets share clients."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import orjson
import pyoxigraph

from pharmatag.sources.errors import SourceError

QueryParameters = dict[str, str]


@contextmanager
def serve_rdf(path: Path) -> Iterator[str]:
    """Load the RDF file `path` (.ttl or .nt) into memory, and yield its SPARQL endpoint URL."""
    store = pyoxigraph.Store()
    try:
        store.load(path=path)
    except (SyntaxError, OSError, ValueError) as error:
        raise SourceError(str(path), f"the RDF file cannot be loaded: {error}") from None

    def execute_query(parameters: QueryParameters) -> bytes:
        solutions = store.query(parameters["query"])
        assert isinstance(solutions, pyoxigraph.QuerySolutions)  # the client sends only SELECT
        return solutions.serialize(format=pyoxigraph.QueryResultsFormat.JSON) or b""

    with serve_http(_make_json_handler({"/query": execute_query})) as base_url:
        yield f"{base_url}/query"


@contextmanager
def serve_articles(path: Path) -> Iterator[str]:
    """Serve the JSON Lines article records in `path` as ArticleMeta, and yield the API's URL."""
    records_by_collection = _load_records(path)

    def list_identifiers(parameters: QueryParameters) -> bytes:
        codes = list(records_by_collection.get(parameters["collection"], ()))
        page = codes[int(parameters["offset"]) :][: int(parameters["limit"])]
        objects = [{"code": code} for code in page]
        return orjson.dumps({"meta": {"total": len(codes)}, "objects": objects})

    def get_article(parameters: QueryParameters) -> bytes:
        record = orjson.loads(records_by_collection[parameters["collection"]][parameters["code"]])
        return orjson.dumps(record if parameters.get("body") == "true" else record | {"body": None})

    routes = {"/api/v1/article/identifiers/": list_identifiers, "/api/v1/article/": get_article}
    with serve_http(_make_json_handler(routes)) as base_url:
        yield f"{base_url}/api/v1/"


@contextmanager
def serve_http(handler_factory: Callable[..., BaseHTTPRequestHandler]) -> Iterator[str]:
    """Run an HTTP server with `handler_factory` on a free loopback port, and yield its base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler_factory) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _make_json_handler(
    routes: dict[str, Callable[..., bytes]],
) -> type[BaseHTTPRequestHandler]:
    """Return a handler class that responds with `routes[path](query_parameters)` as JSON."""

    class JsonHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send_result(urlsplit(self.path).query)

        def do_POST(self) -> None:
            self._send_result(self.rfile.read(int(self.headers["Content-Length"])).decode())

        def _send_result(self, encoded_parameters: str) -> None:
            try:
                body = routes[urlsplit(self.path).path](dict(parse_qsl(encoded_parameters)))
            except KeyError, ValueError, SyntaxError:
                self.send_error(400)
                return
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Suppress the access log."""

    return JsonHandler


def _load_records(path: Path) -> dict[str, dict[str, bytes]]:
    """Return the serialized records in `path`, indexed by collection and then by article code."""
    records_by_collection: dict[str, dict[str, bytes]] = {}
    with path.open("rb") as file:
        for line_number, line in enumerate(file, 1):
            try:
                if not line.isspace():
                    record = orjson.loads(line)
                    records_by_collection.setdefault(record["collection"], {})[record["code"]] = (
                        line
                    )
            except orjson.JSONDecodeError, KeyError, TypeError:
                reason = 'the line must be a JSON object with the keys "code" and "collection"'
                raise SourceError(f"{path}:{line_number}", reason) from None
    return records_by_collection
