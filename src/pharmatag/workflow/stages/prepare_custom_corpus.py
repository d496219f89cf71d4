"""Convert a user's corpus to JSON Lines, and build its resources as `pharmatag train` does."""

import logging
from pathlib import Path

from pharmatag.corpora.cleaning import clean_documents
from pharmatag.corpora.directory_corpus import find_entry, find_split_paths
from pharmatag.corpora.splits import create_missing_splits, save_splits, validate_splits
from pharmatag.errors import InputIssue
from pharmatag.formats.reading import read
from pharmatag.training.resource_builder import ResourcePaths, write_resources
from pharmatag.utils.atomic import write_atomically
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

logger = logging.getLogger(__name__)


def run_stage(params: Params, corpus: str) -> None:
    """Write the splits and the training resources of `experiments.own.corpora.<corpus>`."""
    config = params.experiments.own.corpora[corpus]
    source = Path(config.path)
    issues: list[InputIssue] = []
    split_paths = find_split_paths(source)
    splits = {
        name: clean_documents(list(read(path, on_problem=issues.append)), name)
        for name, path in split_paths.items()
    }
    validate_splits(splits, issues, logger.warning)
    splits = create_missing_splits(
        splits, ("dev", "test"), fraction=params.own_data.held_out, group_field=config.group_field
    )
    has_split_files = split_paths["train"] != source
    resource_paths = ResourcePaths(
        *(
            find_entry(split_paths["train"].parent, name) if has_split_files else None
            for name in ResourcePaths._fields
        )
    )
    with write_atomically(paths.get_resources_path("own", corpus)) as temporary_path:
        write_resources(
            temporary_path, splits, resource_paths, params.own_data, on_problem=issues.append
        )
    with write_atomically(paths.get_corpora_path("own") / corpus) as temporary_path:
        logger.info("\n".join(save_splits(splits, issues, temporary_path)))
