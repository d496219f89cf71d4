import datetime
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from container_samples import NOTES, build_parquet, build_zip, read_with_issues, write_files

from pharmatag.errors import PharmatagError
from pharmatag.formats.reading import read
from pharmatag.formats.writing import write

PART = build_parquet({"text": ["Rash."]})
UUID = uuid.UUID(int=2**127 + 5)
ADD_ACTION = '{"add": {"path": "site=a%20b/0.parquet"}}\n'


def read_record(directory, line):
    (document,), issues = read_with_issues(write_files(directory, {"a.jsonl": line}))
    write([document], directory / "output.jsonl")
    assert list(read(directory / "output.jsonl")) == [document]
    return document, issues


@pytest.mark.parametrize("is_zipped", [False, True])
def test_read_keeps_partitions_and_skips_markers(tmp_path, is_zipped):
    files = {
        "patient=007/day=2024%2F01/000000_0": PART,
        "patient=8/part-00000-5f.c000": PART,
        "patient=9/part-00000.csv": "text\nRash.\n",
        "patient=__HIVE_DEFAULT_PARTITION__/part-0.snappy.parquet": PART,
        "_temporary/0/part-1.parquet": PART,
        "_common_metadata": PART,
        "_committed_12": "{}",
        "_started_12": "",
        "patient=8_$folder$": "",
    }
    write_files(tmp_path, {"a.zip": build_zip(files)} if is_zipped else files)
    documents = list(read(tmp_path))
    assert {document.text for document in documents} == {"Rash."}
    assert [document.meta for document in documents] == [
        {"patient": "007", "day": "2024/01"},
        *({"patient": value} for value in ("8", "9", None)),
    ]


def test_read_takes_id_from_partition(tmp_path):
    write_files(tmp_path, {"note_id=5/0.parquet": PART})
    assert [document.id for document in read(tmp_path)] == ["5"]


def test_read_accepts_append_only_delta_table(tmp_path):
    log = {f"t/_delta_log/{0:020}.json": ADD_ACTION, f"t/_delta_log/{0:020}.crc": "{}"}
    write_files(tmp_path, {"t/site=a b/0.parquet": PART} | log)
    assert [document.meta for document in read(tmp_path)] == [{"site": "a b"}]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("Delta", {f"_delta_log/{0:020}.json": ADD_ACTION + ADD_ACTION.replace("add", "remove")}),
        (
            "Delta",
            {f"_delta_log/{0:020}.json": ADD_ACTION.replace('{"p', '{"deletionVector": 1, "p')},
        ),
        ("Delta", {f"_delta_log/{0:020}.json": ADD_ACTION, "uncommitted.parquet": PART}),
        ("Delta", {f"_delta_log/{10:020}.json": ADD_ACTION}),
        ("Delta", {"_delta_log/_last_checkpoint": "{}"}),
        ("Iceberg", {"metadata/v1.metadata.json": "{}"}),
        ("Hudi", {".hoodie/hoodie.properties": ""}),
    ],
)
def test_read_refuses_table_with_outdated_rows(tmp_path, name, files):
    write_files(tmp_path, {"site=a b/0.parquet": PART} | files)
    with pytest.raises(PharmatagError, match=f"{name}.*plain Parquet"):
        next(read(tmp_path))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([UUID.bytes], pa.uuid()), str(UUID)),
        (pa.array([UUID.bytes], pa.binary(16)), UUID.hex),
        (pa.array([b"n1"]), "n1"),
        (pa.array([Decimal(0)], pa.decimal128(38, 10)), "0"),
        (pa.array([Decimal(10**27 + 20)], pa.decimal128(38, 10)), str(10**27 + 20)),
    ],
)
def test_read_converts_parquet_id(tmp_path, column, expected):
    content = build_parquet({"id": column, "text": ["Fiebre\x01 ñ".encode()]})
    (document,) = read(write_files(tmp_path, {"a.parquet": content}))
    assert (document.id, document.text) == (expected, "Fiebre\x01 ñ")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([b"\0\0\0\x07"]), "00000007"),
        (pa.array([{"dose": Decimal("1.5"), "hash": b"\xff"}]), {"dose": "1.5", "hash": "ff"}),
        (pa.array([[{"day": datetime.date(2024, 1, 2)}]]), [{"day": "2024-01-02"}]),
        (pa.array([[-719_528]], pa.list_(pa.date32())), ["0000-01-01"]),
        (pa.array([[(1, "a\tb\x01")]], pa.map_(pa.int8(), pa.string())), {"1": "a\tb\x01"}),
        (pa.array([["a", None]]), ["a", None]),
        (pa.array([[1.5]], pa.list_(pa.float32(), 1)), [1.5]),
        (pa.array([datetime.datetime(9999, 12, 31)]), "9999-12-31 00:00:00.000000"),
        (pa.array([None]), None),
    ],
)
def test_read_keeps_parquet_metadata(tmp_path, column, expected):
    content = build_parquet({"text": ["Rash."], "x": column}, flavor="spark")
    (document,) = read(write_files(tmp_path, {"a.parquet": content}))
    assert document.meta == {"x": expected}


