import random
import zipfile
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pharmatag import Document
from pharmatag.weak_supervision.overlap import OverlapFilter

ARTICLE_ID = "S1234-567X2020000100001"


def make_words(seed, word_count):
    generator = random.Random(seed)
    return ["".join(generator.choices("abcdeéñ", k=6)) for _ in range(word_count)]


CASE_WORDS = make_words("case", 300)


def find_overlap(annotated, candidate, *, document_id="other"):
    corpus = (
        Document(f"{ARTICLE_ID}-{index}", " ".join(text)) for index, text in enumerate(annotated, 1)
    )
    return OverlapFilter(corpus).find_overlap(Document(document_id, " ".join(candidate)))


@pytest.mark.parametrize(
    ("document_id", "expected"),
    [
        (f"{ARTICLE_ID}-1", "id"),
        (f"{ARTICLE_ID}-2", "article"),
        (ARTICLE_ID, "article"),
        (f"cases/{ARTICLE_ID.lower()}", "article"),
        (f"{ARTICLE_ID[:-1]}2-1", None),
    ],
)
def test_overlap_filter_matches_document_and_article_ids(document_id, expected):
    assert find_overlap([CASE_WORDS], make_words(0, 50), document_id=document_id) == expected


@pytest.mark.parametrize(
    "candidate",
    [
        make_words(0, 9000) + CASE_WORDS + make_words(1, 9000),
        [word if index % 12 else "otra" for index, word in enumerate(CASE_WORDS)],
        [f"{word.replace('é', 'e').upper()},\r\n" for word in CASE_WORDS],
        CASE_WORDS[100:125],
    ],
    ids=["inside an article", "edited", "case, accents and punctuation", "excerpt"],
)
def test_overlap_filter_detects_copies(candidate):
    assert find_overlap([CASE_WORDS], candidate) == "text"


def test_overlap_filter_ignores_boilerplate():
    assert find_overlap([CASE_WORDS], CASE_WORDS[:16]) is None
    assert find_overlap([CASE_WORDS], CASE_WORDS[:25] + make_words(0, 200)) is None
    form = make_words("form", 100)
    completed_forms = [form + make_words(seed, 30) for seed in range(8)]
    assert find_overlap(completed_forms, form + make_words(99, 30)) is None
    assert find_overlap(completed_forms, make_words(99, 30) + completed_forms[0]) == "text"


def test_overlap_filter_does_not_treat_duplicates_as_boilerplate():
    assert find_overlap([CASE_WORDS] * 9, make_words(0, 50) + CASE_WORDS) == "text"


def test_overlap_filter_accepts_empty_inputs():
    assert find_overlap([], CASE_WORDS) is None
    assert find_overlap([[], ["..."]], ["!"]) is None


@given(st.lists(st.lists(st.sampled_from(CASE_WORDS[:3]), min_size=1, max_size=30), min_size=1))
def test_overlap_filter_detects_every_annotated_text(texts):
    overlap = OverlapFilter(
        Document(str(index), " ".join(text)) for index, text in enumerate(texts)
    )
    assert {overlap.find_overlap(Document("x", " ".join(text))) for text in texts} == {"text"}


def read_documents(path, directory):
    with zipfile.ZipFile(path) as archive:
        names = (name for name in archive.namelist() if directory in name and name.endswith(".txt"))
        return [Document(PurePosixPath(name).stem, archive.read(name).decode()) for name in names]


def test_overlap_filter_detects_pharmaconer_in_scielo_cases(shared_data):
    annotated = read_documents(shared_data / "pharmaconer" / "pharmaconer.zip", "subtrack1")
    cases = read_documents(shared_data / "spanish-text" / "scielo-cases.zip", "")
    lines = (shared_data / "spanish-text" / "scielo-cases-overlap.tsv").read_text().splitlines()
    expected_reasons = dict(line.split("\t") for line in lines[1:])
    overlap = OverlapFilter(annotated)

    reasons = {case.id: overlap.find_overlap(case) for case in cases}
    assert list(reasons.values()).count("id") == len(annotated) == 1000
    assert all(reasons[name] for name in expected_reasons)
    assert (
        sum(reason == "text" and name not in expected_reasons for name, reason in reasons.items())
        <= 3
    )

    text_match_ids = {
        case.id for case in cases if overlap.find_overlap(Document("renamed", case.text))
    }
    assert text_match_ids >= {
        name for name, reason in expected_reasons.items() if reason != "devtest_same_article"
    }
    assert len(text_match_ids - expected_reasons.keys()) <= 3
