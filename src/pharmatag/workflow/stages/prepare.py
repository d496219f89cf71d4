"""Convert an experiment's corpora from their published formats to JSON Lines."""

import logging

from pharmatag.corpora.registry import READERS
from pharmatag.corpora.splits import save_splits, validate_splits
from pharmatag.errors import InputIssue
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

logger = logging.getLogger(__name__)


def run_stage(params: Params, experiment: str) -> None:
    """Write the train, dev and test splits of each corpus of `experiment`."""
    with write_atomically(paths.get_corpora_path(experiment)) as temporary_directory:
        for name, corpus in params.get_corpora(experiment).items():
            issues: list[InputIssue] = []
            read_splits = READERS[corpus.reader or name]
            splits = read_splits(paths.get_raw_path(experiment) / name, issues.append)
            validate_splits(splits, issues, logger.warning)
            summary_lines = save_splits(splits, issues, temporary_directory / name)
            logger.info("\n  ".join([name, *summary_lines]))
