"""Checks for Delta Lake, Iceberg and Hudi tables, whose directories retain deleted rows."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import orjson

from pharmatag.errors import PharmatagError
from pharmatag.formats.files import InputFile

_DELTA_LOG = "/_delta_log/"
_VERSIONED_TABLE_FILE = re.compile(
    r"/(?:(?P<Hudi>\.hoodie/)|(?P<Iceberg>metadata/[^/]*\.metadata\.json$))"
)
_EXPORT_ADVICE = (
    "whose files can contain deleted or outdated rows; export the current version as plain "
    "Parquet, such as with DataFrame.write.parquet in Spark"
)


def select_current_files(files: list[InputFile]) -> list[InputFile]:
    """Return `files` without Delta Lake logs. Raise PharmatagError if rows could be outdated."""
    data_files: list[InputFile] = []
    logs_by_table: dict[str, dict[str, InputFile]] = {}
    for file in files:
        if match := _VERSIONED_TABLE_FILE.search(f"/{file.relative_path}"):
            raise PharmatagError(
                f"{file.name}: the file belongs to an Apache {match.lastgroup} table, "
                + _EXPORT_ADVICE
            )
        table_path, separator, log_name = f"/{file.relative_path}".partition(_DELTA_LOG)
        if separator:
            logs_by_table.setdefault(f"{table_path}/"[1:], {})[log_name] = file
        else:
            data_files.append(file)
    for prefix, logs_by_name in logs_by_table.items():
        stored_paths = {
            file.relative_path.removeprefix(prefix)
            for file in data_files
            if file.relative_path.startswith(prefix) and file.relative_path.endswith(".parquet")
        }
        if _find_appended_paths(logs_by_name) != stored_paths:
            raise PharmatagError(
                f"{next(iter(logs_by_name.values())).name}: the file belongs to a Delta Lake table "
                f"that is not append-only or has an incomplete log, and {_EXPORT_ADVICE}"
            )
    return data_files


def _find_appended_paths(logs_by_name: dict[str, InputFile]) -> set[str] | None:
    """Return the paths that a Delta log adds, or None unless it is complete and append-only."""
    paths = set()
    try:
        for action in _iter_actions(logs_by_name):
            configuration = action.get("metaData", {}).get("configuration") or {}
            if (
                "remove" in action
                or action.get("add", {}).get("deletionVector")
                or configuration.get("delta.columnMapping.mode", "none") != "none"
            ):
                return None
            if "add" in action:
                paths.add(unquote(action["add"]["path"]))
    except AttributeError, KeyError, TypeError, ValueError:
        return None
    return paths


def _iter_actions(logs_by_name: dict[str, InputFile]) -> Iterator[dict[str, dict]]:
    """Yield the actions of each commit. Raise KeyError if a version from 0 onwards is missing."""
    last_version = max(int(name[:20]) for name in logs_by_name if name[:20].isdecimal())
    for version in range(last_version + 1):
        with logs_by_name[f"{version:020}.json"].open() as stream:
            yield from (orjson.loads(line) for line in stream if line.strip())
