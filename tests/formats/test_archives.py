import bz2
import gzip
import lzma
from compression import zstd

import pytest
from container_samples import NOTES, build_parquet, build_zip, read_with_issues, write_files
from hypothesis import given, settings
from hypothesis import strategies as st

from pharmatag.errors import PharmatagError
from pharmatag.formats import decompression
from pharmatag.formats.reading import read
from pharmatag.formats.writing import write

CODECS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}
PARQUET = build_parquet({"id": ["1", "2"], "text": ["Rash.", "Fever."]})
VALID_FILES = {f"a.jsonl.{suffix}": codec.compress(NOTES) for suffix, codec in CODECS.items()} | {
    "a.zip": build_zip({"é/a.jsonl.xz": lzma.compress(NOTES)}),
    "b.zip": build_zip({"a.parquet": PARQUET}),
    "c.zip": build_zip({"1.txt": "Rash.", "2": "Fever."}),
    "a.parquet": PARQUET,
    "a.parquet.gz": gzip.compress(PARQUET),
    "pages.parquet.gz": PARQUET,
    "pages.parquet.gzip": PARQUET,
    "a.jsonl": NOTES,
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_read_decompresses_files_and_members(tmp_path, name):
    path = write_files(tmp_path, {name: VALID_FILES[name]})
    assert [(item.id, item.text) for item in read(path)] == [("1", "Rash."), ("2", "Fever.")]


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("length", [3, -5])
def test_read_names_truncated_file(tmp_path, suffix, length):
    name = f"a.jsonl.{suffix}"
    with pytest.raises(PharmatagError, match=f"{name}: .*truncated or corrupt"):
        list(read(write_files(tmp_path, {name: VALID_FILES[name][:length]})))


@pytest.mark.parametrize("suffix", CODECS)
def test_read_limits_decompressed_size(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(decompression, "BASE_DECOMPRESSED_BYTES", 0)
    path = write_files(tmp_path, {f"a.jsonl.{suffix}": CODECS[suffix].compress(b"\n" * 10**6)})
    with pytest.raises(PharmatagError, match="exceeds the limit"):
        list(read(path))


def test_read_limits_total_size_of_compressed_members(tmp_path, monkeypatch):
    monkeypatch.setattr(decompression, "BASE_DECOMPRESSED_BYTES", 10**6)
    member = bz2.compress(b" " * 900_000)
    assert len(list(read(write_files(tmp_path, {"a.zip": build_zip({"a.txt.bz2": member})})))) == 1
    archive = build_zip({"a.txt.bz2": member, "b.txt.bz2": member})
    with pytest.raises(PharmatagError, match=r"b\.zip: the decompressed size exceeds"):
        list(read(write_files(tmp_path, {"b.zip": archive})))


@pytest.mark.parametrize(
    ("marker", "offset", "value"),
    [(b"PK\x01\x02", 8, 0x20), (b"PK\x01\x02", 8, 0x40), (b"PK\x05\x06", 19, 0x7F)],
    ids=["patched-data-flag", "strong-encryption-flag", "directory-offset"],
)
def test_read_names_corrupt_zip(tmp_path, marker, offset, value):
    archive = bytearray(build_zip({"a.jsonl": NOTES}))
    archive[archive.rindex(marker) + offset] = value
    with pytest.raises(PharmatagError, match=r"a\.zip.*corrupt"):
        list(read(write_files(tmp_path, {"a.zip": archive})))


def test_read_accepts_paths_inside_zip(tmp_path):
    members = {"./x/a.txt": "Rash.", "x/a.ann": "T1\tADE 0 4\tRash\n", "xy/b.txt": "Fever."}
    members["x.jsonl.gz"] = gzip.compress(NOTES)
    archive = write_files(tmp_path, {"a.zip": build_zip(members)})
    for member_path in ("x", "x/a.txt"):
        (document,) = read(archive / member_path)
        assert (document.id, document.entities[0].text) == ("a", "Rash")
    assert [document.id for document in read(archive / "x.jsonl.gz")] == ["1", "2"]
    with pytest.raises(PharmatagError, match="no such file"):
        list(read(archive / "y"))


def test_write_refuses_other_compression_suffixes(tmp_path):
    with pytest.raises(PharmatagError, match=r"use \.gz"):
        write([], tmp_path / "a.jsonl.zst", format="jsonl")


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(VALID_FILES)),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=3),
)
def test_read_names_file_after_mutation(tmp_path_factory, name, mutations):
    content = bytearray(VALID_FILES[name])
    for offset, value in mutations:
        content[offset % len(content)] = value
    path = write_files(tmp_path_factory.getbasetemp() / "mutations", {name: content})
    try:
        messages = [str(issue) for issue in read_with_issues(path)[1]]
    except PharmatagError as error:
        messages = [str(error)]
    assert all(message.startswith(str(path)) for message in messages)
