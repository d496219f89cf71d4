import socket
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from pharmatag.sources import http_client
from pharmatag.sources.local_servers import serve_http


@pytest.fixture(autouse=True)
def sleep_durations(monkeypatch):
    """Record the durations that the clients pass to `sleep`, without sleeping."""
    durations = []
    monkeypatch.setattr(http_client, "sleep", durations.append)
    return durations


@pytest.fixture
def start_server():
    """Return a function that serves `handle_request(request) -> (status, headers, body)`."""

    def start_mock_server(handle_request):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                query = dict(parse_qsl(url.query or form))
                requests.append(SimpleNamespace(path=url.path, query=query, headers=self.headers))
                status, headers, body = handle_request(requests[-1])
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        return SimpleNamespace(url=stack.enter_context(serve_http(Handler)), requests=requests)

    with ExitStack() as stack:
        yield start_mock_server


@pytest.fixture
def closed_port():
    """Yield a loopback port that is bound but not listening."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_socket.getsockname()[1]}"
        yield SimpleNamespace(url=url, socket=bound_socket)


@pytest.fixture
def unreachable_proxy(closed_port, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", closed_port.url)
