"""Query Wikidata, or a local graph with its schema, for the names in each label's classes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pharmatag.sources.cache import get_cache_directory
from pharmatag.sources.gazetteer_rdf import write_graph
from pharmatag.sources.local_servers import serve_rdf
from pharmatag.sources.wikidata import fetch_names
from pharmatag.weak_supervision.gazetteer_io import GazetteerEntry, save_gazetteer
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params

logger = logging.getLogger(__name__)


def run_stage(params: Params) -> None:
    """Write one gazetteer entry per name, label and class."""
    config = params.wikidata
    label_class_pairs = [
        (label, class_id)
        for classes in (config.classes, config.added_classes)
        for label, class_ids in classes.items()
        for class_id in class_ids
    ]
    with _open_endpoint(params) as endpoint:
        item_labels = fetch_names(
            endpoint,
            list(dict.fromkeys(class_id for _, class_id in label_class_pairs)),
            languages=config.languages,
            contact=config.contact,
            cache=get_cache_directory() / "wikidata" if config.endpoint else None,
        )
    entries = [
        GazetteerEntry(item_label.name, label, class_id, item_label.item_id)
        for label, class_id in label_class_pairs
        for item_label in item_labels
        if item_label.class_id == class_id
    ]
    save_gazetteer(entries, paths.WIKIDATA)
    logger.info("Fetched %d names.", len(entries))


@contextmanager
def _open_endpoint(params: Params) -> Iterator[str]:
    """Yield the URL `wikidata.endpoint`, or that of a local server for `wikidata.graph`."""
    if params.wikidata.endpoint:
        yield params.wikidata.endpoint
        return
    graph = params.resolve_local_path(params.wikidata.graph or "")
    with TemporaryDirectory() as temporary_directory:
        if graph.is_dir():
            list_directory, graph = graph, Path(temporary_directory, "names.nt")
            write_graph(list_directory, graph)
        with serve_rdf(graph) as endpoint:
            yield endpoint
