"""The `pharmatag tag` command."""

import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from pharmatag.cli.exit_codes import EXIT_RECORDS_REJECTED
from pharmatag.cli.options import EncodingOption, FormatOption, IdFieldOption, TextFieldOption
from pharmatag.utils.atomic import STANDARD_STREAM, restrict_output_permissions

logger = logging.getLogger(__name__)


def tag(
    model_directory: Annotated[Path, typer.Argument(metavar="MODEL", help="The model directory.")],
    input_path: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A file, directory or archive; - is standard input."),
    ] = STANDARD_STREAM,
    output: Annotated[
        Path,
        typer.Option(
            "--out",
            metavar="OUTPUT",
            help="The output path, whose suffix selects the format; - is standard output.",
        ),
    ] = STANDARD_STREAM,
    output_format: Annotated[
        str | None,
        typer.Option("--to", metavar="FORMAT", help="The output format; overrides the suffix."),
    ] = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    id_field: IdFieldOption = None,
    encoding: EncodingOption = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LABEL=]P",
            help="The minimum score of an entity or a positive sentence. LABEL=P applies to one "
            "label, and sentence=P to sentences. Repeatable.",
        ),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="The number of worker processes. [default: --threads]")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, help="The number of CPU cores to use. [default: all]")
    ] = None,
    precision: Annotated[
        Literal["auto", "float32"],
        typer.Option(help="auto selects bfloat16 if the processor supports it."),
    ] = "auto",
    restart: Annotated[
        bool, typer.Option("--restart", help="Discard an unfinished output instead of resuming.")
    ] = False,
) -> None:
    """Tag documents. If the job is interrupted, the same command resumes it."""
    os.environ["OMP_NUM_THREADS"] = "1"  # must be set before NumPy creates its thread pool
    gc.disable()  # the imports create many permanent objects; do not scan them
    from pharmatag.formats.reading import read_records
    from pharmatag.formats.writing import resolve_output_format
    from pharmatag.tagging import job, validation

    gc.freeze()
    gc.enable()
    try:
        thresholds = validation.parse_thresholds(threshold or [])
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--threshold") from None
    output_format = resolve_output_format(output, output_format)
    validation.check_output_path(
        output, output_format, input_path=input_path, model_directory=model_directory
    )
    chunk_tagger = job.ChunkTagger(model_directory, precision, thresholds)
    chunk_tagger.load_tagger()
    if "torch" not in sys.modules:  # torch's bindings report frozen objects as leaks at exit
        gc.freeze()

    records = read_records(
        input_path,
        annotations=False,
        format=format,
        text_field=text_field,
        id_field=id_field,
        encoding=encoding,
    )
    records = validation.validate_records(records, input_path)
    worker_count = workers or threads
    if output == STANDARD_STREAM:
        summary = job.tag_to_stream(chunk_tagger, records, output_format, worker_count=worker_count)
    else:
        with restrict_output_permissions(input_path):
            summary = job.tag_to_file(
                chunk_tagger,
                records,
                output,
                output_format,
                worker_count=worker_count,
                restart=restart,
            )
    logger.info(summary.format_summary(output))
    if summary.input.reject_count:
        raise typer.Exit(EXIT_RECORDS_REJECTED)
