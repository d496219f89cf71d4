"""Groups of documents that must stay in one split."""

from collections import defaultdict
from collections.abc import Sequence

from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats.field_names import find_field
from pharmatag.utils.hashing import hash_strings

PATIENT_FIELDS = (
    *("patient_id", "person_id", "subject_id", "pat_id", "patient_key", "patient_number"),
    *("patient_num", "patient_no", "mrn", "patient_mrn", "pat_mrn_id", "medical_record_number"),
    *("nhs_number", "patient", "id_paciente", "paciente_id", "nhc", "paciente"),
)


def find_patient_field(documents: Sequence[Document]) -> str | None:
    """Return the key of `Document.meta` that identifies the patient, if any document has one."""
    names = dict.fromkeys(name for document in documents for name in document.meta)
    return find_field(list(names), PATIENT_FIELDS)


def get_group_value(document: Document, field: str) -> str:
    """Return the value of `field` in the metadata of `document`, or "" if it has none."""
    name = find_field(list(document.meta), [field])
    return "" if name is None or document.meta[name] is None else str(document.meta[name])


def group_documents(documents: Sequence[Document], field: str | None) -> list[list[int]]:
    """Return the indices of each group, in a pseudo-random order that depends only on the groups.

    `field` must have a value in every document. Without it, documents are grouped by a recognized
    patient field where they have one, and otherwise by their text.
    """
    groups, group_field = defaultdict(list), field or find_patient_field(documents)
    for index, document in enumerate(documents):
        value = get_group_value(document, group_field) if group_field else ""
        if field and not value:
            raise PharmatagError(f"document {index + 1} has no value for the field {field}")
        groups[hash_strings(value or normalize_text(document.text))].append(index)
    return [groups[key] for key in sorted(groups)]


def normalize_text(text: str) -> str:
    """Return `text` in lower case, with single spaces."""
    return " ".join(text.lower().split())
