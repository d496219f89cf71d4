"""The `pharmatag convert` command."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pharmatag.cli.exit_codes import EXIT_RECORDS_REJECTED
from pharmatag.cli.options import EncodingOption, FormatOption, IdFieldOption, TextFieldOption
from pharmatag.document import Document
from pharmatag.errors import InputIssue, PharmatagError
from pharmatag.formats.reading import read
from pharmatag.formats.registry import OUTPUT_FORMATS
from pharmatag.formats.writing import write
from pharmatag.utils.atomic import check_paths_disjoint, restrict_output_permissions
from pharmatag.utils.input_files import verify_input_unchanged
from pharmatag.utils.logs import configure_logging

logger = logging.getLogger(__name__)

_MAX_WARNINGS_PER_TYPE = 10
_MAX_WARNING_TYPES = 100


def convert(
    source: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A file, a directory, an archive, or - for stdin."),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="OUTPUT", help="A file, a directory for brat, or - for stdout."),
    ],
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="The output format, if the suffix does not identify it: "
            f"{', '.join(OUTPUT_FORMATS)}.",
        ),
    ] = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    id_field: IdFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Convert documents and their annotations to another format."""
    configure_logging()
    check_paths_disjoint(source, out)
    counts: Counter[str] = Counter()
    logged_counts: Counter[str] = Counter()  # The key is a warning's reason without its numbers.

    def log_issue(issue: InputIssue) -> None:
        counts[issue.kind] += 1
        warning_type = re.sub(r"\d+", "", issue.reason)
        if issue.kind == "record":
            logger.warning("rejected: %s", issue)
        elif logged_counts[warning_type] < _MAX_WARNINGS_PER_TYPE and (
            warning_type in logged_counts or len(logged_counts) < _MAX_WARNING_TYPES
        ):
            logged_counts[warning_type] += 1
            logger.warning("warning: %s", issue)

    def iter_documents() -> Iterator[Document]:
        for document in read(
            source,
            format=format,
            on_problem=log_issue,
            text_field=text_field,
            id_field=id_field,
            encoding=encoding,
        ):
            counts["documents"] += 1
            counts["entities"] += len(document.entities)
            counts["nonempty"] += bool(document.text.strip() or document.entities)
            yield document
        if counts["record"] and not counts["documents"]:  # Raising preserves an existing output.
            raise PharmatagError(f"{source}: all {counts['record']:,} records were rejected")
        if not counts["nonempty"]:
            raise PharmatagError(f"input {source} contains no records with text or entities")

    with restrict_output_permissions(source):
        write(
            verify_input_unchanged(iter_documents(), source), out, format=to, on_problem=log_issue
        )
    if suppressed_count := counts["annotation"] - logged_counts.total():
        logger.warning(f"warning: {suppressed_count:,} further warnings are not shown")
    logger.info(
        f"Wrote {out}. Documents: {counts['documents']:,}; entities read: {counts['entities']:,}; "
        f"records rejected: {counts['record']:,}; annotation warnings: {counts['annotation']:,}."
    )
    if counts["record"]:
        raise typer.Exit(EXIT_RECORDS_REJECTED)
