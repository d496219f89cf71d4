"""The files that a tagging job writes: the output and the list of rejected records."""

import logging
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import orjson

from pharmatag.errors import InputIssue
from pharmatag.formats import jsonl
from pharmatag.formats.writing import write
from pharmatag.utils.atomic import STANDARD_STREAM, write_atomically

logger = logging.getLogger(__name__)


def get_rejects_path(output: Path) -> Path:
    """Return the path of the list of rejected records that accompanies `output`."""
    return Path(f"{output.resolve()}.set-aside.jsonl")


def encode_reject(position: int, issue: InputIssue) -> bytes:
    """Return the JSON line for the rejected record at the 1-based input `position`."""
    entry = {"record": position, "origin": issue.origin, "reason": issue.reason}
    return orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE)


def publish_output(
    tagged: Path | Iterable[bytes], rejects_path: Path, output: Path, format: str
) -> None:
    """Replace `output` and its list of rejected records. If either write fails, replace neither.

    `tagged` is a JSON Lines file or its lines. A file that needs no conversion is renamed.
    """
    with ExitStack() as stack:
        if has_rejects := rejects_path.stat().st_size > 0:
            temporary_path = stack.enter_context(write_atomically(get_rejects_path(output)))
            shutil.copyfile(rejects_path, temporary_path)
        if not isinstance(tagged, Path):
            write_tagged_lines(tagged, output, format)
        elif _is_conversion_required(output, format):
            write_tagged_lines(stack.enter_context(tagged.open("rb")), output, format)
        else:
            tagged.rename(stack.enter_context(write_atomically(output)))
    if not has_rejects:
        get_rejects_path(output).unlink(missing_ok=True)  # it describes a previous output


def write_tagged_lines(lines: Iterable[bytes], output: Path, format: str) -> None:
    """Write the JSON Lines `lines` to `output`, parsing them only to convert them."""
    if _is_conversion_required(output, format):
        write(
            map(jsonl.decode_document, lines),
            output,
            format=format,
            on_problem=lambda issue: logger.warning(replace(issue, origin=str(output))),
        )
    elif output == STANDARD_STREAM:
        sys.stdout.buffer.writelines(lines)
        sys.stdout.buffer.flush()
    else:
        with write_atomically(output) as temporary_path, temporary_path.open("wb") as file:
            file.writelines(lines)


def _is_conversion_required(output: Path, format: str) -> bool:
    return format != "jsonl" or output.suffix.lower() == ".gz"
