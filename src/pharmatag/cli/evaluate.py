"""The `pharmatag evaluate` command."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pharmatag.cli.options import EncodingOption, FormatOption, IdFieldOption, TextFieldOption
from pharmatag.document import Document
from pharmatag.errors import InputIssue, PharmatagError

logger = logging.getLogger(__name__)

_MAX_WARNINGS_PER_INPUT = 10


def evaluate(
    gold_path: Annotated[Path, typer.Argument(metavar="GOLD", help="The annotated documents.")],
    predicted_path: Annotated[
        Path,
        typer.Argument(metavar="PREDICTED", help="Any system's predictions, with the same ids."),
    ],
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Exclude a label from both inputs. Can be repeated."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    train: Annotated[
        Path | None,
        typer.Option(metavar="CORPUS", help="Also score the mentions that are not in CORPUS."),
    ] = None,
    compare: Annotated[
        Path | None,
        typer.Option(metavar="OTHER", help="Test whether F1 differs from that of OTHER."),
    ] = None,
    errors: Annotated[
        Path | None,
        typer.Option(
            metavar="PAGE.html", help="Write the errors in context. It contains document text."
        ),
    ] = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    id_field: IdFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Score predicted entities and sentence labels against gold annotations.

    --format applies to each input that has GOLD's suffix. --text-field, --id-field and --encoding
    apply to GOLD and --train; the field names and the encoding of predictions are detected.
    """
    from pharmatag.evaluation.formatting import format_json, format_text
    from pharmatag.evaluation.gold import GoldCorpus, collect_training_mentions
    from pharmatag.evaluation.input_checks import check_gold, check_predictions
    from pharmatag.evaluation.summary import evaluate_predictions
    from pharmatag.formats.reading import read

    if errors and (errors.suffix.lower() not in (".html", ".htm") or errors.is_dir()):
        raise PharmatagError(f"--errors {errors}: the path must be a file that ends in .html")
    ignored_labels = set(ignore or ())
    warnings: list[str] = []

    def read_documents(path: Path, *, is_gold: bool) -> Iterator[Document]:
        warning_count = 0

        def handle_issue(issue: InputIssue) -> None:
            nonlocal warning_count
            if issue.kind == "record":  # Skipping a document would give a wrong score.
                raise PharmatagError(str(issue)) from None
            warning_count += 1
            if warning_count <= _MAX_WARNINGS_PER_INPUT:
                warnings.append(str(issue))

        yield from read(
            path,
            format=format if path.suffix.lower() == gold_path.suffix.lower() else None,
            on_problem=handle_issue,
            text_field=text_field if is_gold else None,
            id_field=id_field if is_gold else None,
            encoding=encoding if is_gold else None,
        )
        if (omitted_count := warning_count - _MAX_WARNINGS_PER_INPUT) > 0:
            warnings.append(f"{path}: {omitted_count:,} more annotation warnings are not listed")

    gold = GoldCorpus(read_documents(gold_path, is_gold=True), name=str(gold_path))
    paths = [predicted_path, compare] if compare else [predicted_path]
    systems = [
        gold.align_predictions(read_documents(path, is_gold=False), name=str(path))
        for path in paths
    ]
    training_mentions = (
        collect_training_mentions(read_documents(train, is_gold=True)) if train else None
    )
    if train and not training_mentions:
        raise PharmatagError(f"--train {train}: the corpus contains no annotated entities")
    warnings += check_gold(gold, systems, ignored_labels)
    warnings += (
        f"{path}: {warning}"
        for path, system in zip(paths, systems, strict=True)
        for warning in check_predictions(gold, system, ignored_labels)
    )
    result = evaluate_predictions(
        gold, *systems, ignored_labels=ignored_labels, training_mentions=training_mentions
    )
    if errors:
        from pharmatag.evaluation.error_analysis import classify_errors, write_error_page

        errors_by_category = classify_errors(gold, systems[0], ignored_labels)
        write_error_page(
            errors, gold, errors_by_category, score_table=format_text(result), warnings=warnings
        )
    document_counts = {
        "gold": len(gold),
        "missing": len(gold) - len(systems[0].document_indices),
        "not_in_gold": systems[0].unknown_document_count,
    }
    print(
        format_json(result, document_counts, warnings) if json else format_text(result), flush=True
    )
    for warning in warnings:
        logger.warning("warning: %s", warning)
