"""Remove the unlabelled articles that overlap the annotated corpora."""

import logging

from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.utils.atomic import write_atomically
from pharmatag.weak_supervision.overlap import OverlapFilter
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

logger = logging.getLogger(__name__)


def run_stage(params: Params) -> None:
    """Write the articles that overlap no split, and a table of the removed articles."""
    split_paths = sorted(paths.get_corpora_path("nlnde").glob("*/*.jsonl"))
    overlap_filter = OverlapFilter(
        document for path in split_paths for document in jsonl.load_documents(path)
    )
    retained_articles, overlap_rows = [], []
    for article in jsonl.load_documents(paths.SCIELO):
        if reason := overlap_filter.find_overlap(article):
            overlap_rows.append(f"{article.id}\t{reason}\n")
        else:
            retained_articles.append(article)
    if not retained_articles:
        raise PharmatagError(f"{paths.SCIELO}: every article overlaps the annotated corpus")
    jsonl.save_documents(retained_articles, paths.UNLABELLED)
    with write_atomically(paths.OVERLAP) as temporary_path:
        temporary_path.write_text("".join(["id\treason\n", *overlap_rows]), encoding="utf-8")
    logger.info("Retained %d articles and removed %d.", len(retained_articles), len(overlap_rows))
