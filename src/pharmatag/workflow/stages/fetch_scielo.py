"""Fetch unlabelled articles from the ArticleMeta API, a local mock server or local archives."""

from contextlib import nullcontext
from itertools import chain, islice

from pharmatag.formats import jsonl
from pharmatag.formats.reading import read
from pharmatag.sources.cache import get_cache_directory
from pharmatag.sources.local_servers import serve_articles
from pharmatag.sources.scielo import fetch_articles
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params) -> None:
    """Write at most `scielo.max_articles` articles as JSON Lines."""
    config = params.scielo
    if config.archives:
        archives = (
            read(params.resolve_local_path(path), annotations=False) for path in config.archives
        )
        jsonl.save_documents(
            islice(chain.from_iterable(archives), config.max_articles), paths.SCIELO
        )
        return
    records_path = params.resolve_local_path(config.records or "")
    with nullcontext(config.api) if config.api else serve_articles(records_path) as api:
        articles = fetch_articles(
            api,
            collection=config.collection,
            language=config.language,
            max_articles=config.max_articles,
            min_characters=config.min_characters,
            contact=config.contact,
            requests_per_second=config.requests_per_second,
            cache=get_cache_directory() / "scielo" if config.api else None,
        )
        jsonl.save_documents(articles, paths.SCIELO)
