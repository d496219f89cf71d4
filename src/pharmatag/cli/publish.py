"""The `pharmatag publish` command."""

from pathlib import Path
from typing import Annotated

import typer

from pharmatag.errors import PharmatagError


def publish(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="The directory of a built study.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new directory, or an earlier publication.")
    ],
) -> None:
    """Copy a study's report and scores, without text or models."""
    try:
        from pharmatag.workflow.publishing import publish_study
    except ModuleNotFoundError as error:
        raise PharmatagError(
            f"publish requires the module {error.name}; install pharmatag's `workflow` extra"
        ) from None

    publish_study(study, out)
    typer.echo(f"Published {study} to {out}.")
