import pytest

from pharmatag.corpora.ade import read_splits
from pharmatag.document import Entity, Relation, Sentence
from pharmatag.errors import PharmatagError

TEXT = "A rash, then a second rash and fever, after zolpidem."


def read_corpus(directory, pairs, negatives=("9 NEG Nothing happened.",), newline="\n"):
    (directory / "DRUG-AE.rel").write_text("\n".join(pairs), "utf-8-sig", newline=newline)
    (directory / "ADE-NEG.txt").write_text("\n".join(negatives), newline=newline)
    issues = []
    splits = read_splits(directory, issues.append)
    return {document.id: document for split in splits.values() for document in split}, issues


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_ade_reader_merges_pairs_and_aligns_repeated_words(tmp_path, newline):
    pairs = [
        f"1|{TEXT}|fever|131|136|zolpidem|144|152",
        "",
        f"1|{TEXT}|rash|122|126|zolpidem|144|152",
    ]
    negatives = ["1 NEG He went home.", "2 NEG He went home."]
    documents, issues = read_corpus(tmp_path, pairs, negatives, newline)
    assert (sorted(documents), issues) == (["1_1", "1_2"], [])
    assert documents["1_1"].entities == [
        Entity(22, 26, "ADE", "rash", id="T3"),
        Entity(31, 36, "ADE", "fever", id="T1"),
        Entity(44, 52, "Drug", "zolpidem", id="T2"),
    ]
    assert documents["1_1"].relations == [
        Relation("adverse_event", "T2", "T1"),
        Relation("adverse_event", "T2", "T3"),
    ]
    assert documents["1_2"].relations == []
    assert documents["1_1"].entities[0].origin.endswith("DRUG-AE.rel:3")
    assert documents["1_1"].sentences == [Sentence(0, len(TEXT), True)]
    assert documents["1_2"].sentences == [Sentence(0, 13, False)]


def test_ade_reader_reports_malformed_rows(tmp_path):
    pairs = [
        f"1|{TEXT}|rash|120|124|zolpidem|144|152",
        f"2|{TEXT}|rash|x|126|zolpidem|144|152",
        "3|ab ab|a|10|11|b|11|12",
    ]
    documents, issues = read_corpus(tmp_path, pairs, ["4 NEG Fine.", "NEG"])
    assert list(documents) == ["4_1"]
    reasons = {issue.origin.removeprefix(f"{tmp_path}/"): issue.reason for issue in issues}
    assert len(reasons) == 4
    assert "0 alignments" in reasons["DRUG-AE.rel:1"]
    assert "expected id|sentence" in reasons["DRUG-AE.rel:2"]
    assert "2 alignments" in reasons["DRUG-AE.rel:3"]
    assert "expected an id" in reasons["ADE-NEG.txt:2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "rel: No such file"),
        (b"\n", "rel: the file is empty"),
        (b"\n\xf1", "rel:2: .* not valid UTF"),
    ],
)
def test_ade_reader_names_unreadable_file(tmp_path, content, message):
    if content:
        (tmp_path / "DRUG-AE.rel").write_bytes(content)
    with pytest.raises(PharmatagError, match=message):
        read_splits(tmp_path, pytest.fail)


def test_ade_reader_matches_published_counts(shared_data):
    splits = read_splits(shared_data / "ade-corpus-v2", pytest.fail)
    counts = {
        name: (
            len({document.id for document in split}),
            sum(document.sentences[0].positive for document in split),
            sum(entity.label == "ADE" for document in split for entity in document.entities),
        )
        for name, split in splits.items()
    }
    assert counts == {
        "train": (14_629, 2_955, 3_963),
        "dev": (2_091, 416, 556),
        "test": (4_177, 901, 1_257),
    }
    assert all(
        entity.extract_text(document.text) == entity.text
        for split in splits.values()
        for document in split
        for entity in document.entities
    )
    relation_counts = [len(document.relations) for split in splits.values() for document in split]
    assert sum(relation_counts) == 6_821
    for key in (lambda document: document.text, lambda document: document.meta["article"]):
        groups = [set(map(key, split)) for split in splits.values()]
        assert len(set.union(*groups)) == sum(map(len, groups))
