"""Gazetteer entries and their TSV file format."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pharmatag.utils.atomic import write_atomically


class GazetteerEntry(NamedTuple):
    """A name and its entity label. The field names are the columns of the TSV file."""

    name: str
    label: str
    source: str  # a Wikidata class id, a gazetteer file's name, or "training"
    item: str = ""  # the Wikidata item id, if any


def save_gazetteer(entries: Iterable[GazetteerEntry], path: Path) -> None:
    """Write `entries` to the TSV file `path` atomically."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file, "excel-tab", lineterminator="\n").writerows(
            [GazetteerEntry._fields, *entries]
        )


def load_gazetteer(path: Path) -> list[GazetteerEntry]:
    """Return the entries of the TSV file `path`, as `save_gazetteer` writes it."""
    with path.open(encoding="utf-8", newline="") as file:
        return [GazetteerEntry(**row) for row in csv.DictReader(file, dialect="excel-tab")]
