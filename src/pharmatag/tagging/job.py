"""Streaming tagging of an input of any size, to a resumable file or to standard output."""

import hashlib
import logging
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, starmap
from pathlib import Path
from typing import NamedTuple

import orjson

from pharmatag.artifacts.model import hash_model
from pharmatag.config.model import Precision
from pharmatag.document import Document
from pharmatag.errors import InputIssue
from pharmatag.formats import jsonl
from pharmatag.heads.protocol import Thresholds
from pharmatag.tagging.chunks import iter_chunks
from pharmatag.tagging.journal import Journal, Settings, make_mismatch_error
from pharmatag.tagging.output import encode_reject, publish_output, write_tagged_lines
from pharmatag.tagging.summary import InputSummary, JobSummary, PredictionCounts
from pharmatag.tagging.tagger import Tagger
from pharmatag.tagging.validation import NoDocumentsError, Records
from pharmatag.tagging.workers import count_available_cores, map_in_order
from pharmatag.utils.atomic import STANDARD_STREAM, add_path_to_disk_errors
from pharmatag.utils.hashing import hash_package
from pharmatag.utils.progress import ProgressBar
from pharmatag.utils.work_directory import clear_work_directory, open_work_directory

logger = logging.getLogger(__name__)


class ChunkMetadata(NamedTuple):
    """A chunk's rejected records, and the summary of the input up to the chunk's end."""

    rejects: dict[int, InputIssue]  # keyed by 1-based position in the input
    summary: InputSummary


Chunks = Iterator[tuple[ChunkMetadata, bytes]]


@dataclass(frozen=True, eq=False)
class ChunkTagger:
    """A worker function that tags a chunk. It returns a line of counts, then the documents."""

    model_directory: Path
    precision: Precision
    thresholds: Thresholds

    def __call__(self, request: bytes) -> bytes:
        documents = [Document(id, text, meta=meta) for id, text, meta in orjson.loads(request)]
        tagger = self.load_tagger()
        predictions = tagger.tag_chunk(documents, self.thresholds)
        counts = PredictionCounts.from_documents(predictions, tagger.labels)
        return b"".join([orjson.dumps(counts), b"\n", *map(jsonl.encode_document, predictions)])

    @cache  # noqa: B019 (a process has one instance)
    def load_tagger(self) -> Tagger:
        """Load the model, validate `thresholds`, and compile the kernels before workers fork."""
        tagger = Tagger(self.model_directory, precision=self.precision)
        if torch := sys.modules.get("torch"):  # imported only by a model with a transformer
            torch.set_num_threads(1)  # torch's thread pool deadlocks in a forked process
        tagger.tag_chunk([Document("", "Load the kernels.")], self.thresholds)
        return tagger

    def get_settings(self) -> dict[str, object]:
        """Return everything other than the input that determines the output."""
        return {
            "model": hash_model(self.model_directory),
            "threshold": self.thresholds,
            "precision": self.precision,
            "release": hash_package(),
        }


def tag_to_file(
    chunk_tagger: ChunkTagger,
    records: Records,
    output: Path,
    format: str,
    *,
    worker_count: int | None,
    restart: bool = False,
    settings: Settings | None = None,
) -> JobSummary:
    """Tag `records` to `output`, resuming an interrupted job unless `restart` is set.

    Raise PharmatagError if the interrupted job had another input or other `settings`. The default
    `settings` are those of `chunk_tagger`, with the precision that this processor resolves.
    """
    resolved_precision = chunk_tagger.load_tagger().precision
    settings = settings or chunk_tagger.get_settings() | {"precision": resolved_precision}
    with open_work_directory(output) as directory:
        if restart:
            clear_work_directory(directory)
        journal, chunks = Journal(directory, settings), _serialize_chunks(records)
        summary = InputSummary()
        for chunk, _ in islice(chunks, journal.state.chunk_count):
            summary = chunk.summary
        if summary.digest != journal.state.input_digest:
            raise make_mismatch_error(directory, "input")
        if summary.record_count:
            logger.info(f"resuming after {summary.record_count:,} records")

        results = _tag_chunks(chunk_tagger, chunks, worker_count, summary.record_count)
        try:
            for chunk, counts, lines in results:
                summary = chunk.summary
                reject_lines = b"".join(starmap(encode_reject, chunk.rejects.items()))
                journal.append_chunk(lines, reject_lines, summary.digest, counts)
        except NoDocumentsError:
            clear_work_directory(directory)  # the journal contains only rejected records
            raise
        journal.commit_state()
        publish_output(journal.tagged_path, journal.rejects_path, output, format)
    return JobSummary(summary, journal.state.prediction_counts)


def tag_to_stream(
    chunk_tagger: ChunkTagger, records: Records, format: str, *, worker_count: int | None
) -> JobSummary:
    """Tag `records` to standard output, and log each rejected record. This cannot resume."""
    summary = JobSummary(InputSummary(), PredictionCounts())

    def iter_tagged_lines() -> Iterator[bytes]:
        nonlocal summary
        chunks = _serialize_chunks(records)
        for chunk, counts, lines in _tag_chunks(chunk_tagger, chunks, worker_count, 0):
            for issue in chunk.rejects.values():
                logger.warning(issue)
            summary = JobSummary(chunk.summary, summary.predictions + counts)
            yield from lines.splitlines(keepends=True)

    with add_path_to_disk_errors("standard output"):
        write_tagged_lines(iter_tagged_lines(), STANDARD_STREAM, format)
    return summary


def _tag_chunks(
    chunk_tagger: ChunkTagger, chunks: Chunks, worker_count: int | None, resumed_record_count: int
) -> Iterator[tuple[ChunkMetadata, PredictionCounts, bytes]]:
    """Yield the metadata, counts and tagged lines of each of `chunks`, with a progress bar.

    `worker_count` defaults to the available cores. At most one worker per chunk is started.
    """
    first_chunks = list(islice(chunks, 2))
    worker_count = (worker_count or count_available_cores()) if len(first_chunks) > 1 else 1
    first_chunks += islice(chunks, max(worker_count - 2, 0))
    worker_count = min(worker_count, max(len(first_chunks), 1))
    results = map_in_order(chunk_tagger, chain(first_chunks, chunks), worker_count)
    with ProgressBar(initial=resumed_record_count, unit=" notes", disable=None, delay=0.5) as bar:
        for chunk, response in results:
            bar.update(chunk.summary.record_count - bar.n)
            header, _, lines = response.partition(b"\n")
            yield chunk, PredictionCounts(**orjson.loads(header)), lines


def _serialize_chunks(records: Records) -> Chunks:
    """Yield each chunk's metadata and request. Chunk boundaries depend only on `records`."""
    input_hash, summary = hashlib.sha256(), InputSummary()
    for chunk in iter_chunks(records, _count_characters):
        rows = [(item.id, item.text, item.meta) for item in chunk if isinstance(item, Document)]
        rejects = {
            position: record
            for position, record in enumerate(chunk, start=summary.record_count + 1)
            if isinstance(record, InputIssue)
        }
        request = orjson.dumps(rows)
        input_hash.update(request)
        input_hash.update(orjson.dumps(list(rejects)))
        summary = InputSummary(
            summary.document_count + len(rows),
            summary.reject_count + len(rejects),
            input_hash.hexdigest(),
        )
        yield ChunkMetadata(rejects, summary), request


def _count_characters(record: Document | InputIssue) -> int:
    if isinstance(record, InputIssue):
        return 0
    metadata_size = len(orjson.dumps(record.meta)) if record.meta else 0
    return len(record.text) + len(record.id) + metadata_size
