"""`python -m pharmatag.install_gensim`: compile gensim where it has no wheel.

gensim publishes no wheel for Python 3.14 or later, and pip cannot build its unmodified source
archive, because the Cython version that generated its C files does not support those interpreters.
"""

import logging
import subprocess
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

logger = logging.getLogger(__name__)

_GENSIM_VERSION = "4.4.0"


def _prepare_source(source_directory: Path) -> None:
    """Delete the generated C files in `source_directory`, so that the build regenerates them."""
    for generated_path in [*source_directory.rglob("*.c"), *source_directory.rglob("*.cpp")]:
        generated_path.unlink()
    # The archive lacks the Cython source of the edit-distance search module.
    _remove_text(
        source_directory / "setup.py",
        "('gensim.similarities.fastss', 'gensim/similarities/fastss.c'),",
    )
    _remove_text(source_directory / "gensim" / "__init__.py", " similarities,")


def _remove_text(path: Path, text: str) -> None:
    path.write_text(path.read_text("utf-8").replace(text, ""), "utf-8")


def _run_pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit("gensim was not installed: the build needs a package index and a C++ compiler")


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if find_spec("gensim"):
        logger.info("gensim is already installed.")
        return
    logger.info("Compiling gensim, which takes a minute or two.")
    with TemporaryDirectory() as directory:
        _run_pip(
            "download",
            "--no-deps",
            "--no-binary=gensim",
            "--dest",
            directory,
            f"gensim=={_GENSIM_VERSION}",
        )
        source_directory = Path(directory, f"gensim-{_GENSIM_VERSION}")
        with tarfile.open(f"{source_directory}.tar.gz") as archive:
            archive.extractall(directory, filter="data")
        _prepare_source(source_directory)
        _run_pip("install", source_directory)


if __name__ == "__main__":
    main()