def test_read_applies_encoding_to_binary_text_column(tmp_path):
    content = build_parquet({"text": ["гепарин".encode("cp1251")]})
    (document,) = read(write_files(tmp_path, {"a.parquet": content}), encoding="cp1251")
    assert document.text == "гепарин"


def test_read_keeps_document_with_inconvertible_column(tmp_path):
    content = build_parquet({"text": ["Rash."], "x": pa.array([5], pa.timestamp("ms", "Unknown"))})
    (document,), (issue,) = read_with_issues(write_files(tmp_path, {"a.parquet": content}))
    assert (document.text, document.meta) == ("Rash.", {"x": None})
    assert "column 'x' cannot be converted" in issue.reason


@pytest.mark.parametrize(("old", "new"), [(b"heparin", b"hepaxin"), (b"ward", b"w\xffrd")])
def test_read_detects_corrupt_parquet(tmp_path, old, new):
    options = {"compression": None, "write_page_checksum": True, "store_schema": False}
    content = build_parquet({"text": ["heparin"], "ward": [1]}, **options).replace(old, new)
    with pytest.raises(PharmatagError, match=r"a\.parquet: .*corrupt"):
        list(read(write_files(tmp_path, {"a.parquet": content})))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"id": "7", "codes": ["T88"]}, {"id": "7", "codes": ["T88"]}),
        ([2**64 + 1, -(2**63) - 1, 2**63], [str(2**64 + 1), str(-(2**63) - 1), 2**63]),
        ({"$date": "2024-01-02T00:00:00Z"}, "2024-01-02T00:00:00Z"),
        ({"$date": {"$numberLong": "86400000"}}, "1970-01-02T00:00:00Z"),
        ({"$numberInt": "x"}, {"$numberInt": "x"}),
    ],
)
def test_read_keeps_json_metadata(tmp_path, value, expected):
    document, issues = read_record(tmp_path, json.dumps({"text": "Rash.", "x": value}))
    assert (document.meta, issues) == ({"x": expected}, [])


@pytest.mark.parametrize(
    ("id", "expected"),
    [({"$oid": "65a1"}, "65a1"), (10**30 + 1, str(10**30 + 1)), ({"a": 1}, '{"a":1}')],
)
def test_read_converts_mongodb_record(tmp_path, id, expected):
    span = [{"$numberInt": "0"}, {"$numberInt": "4"}, "ADE"]
    document, _ = read_record(tmp_path, json.dumps({"_id": id, "text": "Rash.", "spans": [span]}))
    assert (document.id, document.entities[0].text) == (expected, "Rash")


@pytest.mark.parametrize(
    ("value", "expected", "reason"),
    [
        ("[" * 300 + "]" * 300, {}, "nested too deeply"),
        ("[" * 3000 + "]" * 3000, {}, "nested too deeply"),
        (r'"a\ud83d"', {"x": "a\ufffd"}, "invalid characters"),
    ],
    ids=["300-levels", "3000-levels", "lone-surrogate"],
)
def test_read_keeps_document_with_invalid_metadata(tmp_path, value, expected, reason):
    document, (issue,) = read_record(tmp_path, f'{{"text": "Rash.", "y": 1, "x": {value}}}')
    assert document.meta == {"y": 1} | expected
    assert issue.kind == "annotation"
    assert reason in issue.reason


@pytest.mark.parametrize(
    ("prefix", "suffix", "depth"), [("[", "]", 10**6), ('{"data": [', "]}", 1500)]
)
def test_read_reports_deep_nesting(tmp_path, prefix, suffix, depth):
    line = prefix * depth + "{}" + suffix * depth
    documents, (issue,) = read_with_issues(
        write_files(tmp_path, {"a.jsonl": NOTES + line.encode()})
    )
    assert (len(documents), issue.reason) == (2, "the JSON is nested too deeply")
