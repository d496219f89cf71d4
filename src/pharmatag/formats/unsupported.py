"""Recognition of formats that have no reader, so that an error names them and a conversion."""

import re
from typing import Any, NamedTuple

from pharmatag.errors import PharmatagError

HEADER_BYTES = 512  # Every signature is within this many bytes of the start of a file.


class UnsupportedFormatError(PharmatagError):
    """An error that stops the reading of one file. In a directory, only that file is rejected."""

    def __init__(self, origin: str, reason: str) -> None:
        super().__init__(origin, reason)
        self.origin, self.reason = origin, reason

    def __str__(self) -> str:
        return f"{self.origin}: {self.reason}"


class _KnownFormat(NamedTuple):
    """A format without a reader. If `signature` is empty, only `suffixes` identify it."""

    name: str
    conversion: str
    suffixes: str
    signature: bytes = b""

    @property
    def reason(self) -> str:
        return f"the file is {self.name}, which pharmatag cannot read; {self.conversion}"


_SAVE_AS_CSV = "save the sheet as CSV UTF-8"
_SAVE_AS_TEXT = "save it as plain text (.txt)"
_EXPORT_TABLE = "export the table of notes as CSV or Parquet"
_CONVERT_CAS = (
    'load each CAS with the Python package dkpro-cassis, and write {"text": cas.sofa_string, '
    '"entities": [[begin, end, label], ...]} as a line of a .jsonl file'
)
_ZIP, _OLE = rb"PK\x03\x04", rb"\xd0\xcf\x11\xe0\xa1\xb1"
_OPTIONAL_BOM = rb"(?:\xef\xbb\xbf)?"
_SUFFIX_FORMATS = (
    _KnownFormat("an Excel workbook", _SAVE_AS_CSV, "xlsx xlsm xlsb xls"),
    _KnownFormat("an OpenDocument spreadsheet", _SAVE_AS_CSV, "ods"),
    _KnownFormat("a Word document", _SAVE_AS_TEXT, "docx doc"),
    _KnownFormat("an OpenDocument text", _SAVE_AS_TEXT, "odt"),
    _KnownFormat(
        "a spaCy DocBin",
        "write json.dumps(doc.to_json()) for each of its documents as a line of a .jsonl file",
        "spacy",
    ),
    _KnownFormat("a SAS, Stata, SPSS or R data file", _EXPORT_TABLE, "sas7bdat dta sav rds rdata"),
)
_SIGNATURE_FORMATS = (
    _KnownFormat("a PDF document", "extract its text, such as with pdftotext", "pdf", rb"%PDF-\d"),
    _KnownFormat("an SQLite database", _EXPORT_TABLE, "sqlite sqlite3", rb"SQLite format 3\x00"),
    _KnownFormat("a DuckDB database", _EXPORT_TABLE, "duckdb", rb".{8}DUCK.\x00\x00\x00"),
    _KnownFormat("an ORC file", _EXPORT_TABLE, "orc", rb"ORC.{0,16}[\x00-\x08]"),
    _KnownFormat("an Avro file", _EXPORT_TABLE, "avro", rb"Obj\x01"),
    _KnownFormat("an Arrow IPC file", _EXPORT_TABLE, "arrow feather", rb"ARROW1\x00|\xff{4}..\x00"),
    _KnownFormat(
        "a tar archive",
        "extract it first with tar -xf, and specify the directory",
        "tar tgz tbz2 txz tzst",
        rb".{257}ustar(?:\x0000|  \x00)",
    ),
    _KnownFormat("a 7z or RAR archive", "extract it first", "7z rar", rb"7z\xbc\xaf|Rar!\x1a"),
    _KnownFormat(
        "an image",
        "extract its text with OCR",
        "png jpg jpeg tif tiff",
        rb"\x89PNG|\xff\xd8\xff|II\*\x00|MM\x00\*",
    ),
    _KnownFormat(
        "a Microsoft Office file",
        "save a sheet as CSV UTF-8, or a document as plain text",
        "",
        _OLE + b"|" + _ZIP + rb".{26}(?:\[Content_Types\]\.xml|_rels/|docProps/|xl/|word/)",
    ),
    _KnownFormat("a nested or renamed zip archive", "extract it first", "zip", _ZIP),
    _KnownFormat(
        "compressed data without a matching suffix",
        "decompress it first",
        "",
        rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|x\x9c",
    ),
    _KnownFormat(
        "WebAnno TSV",
        f"export the documents as UIMA CAS XMI instead, {_CONVERT_CAS}",
        "",
        _OPTIONAL_BOM + rb"#FORMAT=WebAnno TSV",
    ),
    _KnownFormat(
        "UIMA XMI or its type system",
        _CONVERT_CAS,
        "xmi",
        _OPTIONAL_BOM + rb"\s*(?:<\?xml[^>]*>\s*)?<(?:xmi:XMI|typeSystemDescription)\b",
    ),
)
_SIGNATURE_PATTERN = re.compile(
    b"|".join(b"(%b)" % format.signature for format in _SIGNATURE_FORMATS), re.DOTALL
)

