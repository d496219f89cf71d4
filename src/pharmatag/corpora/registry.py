"""The corpus readers, keyed by the `reader` value of `params.yaml`."""

from collections.abc import Callable
from pathlib import Path

from pharmatag.corpora import ade, directory_corpus, made, pharmaconer, phee
from pharmatag.corpora.reader_utils import Splits
from pharmatag.errors import IssueHandler

READERS: dict[str, Callable[[Path, IssueHandler], Splits]] = {
    "pharmaconer": pharmaconer.read_splits,
    "ade": ade.read_splits,
    "phee": phee.read_splits,
    "made": made.read_splits,
    "files": directory_corpus.read_splits,
}
