"""The stage that collects a study's results and builds its report."""

from itertools import product

import orjson

from pharmatag.artifacts.model import ModelArtifact
from pharmatag.config.resource_paths import CONFUSION_FILE
from pharmatag.evaluation.attention import AttentionExtractor
from pharmatag.evaluation.document_counts import (
    CALIBRATION_FILE,
    ScoreKey,
    concatenate_rows,
    load_f1_ratios,
    read_rows,
)
from pharmatag.formats import jsonl
from pharmatag.report.build import build_report
from pharmatag.report.gazetteers import count_matches
from pharmatag.report.merge import merge_published_runs
from pharmatag.report.provenance import describe_environment, redact_yaml
from pharmatag.report.report_data import (
    AttentionExample,
    ExperimentSummary,
    ReportData,
    load_dev_curves,
)
from pharmatag.utils.atomic import write_atomically
from pharmatag.weak_supervision.confusion import ConfusionMatrix
from pharmatag.weak_supervision.gazetteer_io import load_gazetteer
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params
from pharmatag.workflow.schema import Experiments
from pharmatag.workflow.source_provenance import iter_sources


def run_stage(params: Params, *selection: str) -> None:
    """Build the study's report or, if `selection` is (experiment, corpus), that corpus's report."""
    experiment_by_corpus = {
        corpus: experiment
        for experiment in Experiments.model_fields
        for corpus in params.get_corpora(experiment)
        if selection in ((), (experiment, corpus))
    }
    run_keys = [
        (corpus, run)
        for corpus, experiment in experiment_by_corpus.items()
        for run in params.get_runs(experiment)
    ]
    details_directories = [paths.get_details_path(corpus) for corpus in experiment_by_corpus]
    report_data = ReportData(
        preset=params.preset,
        config_directory=paths.CAPTIONS,
        sources=list(iter_sources(params, experiment_by_corpus)),
        scores=concatenate_rows(
            [read_rows(paths.get_scores_path(corpus)) for corpus in experiment_by_corpus]
        ),
        experiments={
            experiment: _summarize_experiment(params, experiment, experiment_by_corpus)
            for experiment in experiment_by_corpus.values()
        },
        runs_trained_on_dev={key for key in run_keys if params.is_trained_on_dev(key[1])},
        ratios=load_f1_ratios(details_directories),
        calibration=concatenate_rows(
            [read_rows(directory / CALIBRATION_FILE) for directory in details_directories]
        ),
        curves={
            key: list(load_dev_curves(paths.get_curve_path(*key, seed) for seed in params.seeds))
            for key in run_keys
        },
        environment=describe_environment(),
        # A corpus's report does not depend on other corpora's parameters, so it omits the file.
        params_yaml="" if selection else redact_yaml(paths.PARAMS, params.local_data),
    )
    for corpus, experiment in experiment_by_corpus.items():
        if experiment == "nlnde":
            _add_gazetteer_results(report_data, params, corpus)
        _add_attention_results(report_data, params, experiment, corpus)
    report_data = report_data if selection else merge_published_runs(report_data)
    report_path = paths.get_corpus_report_path(selection[1]) if selection else paths.REPORT
    build_report(report_data, report_path.parent)
    if not selection:
        with write_atomically(paths.ALL_SCORES) as temporary_path:
            report_data.scores.to_csv(temporary_path, index=False)
    print(f"Report: {report_path.resolve()}")


def _summarize_experiment(
    params: Params, experiment: str, experiment_by_corpus: dict[str, str]
) -> ExperimentSummary:
    corpora = [corpus for corpus, name in experiment_by_corpus.items() if name == experiment]
    if experiment == "own":
        return ExperimentSummary(corpora, params.get_runs(experiment))
    paper_runs = [run for run, config in params.runs.items() if config.family == experiment]
    recipes = [run for run in params.get_runs(experiment) if run not in paper_runs]
    return ExperimentSummary(corpora, paper_runs, recipes)


def _add_gazetteer_results(report_data: ReportData, params: Params, corpus: str) -> None:
    confusion_path = paths.get_resources_path("nlnde", corpus) / CONFUSION_FILE
    report_data.confusion_matrices[corpus] = ConfusionMatrix(
        **orjson.loads(confusion_path.read_bytes())
    )
    report_data.gazetteer_counts[corpus] = count_matches(
        load_gazetteer(paths.get_gazetteer_path(corpus)),
        {
            split: list(jsonl.load_documents(paths.get_split_path("nlnde", corpus, split)))
            for split in ("train", *params.scored_splits)
        },
        case_insensitive_labels=params.gazetteers.case_blind,
    )


def _add_attention_results(
    report_data: ReportData, params: Params, experiment: str, corpus: str
) -> None:
    """Add the attention weights of the paper's runs. Example sentences use the first seed."""
    extractor, example_sentences = (
        AttentionExtractor(),
        params.model_dump()["figures"].get(experiment, []),
    )
    split = "test" if "test" in params.scored_splits else "dev"
    documents = list(jsonl.load_documents(paths.get_split_path(experiment, corpus, split)))
    runs = [run for run in params.get_runs(experiment) if params.runs[run].family == experiment]
    for run, seed in product(runs, params.seeds):
        config = params.get_recipe(run).model
        has_embedding_attention = config.combine == "attention"
        has_attention = has_embedding_attention or config.has_tag_attention
        sentences = example_sentences if has_attention and seed == params.seeds[0] else []
        if not (has_embedding_attention or sentences):
            continue
        model = ModelArtifact.load(paths.get_model_path(corpus, run, seed))
        report_data.attention_examples.extend(
            AttentionExample(corpus, run, **extractor.explain_sentence(model, sentence))
            for sentence in sentences
        )
        if has_embedding_attention:
            for label, ratio in extractor.sum_embedding_weights(model, split, documents).items():
                key = ScoreKey(corpus, run, split, "attention", label)
                report_data.ratios.setdefault(key, {})[seed] = ratio
