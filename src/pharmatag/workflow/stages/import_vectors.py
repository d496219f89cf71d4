"""Convert published word vectors to a compact vector table."""

from pathlib import Path

from pharmatag.embeddings.builders.importer import build_table
from pharmatag.embeddings.builders.model_readers import TRANSFORMER_FILES
from pharmatag.sources.download import download_file
from pharmatag.sources.huggingface import download_snapshot
from pharmatag.workflow import paths
from pharmatag.workflow.params import Params


def run_stage(params: Params, name: str) -> None:
    """Write the table that `vectors.<name>` configures."""

    def fetch_file(url: str | None, path: str | None, sha256: str | None = None) -> Path | None:
        if url:
            return download_file(url, sha256=sha256)
        return params.resolve_local_path(path) if path else None

    config = params.vectors[name]
    source = fetch_file(config.url, config.path, config.sha256) or str(config.model)
    if config.format == "transformer":
        source = download_snapshot(source, TRANSFORMER_FILES, config.revision)
    build_table(
        source,
        paths.get_vectors_path(config.experiment, name),
        format=config.format,
        width=config.width,
        max_words=config.max_words,
        member=config.member,
        pieces=fetch_file(config.pieces_url, config.pieces_path, config.pieces_sha256),
    )
