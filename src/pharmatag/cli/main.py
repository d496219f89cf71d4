"""The `pharmatag` command."""

import signal
import sys

import typer

from pharmatag.cli import convert, evaluate, init, publish, tag, train
from pharmatag.cli.exit_codes import exit_on_user_error
from pharmatag.utils.logs import configure_logging

app = typer.Typer(
    help="Find drugs, chemicals, proteins and adverse drug events in medical text.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which can contain document text
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    train.train,
    tag.tag,
    evaluate.evaluate,
    convert.convert,
    init.init,
    publish.publish,
):
    app.command()(command)


@app.callback()
def initialize_command() -> None:
    configure_logging()


def main() -> None:
    """Run the command that `sys.argv` names."""
    # SystemExit unwinds the stack, which removes temporary files; the default handler does not.
    signal.signal(signal.SIGTERM, lambda signal_number, frame: sys.exit(128 + signal_number))
    with exit_on_user_error():
        app()
