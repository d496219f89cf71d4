"""The stage that scores the predictions on one corpus."""

from pharmatag.evaluation.split_scorer import SplitScorer
from pharmatag.evaluation.study_scores import write_corpus_scores
from pharmatag.formats import jsonl
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params, experiment: str, corpus: str) -> None:
    scorers = {
        split: SplitScorer(
            jsonl.load_documents(paths.get_split_path(experiment, corpus, split)),
            train=jsonl.load_documents(paths.get_split_path(experiment, corpus, "train")),
            **params.model_dump()["scoring"][experiment],
        )
        for split in ("dev", "test")
    }
    write_corpus_scores(
        corpus,
        scorers,
        paths.get_predictions_path(corpus),
        scores_path=paths.get_scores_path(corpus),
        details_directory=paths.get_details_path(corpus),
        metrics_path=paths.get_metrics_path(corpus),
    )
