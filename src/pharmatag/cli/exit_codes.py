"""Exit codes, and the conversion of user errors into messages."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pharmatag.errors import PharmatagError

EXIT_FAILURE = 1
EXIT_RECORDS_REJECTED = 3  # exit code 2 is Typer's usage error


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Print a PharmatagError or OSError as one line, and exit with `EXIT_FAILURE`."""
    try:
        yield
    except (PharmatagError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print(f"error: {message}", file=sys.stderr)
        sys.exit(EXIT_FAILURE)
