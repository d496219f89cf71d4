"""Options shared by the commands that read documents."""

from typing import Annotated

import typer

from pharmatag.formats.registry import INPUT_FORMATS

FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help=f"The input format, if the suffix does not identify it: {', '.join(INPUT_FORMATS)}.",
    ),
]
TextFieldOption = Annotated[
    str | None,
    typer.Option("--text-field", metavar="NAME", help="The column or key of the document text."),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="The encoding of the input files, such as cp1252. [default: detected]",
    ),
]
IdFieldOption = Annotated[
    str | None,
    typer.Option("--id-field", metavar="NAME", help="The column or key of the document id."),
]
