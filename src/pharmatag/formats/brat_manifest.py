"""The manifest of a brat directory, which stores file digests and the ids of renamed documents."""

from hashlib import sha256
from pathlib import Path, PurePosixPath

import orjson

from pharmatag.errors import PharmatagError
from pharmatag.formats.files import InputFile
from pharmatag.formats.records import MALFORMED_VALUE_ERRORS

MANIFEST_FILE = "pharmatag.conf"  # brat and the directory reader both skip unknown .conf files.


class ManifestWriter:
    """A writer of the files of `directory` that records the SHA-256 digest of each."""

    def __init__(self, directory: Path) -> None:
        self.ids_by_file_name: dict[str, str] = {}
        self._directory = directory
        self._digests: dict[str, str] = {}

    def write_file(self, file_name: str, text: str) -> None:
        content = text.encode()
        (self._directory / file_name).write_bytes(content)
        self._digests[file_name] = sha256(content).hexdigest()

    def write_manifest(self) -> None:
        manifest = {"ids": self.ids_by_file_name, "sha256": self._digests}
        content = orjson.dumps(manifest, option=orjson.OPT_INDENT_2)
        (self._directory / MANIFEST_FILE).write_bytes(content)


def check_replaceable(directory: Path) -> None:
    """Raise PharmatagError unless each file of `directory` has the digest in its manifest."""
    if not (paths := list(directory.iterdir())):
        return
    try:
        digests = dict(orjson.loads((directory / MANIFEST_FILE).read_bytes())["sha256"])
    except (OSError, *MALFORMED_VALUE_ERRORS):
        raise PharmatagError(
            f"{directory}: the directory is not empty and has no valid digests in {MANIFEST_FILE}, "
            "so it may contain annotations that pharmatag did not write; specify a new directory, "
            "or delete this one"
        ) from None
    modified_count = sum(
        path.name not in digests
        or not path.is_file()
        or sha256(path.read_bytes()).hexdigest() != digests[path.name]
        for path in paths
        if path.name != MANIFEST_FILE
    )
    if modified_count:
        raise PharmatagError(
            f"{directory}: the directory contains files that pharmatag did not write or that were "
            f"modified afterwards (count: {modified_count:,}); specify a new directory"
        )


def read_document_ids(files: list[InputFile]) -> dict[str, str]:
    """Map the relative path of each renamed .txt file to the id in its directory's manifest."""
    ids_by_path: dict[str, str] = {}
    for file in files:
        if file.relative_path.rpartition("/")[2] == MANIFEST_FILE:
            try:
                with file.open() as stream:
                    ids = orjson.loads(stream.read().decode("utf-8-sig"))["ids"]
                directory = PurePosixPath(file.relative_path).parent
                ids_by_path |= {str(directory / name): str(id) for name, id in ids.items()}
            except MALFORMED_VALUE_ERRORS:
                raise PharmatagError(
                    f"{file.name}: the manifest is malformed; delete it to use file names as ids"
                ) from None
    return ids_by_path
