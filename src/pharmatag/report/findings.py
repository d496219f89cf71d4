"""Serialization of findings.json.gz, and loading of a published study.

The file stores the report inputs other than scores and calibration. It contains no corpus text.
"""

import gzip
import zlib
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
from ruamel.yaml import YAML, YAMLError

from pharmatag.errors import PharmatagError
from pharmatag.evaluation.document_counts import CALIBRATION_FILE, ScoreKey, read_rows
from pharmatag.report.report_data import (
    PARAMS_FILE,
    SCORES_FILE,
    AttentionExample,
    ExperimentSummary,
    MergedStudy,
    ReportData,
    RunKey,
    SourceProvenance,
)
from pharmatag.weak_supervision.confusion import ConfusionMatrix

MERGED_DIRECTORY = "earlier"  # the directory of merged publications
_FINDINGS_FILE = "findings.json.gz"
_FORMAT_VERSION = 1


def save_findings(report_data: ReportData, directory: Path) -> None:
    findings = {
        "format": _FORMAT_VERSION,
        "preset": report_data.preset,
        "environment": report_data.environment,
        "earlier": report_data.merged_studies,
        "sources": report_data.sources,
        "experiments": report_data.experiments,
        "trained_on_dev": sorted(report_data.runs_trained_on_dev),
        "confusions": report_data.confusion_matrices,
        "inspections": report_data.attention_examples,
        "gazetteers": {
            corpus: counts.to_dict("list")
            for corpus, counts in report_data.gazetteer_counts.items()
        },
        "curves": [
            [*key, [curve.to_dict() for curve in curves]]
            for key, curves in report_data.curves.items()
        ],
        "ratios": [
            [list(key), seed, ratio.tolist()]
            for key, ratios in report_data.ratios.items()
            for seed, ratio in ratios.items()
        ],
    }
    content = orjson.dumps(findings, option=orjson.OPT_NON_STR_KEYS)
    (directory / _FINDINGS_FILE).write_bytes(gzip.compress(content, mtime=0))


def load_publication(directory: Path) -> ReportData:
    """Load the output of `pharmatag publish`. Raise PharmatagError if it is incomplete."""
    try:
        return _read_publication(directory)
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, YAMLError) as error:
        raise PharmatagError(
            f"{directory}: the publication is incomplete or corrupt ({error})"
        ) from None


def _read_publication(directory: Path) -> ReportData:
    findings = orjson.loads(gzip.decompress((directory / _FINDINGS_FILE).read_bytes()))
    if findings["format"] != _FORMAT_VERSION:
        raise PharmatagError(
            f"{directory}: the publication has format {findings['format']}, but this version "
            f"reads format {_FORMAT_VERSION}; upgrade pharmatag"
        )
    report_data = ReportData(
        preset=findings["preset"],
        config_directory=directory,
        sources=[SourceProvenance(**fields) for fields in findings["sources"]],
        scores=read_rows(directory / SCORES_FILE),
        experiments={
            name: ExperimentSummary(**fields) for name, fields in findings["experiments"].items()
        },
        confusion_matrices={
            corpus: ConfusionMatrix(**fields) for corpus, fields in findings["confusions"].items()
        },
        attention_examples=[AttentionExample(**fields) for fields in findings["inspections"]],
        calibration=read_rows(directory / CALIBRATION_FILE),
        curves={
            (corpus, run): [pd.Series(curve).rename(int) for curve in curves]
            for corpus, run, curves in findings["curves"]
        },
        gazetteer_counts={
            corpus: pd.DataFrame(columns) for corpus, columns in findings["gazetteers"].items()
        },
        environment=findings["environment"],
        params_yaml=(directory / PARAMS_FILE).read_text("utf-8"),
        merged_studies=[
            MergedStudy(list(map(tuple, fields["runs"])), fields["environment"])
            for fields in findings["earlier"]
        ],
    )
    for key, seed, ratio in findings["ratios"]:
        report_data.ratios.setdefault(ScoreKey(*key), {})[seed] = np.array(ratio)
    report_data.runs_trained_on_dev.update(
        map(tuple, findings["trained_on_dev"])
        if "trained_on_dev" in findings
        else _derive_runs_trained_on_dev(report_data)
    )
    return report_data


def _derive_runs_trained_on_dev(report_data: ReportData) -> set[RunKey]:
    """Derive the runs from the params.yaml that trained each, for findings without the key."""
    directory = report_data.config_directory
    paths = dict.fromkeys(
        zip(report_data.scores["corpus"], report_data.scores["run"], strict=True),
        directory / PARAMS_FILE,
    )
    paths |= {
        key: directory / MERGED_DIRECTORY / str(study_number) / PARAMS_FILE
        for study_number, study in enumerate(report_data.merged_studies, 1)
        for key in study.runs
    }
    params = {path: YAML(typ="safe").load(path) for path in set(paths.values())}

    def is_trained_on_dev(run: str, path: Path) -> bool:
        overrides = params[path]["runs"][run]
        family = params[path]["families"][overrides["family"]]
        training, encoder = (
            family.get(section, {}) | overrides.get(section, {})
            for section in ("training", "encoder")
        )
        teacher = training.get("teacher")
        return bool(
            training.get("final_epochs")
            or encoder.get("final_epochs")
            or (teacher and is_trained_on_dev(teacher, path))
        )

    return {key for key, path in paths.items() if is_trained_on_dev(key[1], path)}
