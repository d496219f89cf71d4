"""Resolution of the JSON keys or table columns that contain a document's text and id."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pharmatag.formats.records import InvalidRecordError

# The names are normalized by `normalize_field_name` and listed in order of precedence.
PRIMARY_TEXT_FIELDS = ("text", "texto", "notetext")
TEXT_FIELDS = (
    *PRIMARY_TEXT_FIELDS,
    *("note", "notes", "nota", "notas", "clinicalnote"),
    *("notaclinica", "reporttext", "report", "informe", "narrative", "body", "content"),
    *("contenido", "sentence", "abstract"),
)
ID_FIELDS = (
    *("id", "noteid", "idnota", "notaid", "documentid", "docid", "iddocumento", "reportid"),
    *("idinforme", "identificador", "pmid", "rowid"),
)
# This matches a qualified name of a document id, such as note_csn_id or id_nota_clinica.
_QUALIFIED_ID_FIELD = re.compile(
    r"(clinical)?(note|document|report)(csn|unique|source)?(id|key|csn|uuid|guid|number|num|no)"
    r"|(id|cod|codigo|num|numero)(de)?(nota|documento|informe)(clinic[ao])?"
)


class FieldMapping(NamedTuple):
    """The names of the text field, the id field and the other fields of a record."""

    text_field: str
    id_field: str | None
    other_fields: tuple[tuple[str, str], ...]  # Each item is (name, normalized name).


@lru_cache(maxsize=1024)
def normalize_field_name(name: str) -> str:
    """Return `name` case-folded and without accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def find_field(names: Sequence[str], candidates: Sequence[str]) -> str | None:
    """Return the item of `names` that matches the earliest of `candidates`, or None."""
    names_by_key = {normalize_field_name(name): name for name in reversed(names)}
    for candidate in candidates:
        name = (
            candidate if candidate in names else names_by_key.get(normalize_field_name(candidate))
        )
        if name is not None:
            return name
    return None


def find_id_field(names: Sequence[str], id_field: str | None = None) -> str | None:
    """Return the item of `names` that matches `id_field`, or by default a known id name."""
    if id_field:
        return find_field(names, [id_field])
    qualified_names = (
        name for name in names if _QUALIFIED_ID_FIELD.fullmatch(normalize_field_name(name))
    )
    return find_field(names, ID_FIELDS) or next(qualified_names, None)


def deduplicate_names(
    names: Sequence[str], text_field: str | None = None, id_field: str | None = None
) -> list[str]:
    """Return `names` with the suffixes ".1", ".2"... on repetitions, as in pandas.

    Raise InvalidRecordError if the text or id column is repeated and the user did not select one.
    """
    default_names = {
        "--text-field": None if text_field else find_field(names, TEXT_FIELDS),
        "--id-field": None if id_field else find_id_field(names),
    }
    used_names: set[str] = set()
    repetition_counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        unique_name = name
        while name and unique_name in used_names:
            repetition_counts[name] += 1
            unique_name = f"{name}.{repetition_counts[name]}"
        used_names.add(unique_name)
        unique_names.append(unique_name)
    for option, default_name in default_names.items():
        matching_names = [
            unique_name
            for name, unique_name in zip(names, unique_names, strict=True)
            if default_name and name.casefold() == default_name.casefold()
        ]
        if len(matching_names) > 1:
            raise InvalidRecordError(
                f"the column {default_name!r} is repeated; rename one, or set {option} to "
                f"{' or '.join(matching_names)} (in column order)"
            )
    return unique_names


@lru_cache(maxsize=256)
def resolve_field_mapping(
    names: tuple[str, ...], text_field: str | None, id_field: str | None
) -> FieldMapping:
    """Map `names` to roles. Raise InvalidRecordError if a field is missing or ambiguous."""
    text_name = find_field(names, [text_field] if text_field else TEXT_FIELDS)
    id_name = find_id_field(names, id_field)
    if text_name is None:
        raise InvalidRecordError(
            f"the record has no field {text_field or 'text'!r}; set the name with --text-field"
        )
    if id_name is None and id_field:
        raise InvalidRecordError(f"the record has no field {id_field!r}, which --id-field names")
    is_unambiguous = text_field or normalize_field_name(text_name) in PRIMARY_TEXT_FIELDS
    candidates = [
        name
        for name in names
        if name == text_name or (not is_unambiguous and normalize_field_name(name) in TEXT_FIELDS)
    ]
    if len(candidates) > 1:
        raise InvalidRecordError(
            f"the text field could be {' or '.join(candidates)}; select one with --text-field"
        )
    other_names = (name for name in names if name not in (text_name, id_name))
    return FieldMapping(
        text_name, id_name, tuple((name, normalize_field_name(name)) for name in other_names)
    )
