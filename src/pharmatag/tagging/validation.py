"""Validation of a tagging job's thresholds, paths and input records."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pharmatag.document import Document
from pharmatag.errors import InputIssue, PharmatagError, ignore_issue
from pharmatag.formats.reading import read
from pharmatag.tagging.output import get_rejects_path
from pharmatag.utils.atomic import STANDARD_STREAM, check_paths_disjoint
from pharmatag.utils.input_files import verify_input_unchanged

Records = Iterable[Document | InputIssue]

# This bounds the time spent on reading a large output of a previous job.
_MAX_INSPECTED_DOCUMENTS = 10_000


class NoDocumentsError(PharmatagError):
    """The input is empty, or none of its records can be read."""


def parse_thresholds(arguments: Iterable[str]) -> dict[str, float]:
    """Return the `threshold` mapping of `Tagger.tag` for `arguments`, each `P` or `LABEL=P`.

    Raise ValueError if an argument has another form.
    """
    thresholds = {}
    for argument in arguments:
        label, separator, value = argument.rpartition("=")
        with suppress(ValueError):
            if 0 <= float(value) <= 1:
                thresholds[label.strip() if separator else "*"] = float(value)
                continue
        raise ValueError(f"{argument!r} is not P or LABEL=P with a probability P from 0 to 1")
    return thresholds


def check_output_path(
    output: Path, format: str, *, input_path: Path, model_directory: Path
) -> None:
    """Raise PharmatagError if `output` would replace the input, the model or gold annotations."""
    for source in (input_path, model_directory):
        check_paths_disjoint(source, output)
    if output == STANDARD_STREAM:
        return
    if input_path.resolve() == get_rejects_path(output):
        check_paths_disjoint(input_path, get_rejects_path(output))
    if output.is_file() and _has_gold_annotations(output, format):
        raise PharmatagError(
            f"output {output} contains annotations without scores, which may be gold annotations; "
            "specify a different output path, or delete the file"
        )


def validate_records(records: Records, input_path: Path) -> Iterator[Document | InputIssue]:
    """Yield `records`, then raise PharmatagError if the input changed or had no text."""
    has_document, reject_count, first_reject = False, 0, None
    for record in verify_input_unchanged(records, input_path):
        if isinstance(record, Document):
            has_document = has_document or bool(record.text.strip())
        else:
            reject_count, first_reject = reject_count + 1, first_reject or record
        yield record
    if has_document:
        return
    if first_reject:
        raise NoDocumentsError(
            f"none of the {reject_count:,} records could be read; the first is {first_reject}"
        )
    name = "standard input" if input_path == STANDARD_STREAM else f"input {input_path}"
    raise NoDocumentsError(f"{name} contains no records with text")


def _has_gold_annotations(path: Path, format: str) -> bool:
    with suppress(PharmatagError):  # a file that cannot be parsed has no annotations
        documents = read(path, format=format, on_problem=ignore_issue)
        for document in islice(documents, _MAX_INSPECTED_DOCUMENTS):
            if any(entity.score is None for entity in document.entities) or any(
                sentence.positive is not None and sentence.score is None
                for sentence in document.sentences
            ):
                return True
    return False
