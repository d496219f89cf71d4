import json

import pytest

from pharmatag import Document, Entity
from pharmatag.evaluation.document_counts import ScoreKey, load_f1_ratios, read_rows
from pharmatag.evaluation.split_scorer import SplitScorer
from pharmatag.evaluation.study_scores import write_corpus_scores
from pharmatag.formats import jsonl


def test_write_corpus_scores_writes_scores_details_and_mean_f1(tmp_path):
    rash = Entity(0, 4, "ADE", "Rash", score=0.75)
    entry = {"run": "fast", "split": "dev", "entities": True, "sentences": False}
    index = [entry | {"seed": seed, "file": f"{seed}.jsonl"} for seed in (1, 2)]
    (tmp_path / "index.json").write_text(json.dumps(index))
    jsonl.save_documents([Document("a", "Rash.", [rash])], tmp_path / "1.jsonl")
    jsonl.save_documents([Document("a", "Rash.")], tmp_path / "2.jsonl")
    scorer = SplitScorer([Document("a", "Rash.", [rash])], train=[], ignore=[], also_ignoring={})
    write_corpus_scores(
        "ward",
        {"dev": scorer},
        tmp_path,
        scores_path=tmp_path / "scores.csv",
        details_directory=tmp_path / "details",
        metrics_path=tmp_path / "metrics.json",
    )
    assert (tmp_path / "scores.csv").read_text().splitlines()[:2] == [
        "corpus,run,seed,split,measure,label,precision,recall,f1",
        "ward,fast,1,dev,entity,all,1.0,1.0,1.0",
    ]
    assert json.loads((tmp_path / "metrics.json").read_text()) == {"fast": {"dev_entity_f1": 0.5}}
    calibration = read_rows(tmp_path / "details" / "calibration.csv")
    assert calibration.set_index("seed")["ece"].to_dict() == {1: pytest.approx(0.25)}
    ratios = load_f1_ratios([tmp_path / "details"])[ScoreKey("ward", "fast", "dev", "word", "ADE")]
    assert {seed: ratio.tolist() for seed, ratio in ratios.items()} == {1: [[2, 2]], 2: [[0, 1]]}
