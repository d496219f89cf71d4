"""Merge Wikidata names, the user's name lists and frequent training mentions into a gazetteer."""

import logging
from collections import Counter

from pharmatag.document import collect_labels
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.formats.gazetteer import read_gazetteer
from pharmatag.weak_supervision import gazetteer
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry, load_gazetteer, save_gazetteer
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

logger = logging.getLogger(__name__)


def run_stage(params: Params, corpus: str) -> None:
    """Write the gazetteer of `corpus`, whose training split must contain every configured label."""
    config = params.gazetteers
    train = list(jsonl.load_documents(paths.get_split_path("nlnde", corpus, "train")))
    entries = load_gazetteer(paths.WIKIDATA)
    for label, path in config.lists.items():
        names = read_gazetteer(params.resolve_local_path(path))
        entries += [GazetteerEntry(name, label, path) for name, _ in names]
    entries += gazetteer.collect_frequent_mentions(
        train, config.from_training, min_count=config.min_mentions
    )
    configured_labels = {
        *(entry.label for entry in entries),
        *config.from_training,
        *config.case_blind,
    }
    if unknown_labels := sorted(configured_labels - set(collect_labels(train))):
        raise PharmatagError(
            f"{paths.PARAMS}: gazetteers or wikidata uses the labels {unknown_labels}, "
            f"which the training split of {corpus} does not contain"
        )
    if config.refine:
        entries = gazetteer.filter_ambiguous_entries(
            entries, train, case_insensitive_labels=config.case_blind
        )
    save_gazetteer(entries, paths.get_gazetteer_path(corpus))
    logger.info("Gazetteer entries by label: %s", dict(Counter(entry.label for entry in entries)))
