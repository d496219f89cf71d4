"""`pharmatag-stage COMMAND [ARGUMENT]...`, which dvc.yaml runs in the study directory."""

import os
from importlib import import_module
from typing import Annotated

import typer

from pharmatag.cli.exit_codes import exit_on_user_error
from pharmatag.errors import PharmatagError
from pharmatag.sources.errors import SourceError
from pharmatag.utils.logs import configure_logging
from pharmatag.workflow import code_hash, paths
from pharmatag.workflow.params import Params
from pharmatag.workflow.stages import STAGE_MODULES
from pharmatag.workflow.validation import load_valid_params

_OFFLINE_ADVICE = (
    "\nRerun the command to resume. To work without the network, create a study with another "
    "preset: `pharmatag init DIR --preset sample`, or `--preset offline --data DIRECTORY`."
)

# Typer's tracebacks would print local variables, which may contain document text.
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def main() -> None:
    # With one thread per job, the order of floating-point sums is independent of the core count.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    configure_logging()
    with exit_on_user_error():
        app()


@app.command()
def run_stage_command(
    command: str, arguments: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    """Run one stage command. Use `snakemake` or `dvc repro` in a study, which call this."""
    params = load_valid_params(paths.PARAMS)
    code_hash.link_environment()
    if command == "hash-code":
        code_hash.write_code_hashes()
    elif command not in ("check", "link-environment"):
        _run_verified_stage(params, command, arguments or [])


def _run_verified_stage(params: Params, command: str, arguments: list[str]) -> None:
    """Run `command`, and raise PharmatagError if its code or `params` change before it ends.

    DVC records the dependencies as they are when a stage ends, not as the stage read them.
    """
    if command not in STAGE_MODULES or not paths.CODE_HASHES.exists():
        raise PharmatagError(
            f"the stage command {command!r} has no code hash in {paths.CODE_HASHES}; if another "
            "release created this study, run `pharmatag init . --upgrade`"
        )
    _verify_code_hash(command)
    try:
        import_module(STAGE_MODULES[command]).run_stage(params, *arguments)
    except SourceError as error:
        advice = _OFFLINE_ADVICE if params.preset == "paper" else ""
        raise PharmatagError(f"{error}{advice}") from None
    _verify_code_hash(command)
    # The train stage compares only its recipe, so that an unrelated edit does not discard a model.
    if command != "train" and Params.from_file(paths.PARAMS) != params:
        raise PharmatagError(f"{paths.PARAMS} changed while {command!r} ran; rerun the build")


def _verify_code_hash(command: str) -> None:
    if not code_hash.is_hash_current(command):
        raise PharmatagError(
            f"the installed code or libraries differ from {paths.get_code_hash_path(command)}; "
            "run `dvc repro --force --single-item hash-code`, then rerun the build"
        )
