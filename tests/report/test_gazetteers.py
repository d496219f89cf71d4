from pharmatag import Document, Entity
from pharmatag.report.gazetteers import count_matches
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry


def test_count_matches_uses_exact_spans_and_distinct_names():
    entries = [GazetteerEntry(name, "Drug", source) for name in ("iron", "acid") for source in "ab"]
    entities = [Entity(0, 4, "Drug"), Entity(6, 16, "Drug"), Entity(18, 22, "ADE")]
    splits = {"dev": [Document("a", "Iron, folic acid, rash", entities)]}
    assert count_matches(entries, splits, case_insensitive_labels=["Drug"]).to_numpy().tolist() == [
        ["dev", "ADE", 0, 0, 0, 1],
        ["dev", "Drug", 2, 1, 2, 2],
        ["dev", "all", 2, 1, 2, 3],
    ]
