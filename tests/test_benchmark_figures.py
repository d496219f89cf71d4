"""The benchmark's F1 scores in the docs must equal those in the published study's tables."""

import re

import pandas as pd
from factories import ROOT

TABLES = ROOT / "results" / "reference" / "tables"
FAST = "fast-corpus-only"


def read_published_table(name):
    return pd.read_csv(TABLES / f"recipes-{name}-pharmaconer.csv", index_col=0)


def parse_f1_rows(page):
    """Return the numbers in each table row of `page` whose title contains "dev F1"."""
    rows = re.findall(r"^\| ([^|]*[dD]ev F1[^|]*) \|(.*)$", (ROOT / page).read_text("utf-8"), re.M)
    return {title: re.findall(r"\d+\.\d+", cells) for title, cells in rows if " s |" not in cells}


def test_performance_page_matches_published_f1_scores():
    f1_scores, curve = read_published_table("peers")["Dev F1"], read_published_table("documents")
    expected_pairs = {
        "Best dev F1 of `s2`": (f1_scores["Flair"], f1_scores["s2"]),
        "Best dev F1, given only the corpus": (f1_scores["spaCy"], f1_scores[FAST]),
        "Dev F1, tagged in float32": (f1_scores["spaCy"], f1_scores[f"{FAST} in float32"]),
        **{
            f"Dev F1 from {document_count} documents": (row["Dev F1 spaCy"], row[f"Dev F1 {FAST}"])
            for document_count, row in curve.iterrows()
        },
    }
    actual = parse_f1_rows("docs/performance.md")
    assert {title: cells[:2] for title, cells in actual.items()} == {
        title: [f"{f1:.2f}" for f1 in pair] for title, pair in expected_pairs.items()
    }


def test_readme_matches_published_f1_scores():
    f1_scores = read_published_table("peers")["Dev F1"].map("{:.1f}".format)
    spacy_row, flair_row = parse_f1_rows("README.md").values()
    assert spacy_row == [f1_scores[FAST], f1_scores["spaCy"]]
    assert flair_row[-1] == f1_scores["Flair"]  # the score of `s2` is generated from the study