# Each jq filter converts a JSON schema to pharmatag's JSON Lines.
_SPACY_FILTER = (
    '.. | arrays | select((.[0] | type) == "string" and (.[1] | type) == "object") '
    "| {text: .[0], entities: .[1].entities}"
)
_MEDCAT_FILTER = (
    ".projects[].documents[] | {id, text, entities: [.annotations[] "
    "| select(.deleted or .killed or .irrelevant | not) | {start, end: .end, label: .cui}]}"
)
_BIGBIO_FILTER = (
    '[.] | flatten[] | {id: .document_id, text: ([.passages[].text[]] | join(" ")), '
    'entities: [.entities[] | {label: .type, fragments: .offsets, text: (.text | join(" "))}]}'
)


def check_signature(header: bytes, path: str, origin: str) -> None:
    """Raise UnsupportedFormatError if `header`, the start of `path`, has a signature."""
    if match := _SIGNATURE_PATTERN.match(header):
        # Several formats share the zip, OLE, gzip or zlib signature, so the suffix has precedence.
        check_suffix(path, origin)
        raise UnsupportedFormatError(origin, _SIGNATURE_FORMATS[(match.lastindex or 0) - 1].reason)


def check_suffix(path: str, origin: str) -> None:
    """Raise UnsupportedFormatError if the suffix of `path` is that of a format without a reader."""
    _, separator, suffix = path.lower().rpartition(".")
    for format in _SUFFIX_FORMATS + _SIGNATURE_FORMATS:
        if separator and suffix in format.suffixes.split():
            raise UnsupportedFormatError(origin, format.reason)


def check_json_schema(value: Any, origin: str) -> None:
    """Raise UnsupportedFormatError if the schema of a file's first JSON `value` has no reader."""
    match value:
        case {"text": str()}:
            return
        case {"%TYPES": _} | {"%FEATURE_STRUCTURES": _}:
            name, conversion = "UIMA CAS JSON", _CONVERT_CAS
        case {"projects": [{"documents": _}, *_]}:
            name, conversion = "a MedCATtrainer export", _describe_jq_command(_MEDCAT_FILTER)
        case {"passages": [{"offsets": _}, *_]} | [{"passages": [{"offsets": _}, *_]}, *_]:
            name, conversion = "in the BigBio schema", _describe_jq_command(_BIGBIO_FILTER)
        case _ if _has_spacy_pairs(value):
            name = 'a list of spaCy [text, {"entities": ...}] pairs'
            conversion = _describe_jq_command(_SPACY_FILTER)
        case _:
            return
    raise UnsupportedFormatError(origin, _KnownFormat(name, conversion, "").reason)


def _has_spacy_pairs(value: Any) -> bool:
    items = value.get("annotations") if isinstance(value, dict) else value
    for item in [items, *items] if isinstance(items, list) else ():
        match item:
            case [str(), {"entities": _}]:
                return True
    return False


def _describe_jq_command(jq_filter: str) -> str:
    return f"convert its JSON form with: jq -c '{jq_filter}' INPUT > converted.jsonl"
