"""Merging of the runs of a previous publication into a study's report."""

import shutil
from collections.abc import Iterable
from dataclasses import astuple, replace
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML, YAMLError

from pharmatag.errors import PharmatagError
from pharmatag.evaluation.document_counts import concatenate_rows
from pharmatag.report.findings import MERGED_DIRECTORY, load_publication
from pharmatag.report.report_data import (
    CORPUS_ROLE_PREFIX,
    LOCK_FILE,
    PARAMS_FILE,
    ExperimentSummary,
    MergedStudy,
    ReportData,
)


def merge_published_runs(report_data: ReportData) -> ReportData:
    """Return `report_data` with the runs that only `config_directory/earlier` has, if that exists.

    Raise PharmatagError if the two studies are not comparable.
    """
    if not (directory := report_data.config_directory / MERGED_DIRECTORY).exists():
        return report_data
    previous_data = load_publication(directory)
    run_keys = _get_run_keys(previous_data.scores).difference(
        _get_run_keys(report_data.scores), sort=False
    )
    try:
        differences = _find_differences(report_data, previous_data, run_keys.unique("run"))
    except (KeyError, TypeError, YAMLError) as error:
        raise PharmatagError(f"{directory / PARAMS_FILE}: the file is corrupt ({error})") from None
    if differences:
        raise PharmatagError(
            f"{directory}: the publication differs from this study in {', '.join(differences)}"
        )

    def merge_rows(previous_rows: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        return concatenate_rows([previous_rows[_get_run_keys(previous_rows).isin(run_keys)], rows])

    studies = [
        replace(study, runs=[key for key in study.runs if key in run_keys])
        for study in previous_data.merged_studies
    ]
    older_keys = {key for study in studies for key in study.runs}
    latest_keys = [key for key in run_keys if key not in older_keys]
    return replace(
        report_data,
        merged_studies=[*studies, MergedStudy(latest_keys, previous_data.environment)],
        scores=merge_rows(previous_data.scores, report_data.scores),
        calibration=merge_rows(previous_data.calibration, report_data.calibration),
        sources=report_data.sources
        + [source for source in previous_data.sources if source not in report_data.sources],
        experiments=_merge_experiments(previous_data.experiments, report_data.experiments),
        runs_trained_on_dev=previous_data.runs_trained_on_dev & set(run_keys)
        | report_data.runs_trained_on_dev,
        confusion_matrices=previous_data.confusion_matrices | report_data.confusion_matrices,
        gazetteer_counts=previous_data.gazetteer_counts | report_data.gazetteer_counts,
        attention_examples=[
            *(
                example
                for example in previous_data.attention_examples
                if (example.corpus, example.run) in run_keys
            ),
            *report_data.attention_examples,
        ],
        curves={key: curves for key, curves in previous_data.curves.items() if key in run_keys}
        | report_data.curves,
        ratios={key: ratios for key, ratios in previous_data.ratios.items() if key[:2] in run_keys}
        | report_data.ratios,
    )


def copy_merged_provenance(report_data: ReportData, directory: Path) -> None:
    """Copy the params.yaml and dvc.lock of the Nth merged study to `directory/earlier/N`."""
    publication, study_count = (
        report_data.config_directory / MERGED_DIRECTORY,
        len(report_data.merged_studies),
    )
    if study_count > 1:
        shutil.copytree(
            publication / MERGED_DIRECTORY,
            directory / MERGED_DIRECTORY,
            copy_function=shutil.copyfile,
        )
    if study_count:
        (destination := directory / MERGED_DIRECTORY / str(study_count)).mkdir(parents=True)
        for name in (PARAMS_FILE, LOCK_FILE):
            shutil.copyfile(publication / name, destination / name)


def _get_run_keys(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[["corpus", "run"]])


def _merge_experiments(
    previous_experiments: dict[str, ExperimentSummary],
    current_experiments: dict[str, ExperimentSummary],
) -> dict[str, ExperimentSummary]:
    """Return the experiments of both, with the ordered union of each list that both have."""
    experiments = previous_experiments | current_experiments
    for name in previous_experiments.keys() & current_experiments.keys():
        field_pairs = zip(
            astuple(previous_experiments[name]), astuple(current_experiments[name]), strict=True
        )
        experiments[name] = ExperimentSummary(
            *(list(dict.fromkeys(left + right)) for left, right in field_pairs)
        )
    return experiments


def _find_differences(
    report_data: ReportData, previous_data: ReportData, runs: Iterable[str]
) -> list[str]:
    """Return the names of the settings whose differences prevent merging `runs`.

    Comparisons pair runs by seed and document, and the report shows only the current parameters.
    """
    digests, previous_digests = (
        {
            source.role: source.digests
            for source in study.sources
            if source.role.startswith(CORPUS_ROLE_PREFIX)
        }
        for study in (report_data, previous_data)
    )
    params, previous_params = (
        YAML(typ="safe").load(study.params_yaml) for study in (report_data, previous_data)
    )
    comparisons = {
        "preset": previous_data.preset == report_data.preset,
        "seeds": set(previous_data.scores["seed"]) == set(report_data.scores["seed"]),
        "scored splits": set(previous_data.scores["split"]) == set(report_data.scores["split"]),
        "corpus files": all(
            digests[role] == previous_digests[role] for role in digests.keys() & previous_digests
        ),
        "scoring": params["scoring"] == previous_params["scoring"],
    }
    for run in filter(params["runs"].__contains__, runs):
        config, family = params["runs"][run], params["runs"][run]["family"]
        comparisons |= {
            f"runs.{run}": config == previous_params["runs"].get(run, config),
            f"families.{family}": params["families"][family]
            == previous_params["families"].get(family),
        }
    return [name for name, is_equal in comparisons.items() if not is_equal]
