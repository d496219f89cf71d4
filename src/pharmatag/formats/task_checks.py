"""Checks that an annotation tool's record contains a document text and gold annotations."""

import re
from collections.abc import Iterator, Mapping

from pharmatag.document import Document
from pharmatag.errors import PharmatagError
from pharmatag.formats.records import (
    InvalidRecordError,
    ReaderOptions,
    ReadResult,
    UnannotatedTaskError,
)

FILE_REFERENCE_REASON = (
    "the text field contains a file path or URL instead of the document text; "
    "replace it with the content of that file"
)
UNANNOTATED_TASK_REASON = "a Label Studio task that was skipped or is not annotated is omitted"

_LABEL_STUDIO_PATH_PREFIXES = ("/data/upload/", "/data/local-files/", "/storage-data/")
# The alternatives are a URL, an absolute path with a suffix, and a relative path of a text file.
_FILE_REFERENCE = re.compile(
    r"[a-z][a-z\d+-]{1,15}://\S+|(/|\\\\|[a-z]:[\\/])\S[^\n]*\.[a-z]{3,4}|\S+\.txt", re.IGNORECASE
)
_MAX_REFERENCE_LENGTH = 4096


def is_file_reference(text: str) -> bool:
    """Return whether `text` consists only of a file path or a URL."""
    return len(text) <= _MAX_REFERENCE_LENGTH and (
        text.startswith(_LABEL_STUDIO_PATH_PREFIXES)
        or bool(_FILE_REFERENCE.fullmatch(text.strip()))
    )


def find_task_error(
    record: Mapping[str, object], document: Document, options: ReaderOptions
) -> InvalidRecordError | None:
    """Return the reason to exclude `document`, which was read from the flat `record`, or None."""
    text = document.text
    # Label Studio adds these fields to each record of its JSON-MIN and CSV exports.
    is_task = "annotation_id" in record and "annotator" in record
    if (
        options.annotations
        and is_task
        and record["annotation_id"] in (None, "")
        and not document.entities
    ):
        return UnannotatedTaskError(UNANNOTATED_TASK_REASON)
    if text.startswith(_LABEL_STUDIO_PATH_PREFIXES) or (
        (is_task or document.entities)
        and is_file_reference(text)
        and (
            is_task or not all(item.text and item.matches_text(text) for item in document.entities)
        )
    ):
        return InvalidRecordError(FILE_REFERENCE_REASON)
    return None


def omit_unannotated(results: Iterator[ReadResult], options: ReaderOptions) -> Iterator[ReadResult]:
    """Yield `results` without the unannotated tasks. Raise PharmatagError if no other remains."""
    first_omitted_origin, has_other_results = "", False
    for origin, result in results:
        if isinstance(result, UnannotatedTaskError):
            options.losses.add_loss(origin, str(result))
            first_omitted_origin = first_omitted_origin or origin
        else:
            has_other_results = True
            yield origin, result
    if first_omitted_origin and not has_other_results:
        raise PharmatagError(
            f"{first_omitted_origin}: every task is skipped, rejected or not annotated; "
            "only `pharmatag tag` reads such tasks"
        )
