"""Sharded tagging: partition documents round-robin, tag each shard, and merge in input order."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats import jsonl
from pharmatag.formats.reading import read_records
from pharmatag.formats.writing import resolve_output_format
from pharmatag.tagging.job import ChunkTagger, tag_to_file
from pharmatag.tagging.journal import (
    Settings,
    load_checkpoint,
    make_mismatch_error,
    save_checkpoint,
)
from pharmatag.tagging.output import encode_reject, publish_output
from pharmatag.tagging.shard_config import ShardedJobConfig
from pharmatag.tagging.summary import InputSummary, JobSummary, PredictionCounts
from pharmatag.tagging.validation import validate_records
from pharmatag.utils.atomic import add_path_to_disk_errors, fsync_tree, restrict_output_permissions
from pharmatag.utils.work_directory import clear_work_directory, create_work_directory

_REJECTS_FILE = "rejects.jsonl"


def split_input(config: ShardedJobConfig) -> None:
    """Partition the input into shard files, or verify that existing ones match the input."""
    _make_chunk_tagger(config).load_tagger()  # an invalid model fails here, not once per shard
    directory = config.work_directory
    if config.manifest_path.exists():
        null_device = Path(os.devnull)
        if _load_manifest(config) != _partition_documents(config, [null_device], null_device):
            raise make_mismatch_error(directory, "input")
        return

    create_work_directory(directory)
    clear_work_directory(directory)
    try:
        shard_paths = [config.get_input_path(index) for index in range(config.shards)]
        with add_path_to_disk_errors(directory):
            summary = _partition_documents(config, shard_paths, directory / _REJECTS_FILE)
            fsync_tree(directory)  # the shard files must be on disk before the manifest is
    except BaseException:
        shutil.rmtree(directory)
        raise
    save_checkpoint(config.manifest_path, _get_settings(config), summary)


def tag_shard(config: ShardedJobConfig, shard_index: int, *, worker_count: int) -> None:
    """Tag shard `shard_index`, resuming an interrupted attempt if possible."""
    _load_manifest(config)
    summary = tag_to_file(
        _make_chunk_tagger(config),
        jsonl.load_documents(config.get_input_path(shard_index)),
        config.get_tagged_path(shard_index),
        "jsonl",
        worker_count=worker_count,
        # The precision stays unresolved, so that a retry can resume on another processor type.
        settings=_get_settings(config),
    )
    save_checkpoint(config.get_counts_path(shard_index), {}, summary.predictions)


def merge_shards(config: ShardedJobConfig) -> JobSummary:
    """Write the output from the tagged shards, then remove the work directory."""
    summary, output = _load_manifest(config), Path(config.out)
    lines = _interleave_shards(config, summary.document_count)
    format = resolve_output_format(output, config.to)
    counts = PredictionCounts()
    for shard_index in range(config.shards):
        counts += load_checkpoint(config.get_counts_path(shard_index), {}, PredictionCounts)
    with restrict_output_permissions(Path(config.notes)):
        publish_output(lines, config.work_directory / _REJECTS_FILE, output, format)
    config.manifest_path.unlink()  # invalidates the shard files if their removal is interrupted
    shutil.rmtree(config.work_directory)
    return JobSummary(summary, counts)


def _partition_documents(
    config: ShardedJobConfig, shard_paths: Sequence[Path], rejects_path: Path
) -> InputSummary:
    """Write documents round-robin to `shard_paths`, and rejected records to `rejects_path`."""
    records = read_records(
        Path(config.notes),
        annotations=False,
        format=config.format,
        text_field=config.text_field,
        id_field=config.id_field,
        encoding=config.encoding,
    )
    input_hash, document_count, position = hashlib.sha256(), 0, 0
    with ExitStack() as stack:
        shard_files = [stack.enter_context(path.open("wb")) for path in shard_paths]
        rejects_file = stack.enter_context(rejects_path.open("wb"))
        for position, record in enumerate(validate_records(records, Path(config.notes)), start=1):
            if isinstance(record, Document):
                line = jsonl.encode_document(Document(record.id, record.text, meta=record.meta))
                shard_files[document_count % len(shard_files)].write(line)
                document_count += 1
            else:
                line = encode_reject(position, record)
                rejects_file.write(line)
            input_hash.update(line)
    return InputSummary(document_count, position - document_count, input_hash.hexdigest())


def _interleave_shards(config: ShardedJobConfig, document_count: int) -> Iterator[bytes]:
    """Yield the `document_count` tagged lines in input order, or raise PharmatagError."""
    paths = [config.get_tagged_path(index) for index in range(config.shards)]
    recovery_hint = "delete it and run the same command again"
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("rb")) for path in paths]
        for document_index in range(document_count):
            file = files[document_index % len(files)]
            if not (line := file.readline()).endswith(b"\n"):
                raise PharmatagError(
                    f"shard {file.name} lacks document {document_index + 1} of {document_count}; "
                    f"{recovery_hint}"
                )
            yield line
        for file in files:
            if file.read(1):
                raise PharmatagError(
                    f"shard {file.name} has documents beyond the input's {document_count}; "
                    f"{recovery_hint}"
                )


def _make_chunk_tagger(config: ShardedJobConfig) -> ChunkTagger:
    return ChunkTagger(Path(config.model), config.precision, config.threshold or {})


def _get_settings(config: ShardedJobConfig) -> Settings:
    return _make_chunk_tagger(config).get_settings() | {"number of shards": config.shards}


def _load_manifest(config: ShardedJobConfig) -> InputSummary:
    return load_checkpoint(config.manifest_path, _get_settings(config), InputSummary)
