import os
import shutil

import pytest

from pharmatag import Document, Entity, PharmatagError
from pharmatag.formats.reading import read
from pharmatag.formats.writing import write

DOCUMENTS = [Document("1001", "Rash after heparin."), Document("1002", "No events.")]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def directory(tmp_path):
    write(DOCUMENTS, tmp_path / "review")
    return tmp_path / "review"


def test_write_replaces_unmodified_copy(directory, tmp_path):
    copy = shutil.copytree(directory, tmp_path / "copy", copy_function=shutil.copy)
    (copy / "1002.txt").touch()
    write(DOCUMENTS[:1], copy)
    assert list(read(copy)) == DOCUMENTS[:1]


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("1001.ann", "T1\tDrug 11 18\theparin\n"),
        ("1001.txt", "Rash after aspirin."),
        ("annotation.conf", "# Written by pharmatag\n[entities]\nDrug\n"),
        ("1003.ann", ""),
        (".hidden", "comment"),
        ("batch/1.txt", "Fever."),
    ],
)
def test_write_refuses_modified_directory_regardless_of_timestamps(directory, file_name, content):
    path = directory / file_name
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    os.utime(path, (0, 0))
    expected_files = read_files(directory)
    with pytest.raises(PharmatagError, match=r"modified afterwards \(count: 1\)"):
        write(DOCUMENTS, directory)
    assert read_files(directory) == expected_files


@pytest.mark.parametrize("manifest", [None, "", "[]", '{"sha256": 1}'])
def test_write_refuses_directory_without_digests(directory, manifest):
    (directory / "pharmatag.conf").unlink()
    if manifest is not None:
        (directory / "pharmatag.conf").write_text(manifest)
    with pytest.raises(PharmatagError, match=r"no valid digests.*specify a new directory"):
        write(DOCUMENTS, directory)


@pytest.mark.parametrize("output_name", ["brat", "out.conll", "out.xml"])
@pytest.mark.parametrize("id", ["Zorbalina Quexworth has HIV 1/2", "Zorbalina Quexworth"])
def test_write_omits_id_from_warnings_and_file_names(tmp_path, output_name, id):
    documents = [Document(id, "Rash\x01.", [Entity(0, 4, "Adverse event", "Rash")])] * 2
    issues = []
    write(documents, tmp_path / output_name, on_problem=issues.append)
    assert "document 2" in {issue.origin for issue in issues}
    assert "Zorbalina" not in f"{issues} {list(tmp_path.rglob('*'))}"
    assert [document.id for document in read(tmp_path / output_name)] == [id, id]


def test_read_restores_ids_in_subdirectory_of_archive(tmp_path):
    write([Document("ward note 1", "Rash.")], tmp_path / "corpus" / "batch")
    archive = shutil.make_archive(tmp_path / "corpus", "zip", tmp_path / "corpus")
    assert [document.id for document in read(archive)] == ["ward note 1"]


def test_read_rejects_malformed_manifest(directory):
    (directory / "pharmatag.conf").write_text("{")
    with pytest.raises(PharmatagError, match="the manifest is malformed"):
        list(read(directory))
