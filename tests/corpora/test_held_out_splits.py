import pytest
from factories import load_english_split, parse_markup

from pharmatag.corpora.splits import create_missing_splits
from pharmatag.document import Document
from pharmatag.errors import PharmatagError


def split_documents(documents, names=("dev",), group_field=None):
    return create_missing_splits(
        {"train": documents}, names, fraction=0.15, group_field=group_field
    )


def test_create_missing_splits_never_divides_a_group():
    documents = load_english_split("train")
    for index, document in enumerate(documents):
        document.meta["Patient"] = str(index % 20)
    splits = split_documents(documents, ["dev", "test"], "patient")
    patients = [{document.meta["Patient"] for document in split} for split in splits.values()]
    assert sum(map(len, patients)) == 20
    assert sum(map(len, splits.values())) == len(documents)
    assert 22 <= len(splits["dev"]) <= 32


def test_create_missing_splits_never_separates_duplicate_texts():
    splits = split_documents(load_english_split("train") * 2)
    assert {d.text for d in splits["train"]}.isdisjoint(d.text for d in splits["dev"])
    with pytest.raises(PharmatagError, match="too few"):
        split_documents([Document("a", "x")] * 5)


@pytest.mark.parametrize("seed", range(20))
def test_create_missing_splits_stratifies_rare_labels_and_skips_large_groups(seed):
    documents = [
        parse_markup(f"[x{seed}|Drug] {index}" + ("" if index % 20 else " [rash|ADE]"))
        for index in range(100)
    ]
    dev = split_documents(documents)["dev"]
    assert (len(dev), sum(len(document.entities) - 1 for document in dev)) == (15, 1)
    for index, document in enumerate(documents):
        document.meta["patient"] = f"{seed}-{max(index, 60) // 2}"
    assert 10 <= len(split_documents(documents, group_field="patient")["dev"]) <= 20
