"""The on-disk cache of downloads and API responses."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import orjson
import platformdirs

from pharmatag.utils.atomic import write_atomically


def get_cache_directory() -> Path:
    """Return the cache directory that all of a user's studies share, creating it if necessary."""
    directory = Path(os.environ.get("PHARMATAG_CACHE") or platformdirs.user_cache_dir("pharmatag"))
    directory.expanduser().mkdir(parents=True, exist_ok=True)
    return directory.expanduser().resolve()


def make_cache_key(request: str) -> str:
    """Return the file name stem under which the result of `request` is cached."""
    return hashlib.sha256(request.encode()).hexdigest()[:32]


def get_or_fetch[Result](
    cache_directory: Path | None, request: str, fetch_result: Callable[[], Result]
) -> Result:
    """Return the cached JSON result of `request`, calling `fetch_result` on a cache miss.

    A `cache_directory` of None disables caching. Writes are atomic, so jobs need no lock.
    """
    if cache_directory is None:
        return fetch_result()
    path = cache_directory / f"{make_cache_key(request)}.json"
    if not path.exists():
        content = orjson.dumps(fetch_result())
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    return orjson.loads(path.read_bytes())
