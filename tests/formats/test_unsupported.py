import gzip
import io
import json
import re
import shutil
import subprocess
import tarfile
import zlib

import pytest
from container_samples import NOTES, build_parquet, build_zip, read_with_issues, write_files

from pharmatag.errors import PharmatagError
from pharmatag.formats.reading import read


def build_tar():
    buffer, member = io.BytesIO(), tarfile.TarInfo("a.jsonl")
    member.size = len(NOTES)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(member, io.BytesIO(NOTES))
    return buffer.getvalue()


OFFICE_FILE = build_zip({"[Content_Types].xml": "<Types/>"})
FILES = {
    "a.xlsx": (OFFICE_FILE, "Excel.*CSV"),
    "a.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Excel.*CSV"),
    "a.docx": (OFFICE_FILE, "Word.*plain text"),
    "renamed.csv": (OFFICE_FILE, "Microsoft Office"),
    "a.pdf": (b"%PDF-1.7\n", "PDF"),
    "scan": (b"%PDF-1.7\n", "PDF"),
    "scan.txt": (b"%PDF-1.7\n", "PDF"),
    "a.db": (b"SQLite format 3\0", "SQLite.*CSV"),
    "b.db": (b"12345678DUCK@\0\0\0", "DuckDB.*CSV"),
    "a.tar": (build_tar(), "tar -xf"),
    "a.tar.gz": (gzip.compress(build_tar()), "tar -xf"),
    "a.tgz": (gzip.compress(build_tar()), "tar -xf"),
    "a.jsonl": (gzip.compress(NOTES), "decompress it"),
    "a.spacy": (zlib.compress(b"\x80"), "DocBin.*to_json"),
    "a.tsv": ("#FORMAT=WebAnno TSV 3.3\n\n#Text=Rash.\n", "WebAnno TSV.*cassis"),
    "a.xml": ('<?xml version="1.0"?>\n<xmi:XMI xmi:version="2.0"/>', "UIMA XMI.*cassis"),
}
TEXT = "Lithium. Tremor."
PAIR = [TEXT, {"entities": [[9, 15, "ADE"]]}]
MEDCAT_SPANS = [{"cui": "ADE", "start": 9, "end": 15}, {"start": 0, "end": 7, "deleted": True}]
BIGBIO_RECORD = {
    "document_id": "7",
    "passages": [
        {"text": ["Lithium."], "offsets": [[0, 8]]},
        {"text": ["Tremor."], "offsets": [[9, 16]]},
    ],
    "entities": [{"type": "ADE", "text": ["Tremor"], "offsets": [[9, 15]]}],
}
JSON_VALUES = [
    ("spaCy", PAIR),
    ("spaCy", [PAIR]),
    ("spaCy", {"classes": ["ADE"], "annotations": [None, PAIR]}),
    ("MedCATtrainer", {"projects": [{"documents": [{"text": TEXT, "annotations": MEDCAT_SPANS}]}]}),
    ("BigBio", BIGBIO_RECORD),
    ("BigBio", [BIGBIO_RECORD]),
]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("format", [None, "text", "jsonl", "csv", "parquet", "bioc", "conll"])
def test_read_names_unsupported_file(tmp_path, name, format):
    content, pattern = FILES[name]
    with pytest.raises(PharmatagError, match=f"{name}: .*{pattern}") as error:
        list(read(write_files(tmp_path, {name: content}), format=format))
    assert "--" not in str(error.value)


def test_read_rejects_only_unsupported_files_of_directory(tmp_path):
    files = {name: content for name, (content, _) in FILES.items()}
    files |= {"000000_0": "1\x01Rash.\n", "blob": b"abcdefghijk\0", "part-00000": NOTES}
    write_files(tmp_path, files | {"note": "Rash.", "utf16": "Rash.".encode("utf-16")})
    documents, issues = read_with_issues(tmp_path)
    assert [document.id for document in documents] == ["note", "utf16"]
    assert [issue.origin for issue in issues] == [str(tmp_path / name) for name in sorted(files)]
    assert ["--format" in issue.reason for issue in issues].count(True) == 1


@pytest.mark.parametrize(("name", "value"), JSON_VALUES)
def test_read_names_json_schema_and_working_conversion(tmp_path, name, value):
    path = write_files(tmp_path, {"a.json": json.dumps(value, indent=1)})
    with pytest.raises(PharmatagError, match=name) as error:
        list(read(path))
    if not shutil.which("jq"):
        pytest.skip("jq is not installed")
    jq_filter = re.search("jq -c '(.*)' INPUT", str(error.value))[1]
    output = subprocess.check_output(["jq", "-c", jq_filter, path])
    (document,), issues = read_with_issues(write_files(tmp_path, {"b.jsonl": output}))
    assert [(entity.label, entity.text) for entity in document.entities] == [("ADE", "Tremor")]
    assert (document.text, issues) == (TEXT, [])


def test_read_names_bigbio_in_parquet(tmp_path):
    content = build_parquet({name: [value] for name, value in BIGBIO_RECORD.items()})
    with pytest.raises(PharmatagError, match="BigBio"):
        list(read(write_files(tmp_path, {"a.parquet": content})))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_read_detects_pubtator_in_text_file(tmp_path, newline):
    content = "\n7|t|Lithium.\n7|a|Tremor.\n7\t9\t15\tTremor\tADE\n".replace("\n", newline)
    path = write_files(tmp_path, {"a.txt": content})
    for source in (path, tmp_path):
        (document,) = read(source)
        assert (document.id, document.text, document.entities[0].start) == ("7", TEXT, 9)
    assert [document.text for document in read(path, format="text")] == [content]


def test_read_counts_skipped_files_that_could_be_notes(tmp_path, caplog):
    write_files(
        tmp_path, {"license.txt": "x", "readme": "x", "README.md": "x", "license.jsonl": NOTES}
    )
    assert [document.id for document in read(tmp_path)] == ["1", "2"]
    assert re.search(r"license\.txt: .*count: 2", caplog.text)
