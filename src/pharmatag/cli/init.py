"""The `pharmatag init` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def init(
    directory: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A new or empty directory; with --upgrade, a study."),
    ],
    preset: Annotated[
        Literal["sample", "offline", "paper"] | None,
        typer.Option(help="Bundled toy data, local copies of the corpora, or the papers' sources."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIRECTORY", help="The directory of the local copies, for `offline`."),
    ] = None,
    upgrade: Annotated[
        bool,
        typer.Option(
            "--upgrade", help="Update a study's workflow files. Parameters and results are kept."
        ),
    ] = False,
) -> None:
    """Create a study that reproduces both papers, or upgrade an existing study."""
    from pharmatag.workflow.template import create_study, upgrade_study

    if upgrade and not (preset or data):
        upgrade_study(directory)
        typer.echo(f"Upgraded {directory}. The next build reruns the stages whose code changed.")
    elif preset and not upgrade:
        create_study(directory, preset, data)
        typer.echo(f"Created a study in {directory}. Run `snakemake --cores 2` there.")
    else:
        raise typer.BadParameter("pass either --preset, optionally with --data, or only --upgrade")
