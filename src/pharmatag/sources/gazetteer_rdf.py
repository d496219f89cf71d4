"""Convert gazetteer files to RDF with Wikidata's schema, for studies that cannot query Wikidata.

Item ids have the form LOCAL-<source>-<number>, so they cannot collide with a Wikidata QID.
"""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pharmatag.errors import PharmatagError
from pharmatag.utils.atomic import write_atomically

_ENTITY_PREFIX = "http://www.wikidata.org/entity/"
_INSTANCE_OF = "http://www.wikidata.org/prop/direct/P31"
_SUBCLASS_OF = "http://www.wikidata.org/prop/direct/P279"
_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
_ALIAS = "http://www.w3.org/2004/02/skos/core#altLabel"

_GENE, _PROTEIN, _MEDICATION = "Q7187", "Q8054", "Q12140"
_SUBSTANCE_CLASSES = {
    "enzyme": (_INSTANCE_OF, "Q8047"),
    "hormone": (_INSTANCE_OF, "Q11364"),
    "protein": (_INSTANCE_OF, _PROTEIN),
    "substance_class": (_INSTANCE_OF, "Q47154513"),
    "chemical": (_SUBCLASS_OF, "Q11173"),  # Wikidata links compounds to this class by P279 only
}


class _RdfName(NamedTuple):
    source: str
    item_key: str  # names with the same source and item_key belong to one item
    class_predicate: str
    class_id: str
    name: str
    language: str
    name_predicate: str = _LABEL


def write_graph(directory: Path, output_path: Path) -> None:
    """Write the four gazetteer files in `directory` to `output_path` as N-Triples."""
    item_numbers: dict[tuple[str, str], int] = {}
    triples = []
    for entry in _iter_names(directory):
        item_number = item_numbers.setdefault((entry.source, entry.item_key), len(item_numbers) + 1)
        subject = f"<{_ENTITY_PREFIX}LOCAL-{entry.source}-{item_number}>"
        literal = json.dumps(entry.name, ensure_ascii=False)  # N-Triples accepts JSON's escapes
        triples += [
            f"{subject} <{entry.class_predicate}> <{_ENTITY_PREFIX}{entry.class_id}> .\n",
            f"{subject} <{entry.name_predicate}> {literal}@{entry.language} .\n",
        ]
    with write_atomically(output_path) as temporary_path:
        temporary_path.write_text("".join(dict.fromkeys(triples)), encoding="utf-8")


def convert_title_to_label(title: str) -> str:
    """Return the Wikidata-style label of a Wikipedia `title`: "Litio (metal)" becomes "litio"."""
    label = re.sub(r"\s+\([^()]*\)$", "", title)
    first_word = re.match(r"\w*", label)
    if first_word and first_word[0][1:].islower():  # false for ADN, NaCl and N-butil-litio
        return label[0].lower() + label[1:]
    return label


def _iter_names(directory: Path) -> Iterator[_RdfName]:
    """Yield the names of the substances, drugs, genes and protein families in `directory`."""
    path = directory / "spanish-substances.tsv"
    for line_number, (title, kind) in _iter_rows(path, "name", "kind"):
        if kind not in _SUBSTANCE_CLASSES:
            raise PharmatagError(
                f"{path}:{line_number}: kind is {kind!r}; expected one of {[*_SUBSTANCE_CLASSES]}"
            )
        label = convert_title_to_label(title)
        yield _RdfName("wikipedia", title, *_SUBSTANCE_CLASSES[kind], label, "es")

    for name in filter(
        None, map(str.strip, _read_text(directory / "nomenclator.txt").splitlines())
    ):
        yield _RdfName("nomenclator", name, _INSTANCE_OF, _MEDICATION, name, "es")

    for _, (name, kind, gene_id) in _iter_rows(directory / "hgnc.tsv", "name", "kind", "id"):
        predicate = _LABEL if kind.lower() == "symbol" else _ALIAS
        yield _RdfName("hgnc", gene_id, _INSTANCE_OF, _GENE, name, "mul", predicate)

    labelled_family_ids = set()  # an item has one label per language; its other names are aliases
    for _, (name, family_id) in _iter_rows(directory / "famplex.tsv", "name", "id"):
        predicate = _ALIAS if family_id in labelled_family_ids else _LABEL
        yield _RdfName("famplex", family_id, _INSTANCE_OF, _PROTEIN, name, "mul", predicate)
        labelled_family_ids.add(family_id)


def _iter_rows(path: Path, *columns: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the values of `columns` for each row of the TSV file `path`."""
    reader = csv.DictReader(io.StringIO(_read_text(path)), delimiter="\t", quoting=csv.QUOTE_NONE)
    for row in reader:
        values = [(row.get(column) or "").strip() for column in columns]
        if not all(values):
            raise PharmatagError(f"{path}:{reader.line_num}: the row needs values for {columns}")
        yield reader.line_num, values


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise PharmatagError(f"{path}: the file is not UTF-8 at byte {error.start}") from None
