import gzip
import hashlib
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pharmatag.sources.cache import get_cache_directory
from pharmatag.sources.download import download_file
from pharmatag.sources.errors import SourceError

CONTENT = random.Random(0).randbytes(1000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class FileHandler:
    """Respond as a static file server, but truncate each body to `max_body_bytes`."""

    def __init__(
        self, *, max_body_bytes=None, etag='"1"', supports_ranges=True, supports_if_range=True
    ):
        self.content, self.max_body_bytes, self.etag = CONTENT, max_body_bytes, etag
        self.supports_ranges, self.supports_if_range = supports_ranges, supports_if_range
        self.remaining_responses = 99

    def __call__(self, request):
        self.remaining_responses -= 1
        if self.remaining_responses < 0:
            return 404, {}, b""
        status, start, size = 200, 0, len(self.content)
        headers = {"ETag": self.etag} if self.etag else {}
        has_changed = (
            self.supports_if_range and request.headers.get("If-Range", self.etag) != self.etag
        )
        if self.supports_ranges and "Range" in request.headers and not has_changed:
            status, start = 206, int(request.headers["Range"].removeprefix("bytes=")[:-1])
            if start >= size:
                return 416, {}, b""
            headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        return (
            status,
            headers | {"Content-Length": size - start},
            self.content[start:][: self.max_body_bytes],
        )


def start_interrupted_download(start_server, handler, **options):
    """Return a server from which a failed download has received the first 400 bytes."""
    server = start_server(handler)
    handler.max_body_bytes, handler.remaining_responses = 400, 1
    with pytest.raises(SourceError):
        download_file(f"{server.url}/a.zip", **options)
    assert not list(get_cache_directory().rglob("a.zip"))
    handler.max_body_bytes, handler.remaining_responses = None, 99
    return server


def get_cache_size():
    return sum(path.stat().st_size for path in get_cache_directory().rglob("*") if path.is_file())


@pytest.mark.usefixtures("unreachable_proxy")
def test_download_file_downloads_once_for_concurrent_jobs(start_server):
    server = start_server(FileHandler())
    url = f"{server.url}/files/my%20corpus.zip?download=1"
    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(download_file, [url] * 4))
    assert download_file(url, sha256=SHA256.upper()) == path
    assert (path.name, path.read_bytes(), len(server.requests)) == ("my corpus.zip", CONTENT, 1)
    assert get_cache_size() == len(CONTENT)


def test_download_file_confines_file_name_to_cache(start_server):
    path = download_file(f"{start_server(FileHandler()).url}/..%2F..%2Fa.zip")
    assert path.resolve().parents[1] == get_cache_directory() / "downloads"


def test_download_file_retries_without_limit_while_file_grows(start_server):
    server = start_server(FileHandler(max_body_bytes=100))
    assert download_file(f"{server.url}/a.zip").read_bytes() == CONTENT
    range_headers = [request.headers["Range"] for request in server.requests]
    assert range_headers == [None, *(f"bytes={start}-" for start in range(100, 1000, 100))]


def test_download_file_fails_if_file_stops_growing(start_server):
    with pytest.raises(SourceError, match="IncompleteRead"):
        download_file(
            f"{start_server(FileHandler(max_body_bytes=100, supports_ranges=False)).url}/a.zip"
        )


@pytest.mark.parametrize(("etag", "sha256"), [('"1"', None), (None, SHA256)])
def test_download_file_resumes_interrupted_download(start_server, etag, sha256):
    server = start_interrupted_download(start_server, FileHandler(etag=etag), sha256=sha256)
    assert download_file(f"{server.url}/a.zip", sha256=sha256).read_bytes() == CONTENT
    assert server.requests[-1].headers["Range"] == "bytes=400-"


@pytest.mark.parametrize("size", [300, 1000])
@pytest.mark.parametrize("has_checksum", [False, True])
@pytest.mark.parametrize(
    "server_options", [{}, {"supports_ranges": False}, {"supports_if_range": False}, {"etag": None}]
)
def test_download_file_never_concatenates_two_versions(
    start_server, server_options, has_checksum, size
):
    handler = FileHandler(**server_options)
    url = f"{start_interrupted_download(start_server, handler).url}/a.zip"
    handler.content, handler.etag = CONTENT[::-1][:size], handler.etag and '"2"'
    sha256 = hashlib.sha256(handler.content).hexdigest() if has_checksum else None
    assert download_file(url, sha256=sha256).read_bytes() == handler.content


@pytest.mark.parametrize(
    ("name", "response_body", "expected"),
    [
        ("a.txt", gzip.compress(CONTENT), CONTENT),
        ("a.gz", gzip_file := gzip.compress(CONTENT), gzip_file),
        ("a.gz", gzip.compress(gzip_file), gzip_file),
    ],
    ids=["encoded text file", "mislabelled gzip file", "encoded gzip file"],
)
def test_download_file_decodes_content_encoding(start_server, name, response_body, expected):
    headers = {"Content-Encoding": "gzip", "Content-Length": len(response_body), "ETag": '"1"'}
    bodies = iter([response_body[:500], response_body])
    server = start_server(lambda _: (200, headers, next(bodies)))
    assert download_file(f"{server.url}/{name}").read_bytes() == expected
    assert "Range" not in server.requests[-1].headers


@pytest.mark.parametrize(
    ("headers", "body", "sha256", "message"),
    [
        ({"ETag": '"1"'}, b"other", SHA256, "checksum"),
        ({"Content-Type": "text/html"}, b"<html>Log in", None, "HTML page"),
        ({}, b"", None, "empty"),
    ],
)
def test_download_file_does_not_cache_invalid_file(start_server, headers, body, sha256, message):
    with pytest.raises(SourceError, match=message):
        download_file(f"{start_server(lambda _: (200, headers, body)).url}/a.zip", sha256=sha256)
    assert get_cache_size() == 0


def test_download_file_replaces_corrupt_cached_file(start_server):
    url = f"{start_server(FileHandler()).url}/a.zip"
    download_file(url).write_bytes(b"corrupt")
    assert download_file(url, sha256=SHA256).read_bytes() == CONTENT


def test_download_file_rejects_unknown_content_encoding(start_server):
    server = start_server(lambda _: (200, {"Content-Encoding": "br"}, CONTENT))
    with pytest.raises(SourceError, match="not valid gzip"):
        download_file(f"{server.url}/a.zip")
    assert not list(get_cache_directory().rglob("a.zip"))


def test_download_file_names_path_for_manual_download(start_server):
    url = f"{start_server(lambda _: (403, {}, b'')).url}/a.zip"
    with pytest.raises(SourceError, match="403") as error_info:
        download_file(url)
    Path(str(error_info.value).partition("save it as ")[2]).write_bytes(b"content")
    assert download_file(url).read_bytes() == b"content"
