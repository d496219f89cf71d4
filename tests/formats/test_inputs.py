"""Tests of directories, archives, encodings, size limits and standard input."""

import gzip
import io
from pathlib import Path

import pytest
from container_samples import build_zip
from hypothesis import given
from hypothesis import strategies as st

from pharmatag import PharmatagError
from pharmatag.formats import decompression
from pharmatag.formats.decoding import MAX_DOCUMENT_CHARACTERS, decode_bytes
from pharmatag.formats.reading import read

TEXT = "Niño: se pautó “ácido fólico”, 5 µg."


@pytest.fixture(params=["directory", "zip"])
def make_container(request, write_file, tmp_path):
    def make_container(members):
        if request.param == "zip":
            return write_file("notes.ZIP", build_zip(members))
        for name, content in members.items():
            write_file(f"notes/{name}", content)
        return tmp_path / "notes"

    return make_container


def test_read_yields_or_rejects_every_candidate_file(make_container, read_input):
    ignored_names = ["README.md", "LICENSE", "annotation.conf", ".DS_Store", "__MACOSX/._a.txt"]
    members = {"b.TXT": "", "a.txt": "x", "1_9": "x", "c.2": "x", "scan.pdf": "x", "lost.ann": ""}
    documents, issues = read_input(make_container(dict.fromkeys(ignored_names, "x") | members))
    assert [document.id for document in documents] == ["1_9", "a", "b", "c.2"]
    assert [(issue.kind, Path(issue.origin).name) for issue in issues] == [
        ("record", "scan.pdf"),
        ("record", "lost.ann"),
    ]


def test_read_assigns_unique_ids_across_files(make_container, read_input):
    line = '{"text": "x"}'
    members = {"top/a/n.txt": "", "top/b/n.txt": "", "top/b/m.txt": "", "1.jsonl": line}
    documents, _ = read_input(make_container(members | {"2.jsonl": line}))
    assert [document.id for document in documents] == [
        "1.jsonl-record-1",
        "2.jsonl-record-1",
        "a/n",
        "m",
        "b/n",
    ]


def test_read_pairs_annotations_from_another_directory(make_container, read_input):
    (document,), issues = read_input(
        make_container({"txt/n.txt": "litio", "ann/n.ann": "T1\tDrug 0 5\tlitio"})
    )
    assert (document.id, len(document.entities), issues) == ("n", 1, [])


def test_read_accepts_annotations_without_text_only_as_predictions(make_container, read_input):
    path = make_container({"n.ann": "T1\tDrug 70 75\tlitio\n"})
    (document,), issues = read_input(path)
    assert (document.id, document.text, document.entities[0].text, issues) == (
        "n",
        "",
        "litio",
        [],
    )
    documents, (issue,) = read_input(path, annotations=False)
    assert (documents, issue.kind) == ([], "record")


def test_read_follows_symlinks_without_cycles(write_file, read_input, tmp_path):
    write_file("target/a.txt", "x")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/link").symlink_to(tmp_path / "target")
    (tmp_path / "notes/loop").symlink_to(tmp_path / "notes")
    (tmp_path / "notes/broken.txt").symlink_to(tmp_path / "missing")
    documents, issues = read_input(tmp_path / "notes")
    assert ([document.id for document in documents], [issue.kind for issue in issues]) == (
        ["a"],
        ["record"],
    )


@pytest.mark.parametrize(
    ("encoding", "bom"),
    [("utf-8", ""), ("cp1252", ""), ("utf-8-sig", "\ufeff"), ("utf-16", "\ufeff")],
)
def test_read_retains_bom_only_in_text_files(write_file, read_input, encoding, bom):
    assert read_input(write_file("a.txt", TEXT.encode(encoding)))[0][0].text == bom + TEXT
    assert read_input(write_file("a.csv", f'text\n"{TEXT}"'.encode(encoding)))[0][0].text == TEXT
    assert (
        read_input(write_file("a.jsonl", f'{{"text": "{TEXT}"}}'.encode(encoding)))[0][0].text
        == TEXT
    )


@given(st.text())
def test_decode_bytes_prefers_utf8(text):
    assert decode_bytes(text.encode()) == text


@given(st.text("aeñóÁ¿µ°±“”€ <>/%=.019\n"))
def test_decode_bytes_accepts_any_windows_1252_text(text):
    assert decode_bytes(f"ó {text}".encode("cp1252", "ignore")) == f"ó {text}"


