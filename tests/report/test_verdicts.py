import numpy as np
import pandas as pd
import pytest
from factories import ROOT
from report_factories import CONFIG_DIRECTORY

from pharmatag import PharmatagError
from pharmatag.evaluation.confidence_intervals import PairedDifference
from pharmatag.evaluation.document_counts import IN_ENTITIES_SUFFIX, ScoreKey
from pharmatag.report.verdicts import HypothesisResult, HypothesisTest, PaperClaims, evaluate_claim
from pharmatag.workflow.params import Params

CLAIMS = PaperClaims.from_file(CONFIG_DIRECTORY / "claims.yaml")


@pytest.mark.parametrize(
    ("relation", "low", "high", "verdict"),
    [
        ("beats", 0.1, 3, "holds"),
        ("beats", -0.1, 3, "undecided"),
        ("beats", -3, -0.1, "fails"),
        ("beats", 0, 0, "fails"),
        ("ties", -0.9, 0.9, "holds"),
        ("ties", -5, 5, "undecided"),  # a non-significant difference is not equivalence
        ("ties", 0.5, 1.5, "undecided"),
        ("ties", 1.1, 2, "fails"),
        ("ties", -2, -1.1, "fails"),
        ("under", -9, 0.9, "holds"),
        ("under", -9, 1.1, "undecided"),
        ("under", 1.1, 2, "fails"),
    ],
)
def test_verdict_depestimate_on_both_interval_limits(relation, low, high, verdict):
    margin = None if relation == "beats" else 1
    check = HypothesisTest(run="a", relation=relation, margin=margin, than=["b"], measure="entity")
    estimate = (low + high) / 200, low / 100, high / 100
    assert check.decide_verdict(PairedDifference(*estimate, seed_count=3)) == verdict
    assert check.decide_verdict(PairedDifference(*estimate, seed_count=1)) == "undecided"


@pytest.mark.parametrize(
    ("weights", "verdict"), [([70, 15, 14, 30, 1], "holds"), ([30, 35, 15, 9, 20], "fails")]
)
def test_attention_claims_compare_embeddings_within_run(weights, verdict):
    names = ["bytepair", "general", "domain", "domain in entities", "characters"]
    ratios = {
        ScoreKey("c", "s5-no-additions", "test", "attention", name): {
            seed: np.tile([weight + seed / 10, 100], (5, 1)) for seed in (1, 2, 3)
        }
        for name, weight in zip(names, weights, strict=True)
    }
    claims = CLAIMS.nlnde[-3:]
    assert {evaluate_claim(claim, "c", ratios, pd.DataFrame()).verdict for claim in claims} == {
        verdict
    }
    other_ratios = {key._replace(run="s5"): value for key, value in ratios.items()}
    assert {
        evaluate_claim(claim, "c", other_ratios, pd.DataFrame()).verdict for claim in claims
    } == {"not run"}


@pytest.mark.parametrize(
    ("published", "position"), [(0.03, "above"), (0.01, ""), (-0.01, "below"), (np.nan, "")]
)
def test_relative_position_compares_published_difference_with_interval(published, position):
    assert (
        HypothesisResult(
            "", "holds", PairedDifference(0.01, 0, 0.02, 3), published
        ).relative_position
        == position
    )


def test_claims_reference_existing_runs_and_embeddings():
    params = Params.from_file(ROOT / "params.yaml")
    for paper, claims in CLAIMS:
        for check in (check for claim in claims for check in claim.checks):
            runs = [check.run]
            if check.measure == "attention":
                embeddings = {"characters", *params.get_recipe(check.run).model.vectors}
                assert {check.label.removesuffix(IN_ENTITIES_SUFFIX), *check.than} <= embeddings
            else:
                runs += check.than
            assert {params.runs[run].family for run in runs} == {paper}


def test_claims_require_margin_for_ties(tmp_path):
    check = "{run: a, relation: ties, than: [b], measure: entity}"
    (tmp_path / "claims.yaml").write_text(f"mgade: [{{says: x, where: y, checks: [{check}]}}]")
    with pytest.raises(
        PharmatagError,
        match=r"claims\.yaml: mgade\.0\.checks\.0: the relation ties requires a margin",
    ):
        PaperClaims.from_file(tmp_path / "claims.yaml")
