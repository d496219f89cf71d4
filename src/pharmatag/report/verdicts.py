"""Hypothesis tests of the papers' claims on a study's runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import Field, PositiveFloat, model_validator

from pharmatag.config.base import BaseConfig
from pharmatag.evaluation.confidence_intervals import PairedDifference, estimate_paired_difference
from pharmatag.evaluation.document_counts import RatiosByKey, ScoreKey
from pharmatag.report.tables import ReportTable, format_difference

type Verdict = Literal["holds", "fails", "undecided", "not run"]
_VERDICT_PRECEDENCE: tuple[Verdict, ...] = ("not run", "fails", "undecided", "holds")


class HypothesisTest(BaseConfig):
    """An entry under `checks` in claims.yaml."""

    run: str
    relation: Literal["beats", "ties", "under"]
    margin: PositiveFloat | None = None  # in percentage points
    than: list[str] = Field(default_factory=list)  # runs; for the measure attention, embeddings
    splits: list[Literal["dev", "test"]] = Field(["test"], min_length=1)
    measure: Literal["entity", "word", "sentence", "attention"]
    label: str = "all"

    @model_validator(mode="after")
    def _validate_relation(self) -> Self:
        if (self.margin is None) != (self.relation == "beats"):
            requirement = "requires a" if self.margin is None else "does not accept a"
            raise ValueError(f"the relation {self.relation} {requirement} margin")
        if not self.than and self.relation != "under":
            raise ValueError(f"the relation {self.relation} requires the key than")
        return self

    def decide_verdict(self, difference: PairedDifference | None) -> Verdict:
        """Compare the interval of `difference` with the range that `relation` claims."""
        if difference is None:
            return "not run"
        if difference.seed_count < 2:
            return "undecided"
        margin = (self.margin or 0) / 100
        ranges = {"beats": (0, math.inf), "ties": (-margin, margin), "under": (-math.inf, margin)}
        low, high = ranges[self.relation]
        if low < difference.low and difference.high < high:
            return "holds"
        return "fails" if difference.high <= low or difference.low >= high else "undecided"

    def format_hypothesis(self, baseline: str, split: str) -> str:
        margin = f"{self.margin or 0:g} {'point' if self.margin == 1 else 'points'}"
        predicate = {
            "beats": f"beats {baseline}",
            "ties": f"is within {margin} of {baseline}",
            "under": f"gains under {margin} on {baseline}" if baseline else f"is under {margin}",
        }[self.relation]
        if self.measure == "attention":
            return f"{self.label} {predicate}: {split}, weight in {self.run}"
        label_prefix = "" if self.label == "all" else f"{self.label} "
        return f"{self.run} {predicate}: {split}, {label_prefix}{self.measure} F1"


class Claim(BaseConfig):
    says: str
    where: str
    checks: Annotated[list[HypothesisTest], Field(min_length=1)]


class PaperClaims(BaseConfig):
    """The contents of claims.yaml."""

    nlnde: list[Claim] = Field(default_factory=list)
    mgade: list[Claim] = Field(default_factory=list)


@dataclass(frozen=True, slots=True)
class HypothesisResult:
    hypothesis: str
    verdict: Verdict
    difference: PairedDifference | None
    published_difference: float  # NaN if the paper does not report it

    @property
    def measured_text(self) -> str:
        if not self.difference:
            return "–"
        return format_difference(*(100 * value for value in self.difference[:3]))

    @property
    def published_text(self) -> str:
        value = 100 * self.published_difference
        return "" if math.isnan(value) else f"{value:+z.1f}"

    @property
    def relative_position(self) -> str:
        """Return "above" or "below" if the published difference is outside the interval."""
        if self.difference and self.published_difference > self.difference.high:
            return "above"
        return (
            "below" if self.difference and self.published_difference < self.difference.low else ""
        )


@dataclass(frozen=True, slots=True)
class ClaimResult:
    claim: Claim
    results: list[HypothesisResult]

    @property
    def verdict(self) -> Verdict:
        return min((result.verdict for result in self.results), key=_VERDICT_PRECEDENCE.index)


def evaluate_claim(
    claim: Claim, corpus: str, ratios: RatiosByKey, published_scores: pd.DataFrame
) -> ClaimResult:
    """Run each test of `claim` on `corpus`, for each of its splits and baselines."""
    paper_f1 = {
        (row.run, row.split, row.measure, row.label): row.f1
        for row in published_scores.itertuples()
    }

    def run_test(test: HypothesisTest, split: str, baseline: str) -> HypothesisResult:
        key = ScoreKey(corpus, test.run, split, test.measure, test.label)
        baseline_key = (
            key._replace(label=baseline)
            if test.measure == "attention"
            else key._replace(run=baseline)
        )
        keys = [key, baseline_key] if baseline else [key]
        f1, *baseline_f1 = (paper_f1.get(key[1:], math.nan) for key in keys)
        has_scores = all(key in ratios for key in keys)
        difference = (
            estimate_paired_difference(*(ratios[key] for key in keys)) if has_scores else None
        )
        return HypothesisResult(
            test.format_hypothesis(baseline, split),
            test.decide_verdict(difference),
            difference,
            f1 - sum(baseline_f1),
        )

    return ClaimResult(
        claim,
        [
            run_test(test, split, baseline)
            for test in claim.checks
            for split, baseline in product(test.splits, test.than or [""])
        ],
    )


def build_verdict_table(claims: Sequence[ClaimResult], paper_corpus: str | None) -> ReportTable:
    """Return one row per test. `paper_corpus` is None if `claims` were tested on that corpus."""
    paper_header = f"Paper, {paper_corpus} (another corpus)" if paper_corpus else "Paper"
    results = [result for claim in claims for result in claim.results]
    cells = pd.DataFrame(
        [
            (claim.claim.says, claim.verdict, result.hypothesis, result.verdict)
            for claim in claims
            for result in claim.results
        ],
        columns=["Claim", "Verdict", "Check", "Result"],
    ).set_index("Claim")
    numbers = cells.copy()
    for title, name in {"Difference": "mean", "Low": "low", "High": "high"}.items():
        numbers[title] = [100 * getattr(result.difference, name, math.nan) for result in results]
    numbers[paper_header] = [100 * result.published_difference for result in results]
    cells["Difference"] = [result.measured_text for result in results]
    cells[paper_header] = [result.published_text for result in results]
    if not paper_corpus:
        positions = [result.relative_position for result in results]
        cells["Against our interval"] = numbers["Against our interval"] = positions
    return ReportTable(pd.concat({"": cells}, axis=1), numbers)