def test_read_detects_windows_1252_after_ascii_prefix(write_file, read_input):
    content = "id;text\n" + f"1;{'a' * 999}\n" * 1100 + f"2;{TEXT}\n"
    assert read_input(write_file("a.csv", content.encode("cp1252")))[0][-1].text == TEXT


def test_read_rejects_only_records_with_invalid_bytes(write_file, read_input):
    lines = [b"id,text", "1,pautó".encode(), "2,pautó ó".encode()[:-1], b"3,\x81", "4,ñ".encode()]
    documents, issues = read_input(write_file("a.csv", b"\n".join(lines)))
    assert [document.text for document in documents] == ["pautó", "ñ"]
    assert [issue.origin[-2:] for issue in issues] == [":3", ":4"]


@pytest.mark.parametrize(
    "content", ["litio".encode("utf-16-le")[:-1], "litio".encode("utf-16")[:-1]]
)
def test_read_rejects_invalid_utf16(write_file, read_input, content):
    documents, (issue,) = read_input(write_file("a.txt", content))
    assert (documents, issue.kind) == ([], "record")


def test_read_rejects_document_over_length_limit(write_file, read_input):
    documents, (issue,) = read_input(write_file("a.txt", b"a" * (MAX_DOCUMENT_CHARACTERS + 1)))
    assert documents == []
    assert "20,000,000" in issue.reason


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.zip"])
def test_read_rejects_decompression_bomb_before_first_record(write_file, monkeypatch, name):
    monkeypatch.setattr(decompression, "BASE_DECOMPRESSED_BYTES", 10**6)
    content = b'{"text": "a"}\n' * 400_000
    compressed_data = (
        gzip.compress(content) if name.endswith("gz") else build_zip({"a.jsonl": content})
    )
    with pytest.raises(PharmatagError, match="limit"):
        next(read(write_file(name, compressed_data)))


def test_read_accepts_typical_compression_ratio(write_file, read_input, monkeypatch):
    monkeypatch.setattr(decompression, "BASE_DECOMPRESSED_BYTES", 0)
    content = "".join(f'{{"id": {index}, "text": "{TEXT}"}}\n' for index in range(2000))
    assert len(read_input(write_file("a.jsonl.gz", gzip.compress(content.encode())))[0]) == 2000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl.gz", gzip.compress(b'{"text": "Zubiri"}\n' * 9)[:-9], "truncated"),
        ("a.csv.gz", b"text\nZubiri", "corrupt"),
        ("a.zip", build_zip({"a.txt": "Zubiri"})[:-9], "truncated"),
        ("a.zip", build_zip({"README": "Zubiri"}), "no documents"),
        ("a.parquet", b"Zubiri", "not Parquet"),
        ("a.xml", b"<collection><document><Zubiri", "a.xml:1: the XML"),
        ("a.xml", b"<notes><document>Zubiri</document></notes>", "not a BioC"),
        ("a.json", b'[\n{"text": "Zubiri', "a.json:2: the JSON"),
        ("a.csv", b"1,Zubiri\n", "--text-field"),
        ("a.csv", b"note,report\nZubiri,b\n", "note or report"),
        ("a.dat", b"Zubiri", "--format"),
        ("a.xlsx", b"Zubiri", "Excel"),
    ],
)
def test_read_reports_file_errors_without_document_text(
    write_file, read_input, name, content, message
):
    with pytest.raises(PharmatagError, match=message) as error_info:
        read_input(write_file(name, content))
    assert "Zubiri" not in str(error_info.value)
    assert error_info.value.__context__ is None or error_info.value.__suppress_context__


@pytest.mark.parametrize(
    ("content", "format", "texts"),
    [
        ('\ufeff\n{"text": "a"}\n{"text": "b"}', None, ["a", "b"]),
        ("{sic} Toma litio.\r\nAlta.", None, ["{sic} Toma litio.\r\nAlta."]),
        ('{"text": "a"}', "text", ['{"text": "a"}']),
        ("text\na\n", "CSV", ["a"]),
        ("", None, []),
    ],
)
def test_read_detects_format_of_standard_input(read_input, monkeypatch, content, format, texts):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert [document.text for document in read_input(Path("-"), format=format)[0]] == texts


def test_read_is_lazy_and_raises_without_handler(write_file):
    documents = read(write_file("a.jsonl", '{"text": "a", "entities": [1]}\nZubiri\n'))
    assert next(documents).text == "a"
    with pytest.raises(PharmatagError, match=r"a\.jsonl:2: the record is not valid JSON$"):
        next(documents)
