"""Resumable downloads into the shared cache."""

import gzip
import re
import shutil
import zlib
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import requests
from filelock import FileLock

from pharmatag.sources import http_client
from pharmatag.sources.cache import get_cache_directory, make_cache_key
from pharmatag.sources.errors import SourceError, TransientError
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.hashing import hash_file
from pharmatag.utils.progress import ProgressBar

_CHUNK_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"


def download_file(url: str, *, sha256: str | None = None) -> Path:
    """Return the cached copy of `url`, downloading it if it is missing or fails `sha256`."""
    sha256 = sha256.lower() if sha256 else None
    file_name = PurePosixPath(unquote(re.split("[?#]", url)[0])).name
    directory = get_cache_directory() / "downloads" / make_cache_key(url)
    path = directory / (file_name if file_name.strip(".") else "download")
    with FileLock(directory.with_suffix(".lock")):
        if not path.exists() or (sha256 and hash_file(path) != sha256):
            download = _ResumableDownload(url, path, sha256)
            try:
                while not http_client.call_with_retries(url, download.request_remaining_bytes):
                    pass
            except SourceError as error:
                directory.mkdir(exist_ok=True)
                advice = f"To use a manually downloaded copy, save it as {path}"
                raise SourceError(url, f"{error.reason}\n{advice}") from None
    return path


class _ResumableDownload:
    """A partial file, stored with the HTTP validator (ETag or Last-Modified) of its content."""

    def __init__(self, url: str, output_path: Path, sha256: str | None) -> None:
        self._url, self._output_path, self._sha256 = url, output_path, sha256
        self._partial_path = output_path.parent.with_suffix(".part")
        self._validator_path = output_path.parent.with_suffix(".version")
        self._max_partial_size = self._get_partial_size()

    def request_remaining_bytes(self) -> bool:
        """Send one request, and return whether the output file is complete.

        A connection error is raised only if the partial file did not exceed its previous size.
        """
        try:
            is_resumed = self._append_response()
        except http_client.CONNECTION_ERRORS:
            if self._get_partial_size() <= self._max_partial_size:
                raise
            self._max_partial_size = self._get_partial_size()
            return False
        if not self._get_partial_size():
            self._delete_partial_file()
            raise TransientError(self._url, "the response body is empty")
        if self._sha256 and (digest := hash_file(self._partial_path)) != self._sha256:
            self._delete_partial_file()
            reason = f"the file's SHA-256 checksum is {digest}, but sha256 is {self._sha256}"
            raise (TransientError if is_resumed else SourceError)(self._url, reason)
        with write_atomically(self._output_path) as temporary_path:
            self._partial_path.replace(temporary_path)
        self._delete_partial_file()
        return True

    def _append_response(self) -> bool:
        """Write one response body to the partial file; return whether it was a range response."""
        validator = self._validator_path.read_text() if self._validator_path.exists() else None
        # Resuming is safe only if the validator or the checksum can detect a changed file.
        offset = self._get_partial_size() if validator or (validator == "" and self._sha256) else 0
        headers = {"Accept-Encoding": "identity"}
        if offset:
            headers |= {"Range": f"bytes={offset}-"} | (
                {"If-Range": validator} if validator else {}
            )
        with (
            http_client.open_session(self._url) as session,
            session.get(
                self._url, headers=headers, stream=True, timeout=http_client.TIMEOUT_SECONDS
            ) as response,
        ):
            if response.status_code not in (206, 416):
                offset = 0
                self._restart_partial_file(response)
            elif not _is_continuation(response, offset, validator or ""):
                self._delete_partial_file()
                raise TransientError(self._url, f"the response does not resume at byte {offset}")
            progress = ProgressBar(
                desc=self._output_path.name,
                initial=offset,
                total=response.raw.length_remaining and offset + response.raw.length_remaining,
                unit="B",
                unit_scale=True,
            )
            with progress, self._partial_path.open("ab" if offset else "wb") as file:
                for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                    progress.update(file.write(chunk))
        if _is_encoded(response):
            self._decompress_partial_file()
        return offset > 0

    def _restart_partial_file(self, response: requests.Response) -> None:
        """Validate `response`, which starts at byte 0, and store its validator."""
        http_client.check_status(self._url, response)
        is_html = response.headers.get("Content-Type", "").lower().startswith("text/html")
        if (
            is_html
            and not self._sha256
            and self._output_path.suffix.lower() not in (".html", ".htm")
        ):
            raise SourceError(self._url, "the server returned an HTML page instead of the file")
        self._delete_partial_file()
        if not _is_encoded(response):  # byte ranges are unstable under dynamic compression
            self._validator_path.write_text(_get_validator(response))

    def _decompress_partial_file(self) -> None:
        """Decode the Content-Encoding of a server that ignored `Accept-Encoding: identity`."""
        is_gzip_file = self._output_path.suffix.lower() in (".gz", ".tgz")
        try:
            with gzip.open(self._partial_path) as content:
                # Some servers send an unchanged .gz file with `Content-Encoding: gzip`.
                if not is_gzip_file or content.peek(2).startswith(_GZIP_MAGIC):
                    with write_atomically(self._partial_path) as path, path.open("wb") as file:
                        shutil.copyfileobj(content, file)
        except EOFError, gzip.BadGzipFile, zlib.error:
            raise TransientError(self._url, "the encoded response is not valid gzip") from None

    def _get_partial_size(self) -> int:
        return self._partial_path.stat().st_size if self._partial_path.exists() else 0

    def _delete_partial_file(self) -> None:
        self._partial_path.unlink(missing_ok=True)
        self._validator_path.unlink(missing_ok=True)


def _is_continuation(response: requests.Response, offset: int, validator: str) -> bool:
    """Return whether `response` contains all bytes from `offset` of the file with `validator`."""
    file_size = offset + (response.raw.length_remaining or 0)
    return (
        response.headers.get("Content-Range") == f"bytes {offset}-{file_size - 1}/{file_size}"
        and _get_validator(response) == validator
        and not _is_encoded(response)
    )


def _get_validator(response: requests.Response) -> str:
    """Return the strong ETag or else the Last-Modified date. If-Range accepts no weak ETag."""
    etag = response.headers.get("ETag", "")
    return etag if etag and not etag.startswith("W/") else response.headers.get("Last-Modified", "")


def _is_encoded(response: requests.Response) -> bool:
    return response.headers.get("Content-Encoding", "").lower() not in ("", "identity")
