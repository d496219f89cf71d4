import zipfile
from collections import Counter

import pytest

from pharmatag.corpora.pharmaconer import read_splits
from pharmatag.document import Concept, Entity
from pharmatag.errors import PharmatagError

TEXT = "Tomó heparina.\r\nAlbúmina baja."
ANNOTATIONS = (
    "T1\tPROTEINAS 16 24\tAlbúmina\n#1\tAnnotatorNotes T1\t52454007\n"
    "T2\tNORMALIZABLES 5 13\theparina\nT3\tPROTEINAS 16 24\tAlbúmina\n"
)


def write_archive(directory, splits):
    with zipfile.ZipFile(directory / "pharmaconer.zip", "w") as archive:
        archive.writestr("pharmaconer/background-set/other.txt", TEXT)
        archive.writestr("pharmaconer/dev-set_1.1/dev/subtrack1/alone.txt", TEXT)
        for split in splits:
            prefix = f"pharmaconer/{split}-set_1.1/{split}"
            archive.writestr(f"{prefix}/subtrack1/{split}-1.txt", TEXT)
            archive.writestr(f"{prefix}/subtrack1/{split}-1.ann", ANNOTATIONS)
            archive.writestr(f"{prefix}/subtrack2/{split}-1.txt", TEXT)
            archive.writestr(f"{prefix}/subtrack2/{split}-1.tsv", "codes")


def test_pharmaconer_reader_reads_annotated_cases_with_codes(tmp_path):
    write_archive(tmp_path, ["train", "dev", "test"])
    issues = []
    for name, (case,) in read_splits(tmp_path, issues.append).items():
        assert (case.id, case.text) == (f"{name}-1", TEXT)
        assert case.entities == [
            Entity(5, 13, "NORMALIZABLES", "heparina"),
            Entity(16, 24, "PROTEINAS", "Albúmina", concepts=(Concept("SNOMED-CT", "52454007"),)),
        ]
    assert [(issue.kind, issue.origin.rpartition("/")[2]) for issue in issues] == [
        ("record", "alone.txt")
    ]


def test_pharmaconer_reader_names_missing_archive_or_split(tmp_path):
    with pytest.raises(PharmatagError, match=r"pharmaconer\.zip: no such file"):
        read_splits(tmp_path, print)
    write_archive(tmp_path, ["train", "dev"])
    with pytest.raises(PharmatagError, match="test/subtrack1 contains no annotated cases"):
        read_splits(tmp_path, print)


def test_pharmaconer_reader_matches_published_counts(shared_data):
    issues = []
    splits = read_splits(shared_data / "pharmaconer", issues.append)
    labels = ("NORMALIZABLES", "PROTEINAS", "UNCLEAR", "NO_NORMALIZABLES")
    counts = {}
    for name, cases in splits.items():
        label_counts = Counter(entity.label for case in cases for entity in case.entities)
        counts[name] = (len(cases), *(label_counts[label] for label in labels))
    assert counts == {
        "train": (500, 2_304, 1_405, 89, 24),
        "dev": (250, 1_121, 745, 44, 16),
        "test": (250, 973, 859, 34, 10),
    }
    mismatch_origins = {
        entity.origin
        for document in splits["train"]
        for entity in document.entities
        if entity.has_text_mismatch(document.text)
    }
    code_counts = [
        len(
            {
                (case.id, item.code)
                for case in cases
                for entity in case.entities
                for item in entity.concepts
            }
        )
        for cases in splits.values()
    ]
    assert code_counts[0] == 2_843  # This is the official scorer's count before it filters UNCLEAR.
    assert len(issues) == 5
    assert {issue.origin for issue in issues} == mismatch_origins
    assert all("S0211-69952015000200015-1.ann:" in origin for origin in mismatch_origins)
