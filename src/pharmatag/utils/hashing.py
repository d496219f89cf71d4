"""SHA-256 hashes of files, strings and the package, as hexadecimal digests."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def hash_file(path: Path) -> str:
    """Return the hash of the contents of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_strings(*strings: str) -> str:
    """Return a hash that depends on the values, order and boundaries of `strings`."""
    return hashlib.sha256(ascii(strings).encode()).hexdigest()


def hash_paths(paths: Iterable[Path]) -> str:
    """Return the hash of the contents of the files and directories in `paths`.

    File names relative to each directory are included. Absolute locations and `__pycache__`
    directories are not.
    """
    names_and_hashes = []
    for root in paths:
        for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
            relative_path = path.relative_to(root)
            if not path.is_dir() and "__pycache__" not in relative_path.parts:
                names_and_hashes += [relative_path.as_posix(), hash_file(path)]
    return hash_strings(*names_and_hashes)


def hash_package() -> str:
    """Return the hash of pharmatag's installed files. A job resumes only under the same hash."""
    return hash_paths([Path(__file__).parents[1]])
