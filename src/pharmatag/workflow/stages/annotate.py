"""Annotate the unlabelled text with the gazetteer, and measure its errors on the training split."""

from pharmatag.formats import jsonl
from pharmatag.utils.atomic import write_atomically
from pharmatag.weak_supervision.gazetteer_io import load_gazetteer
from pharmatag.weak_supervision.supervision import write_supervision
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params, corpus: str) -> None:
    """Write the noisy annotations and the confusion matrix of the gazetteer of `corpus`."""
    with write_atomically(paths.get_resources_path("nlnde", corpus)) as temporary_path:
        write_supervision(
            temporary_path,
            load_gazetteer(paths.get_gazetteer_path(corpus)),
            train=list(jsonl.load_documents(paths.get_split_path("nlnde", corpus, "train"))),
            unlabelled=jsonl.load_documents(paths.UNLABELLED),
            case_insensitive_labels=params.gazetteers.case_blind,
        )
