"""Reader for a corpus in any input format, as a directory with train, dev and test entries."""

from pathlib import Path

from pharmatag.corpora.reader_utils import SPLITS, Splits
from pharmatag.errors import IssueHandler, PharmatagError
from pharmatag.formats.directories import is_auxiliary_file
from pharmatag.formats.files import list_entries
from pharmatag.formats.reading import read


def read_splits(source: Path, on_problem: IssueHandler) -> Splits:
    split_paths = find_split_paths(source)
    if missing_names := [name for name in SPLITS if name not in split_paths]:
        raise PharmatagError(
            f"{source}: no file or directory is named {' or '.join(missing_names)}"
        )
    return {name: list(read(path, on_problem=on_problem)) for name, path in split_paths.items()}


def find_split_paths(source: Path) -> dict[str, Path]:
    """Return the path of each split in the directory or zip archive `source`.

    The splits may be inside one top-level directory. If there is no train entry, `source` is itself
    the train split.
    """
    root = source
    if not find_entry(source, "train"):
        entries = [path for path in list_entries(source) if not is_auxiliary_file(path.name)]
        if len(entries) != 1 or not find_entry(root := entries[0], "train"):
            return {"train": source}
    return {name: path for name in SPLITS if (path := find_entry(root, name))}


def find_entry(directory: Path, name: str) -> Path | None:
    """Return the entry of `directory` named `name`, ignoring case and suffixes, or None."""
    matches = [path for path in list_entries(directory) if path.name.lower().split(".")[0] == name]
    if any(path.suffix.lower() == ".ann" for path in matches):  # `name` is a brat document's id.
        return None
    if len(matches) > 1:
        raise PharmatagError(
            f"{directory}: both {matches[0].name} and {matches[1].name} match {name!r}; remove one"
        )
    return matches[0] if matches else None
