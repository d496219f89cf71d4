"""The code version, environment and inputs of a report, with machine-specific paths redacted."""

import io
import json
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from importlib import metadata
from os.path import normpath
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pharmatag.kernels.matmul import HAS_BFLOAT16
from pharmatag.report.report_data import SourceProvenance
from pharmatag.utils.hashing import hash_file, hash_paths

_PACKAGES = (
    *("pharmatag", "torch", "numpy", "numba", "scipy", "gensim", "spacy", "transformers"),
    *("seqeval", "pandas", "matplotlib", "dvc", "snakemake"),
)
_MAX_LISTED_FILES = 8
_EXTERNAL_PATH_PATTERN = re.compile(r"/|~|\.\.(/|$)")
_URL_PATTERN = re.compile(r"(\w+://)(?:[^/]*@)?([^?#]*)")


def describe_environment() -> dict[str, str]:
    versions = [f"Python {platform.python_version()}"]
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    return {
        "Commit": get_commit(Path(__file__).resolve().parents[1]),
        "Versions": ", ".join(versions),
        "Processor": f"{_get_processor_name()}, {'with' if HAS_BFLOAT16 else 'without'} bfloat16",
    }


def get_commit(package_directory: Path) -> str:
    """Return the commit of the checkout that tracks `package_directory`, or of the install URL."""

    def run_git(*arguments: str) -> str:
        process = subprocess.run(
            ["git", *arguments], cwd=package_directory, capture_output=True, text=True
        )
        return "" if process.returncode else process.stdout.strip()

    # A virtual environment can be inside another project's checkout, which does not track it.
    if shutil.which("git") and run_git("ls-files", "__init__.py"):
        changes = run_git("--no-optional-locks", "status", "--porcelain", ".")
        return run_git("rev-parse", "HEAD") + (", with uncommitted changes" if changes else "")
    origin = json.loads(metadata.distribution("pharmatag").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "unknown: not installed from git")


def describe_pos_tagger(name: str, local_data: str) -> SourceProvenance:
    import spacy  # an optional dependency, which only runs with POS features require

    info = spacy.info(name, silent=True)
    assert isinstance(info, dict)
    origin = f"{redact_value(name, local_data)} {info['version']}"
    digests = {"its files": hash_paths([Path(info["source"])])}
    return SourceProvenance("POS tagger", origin, info["license"], digests)


def hash_files(path: Path) -> dict[str, str]:
    """Return the SHA-256 of each file at or under `path`, or one digest if there are many."""
    files = sorted(file for file in [path, *path.rglob("*")] if file.is_file())
    if len(files) > _MAX_LISTED_FILES:
        return {f"{len(files):,} files": hash_paths([path])}
    return {str(file): hash_file(file) for file in files}


def redact_yaml(path: Path, local_data: str) -> str:
    """Return the text of the YAML file at `path`, with `redact_value` applied to its values."""
    yaml, stream = YAML(), io.StringIO()
    yaml.width = 200
    yaml.dump(redact_value(yaml.load(path), local_data), stream)
    return stream.getvalue()


def redact_value(value: Any, local_data: str) -> Any:
    """Redact the paths and URLs in `value`, modifying lists and mappings in place.

    A path outside the study becomes `local/...` if it is under `local_data`, otherwise
    `elsewhere`. The user, password and query of a URL are removed.
    """
    if isinstance(value, dict | list):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (redacted_item := redact_value(item, local_data)) != item:
                value[key] = redacted_item
    elif isinstance(value, str):
        if url := _URL_PATTERN.match(value):
            return url[1] + url[2]
        if _EXTERNAL_PATH_PATTERN.match(path := normpath(value)):
            if Path(path).is_relative_to(local_directory := normpath(local_data)):
                return str("local" / Path(path).relative_to(local_directory))
            return "elsewhere"
    return value


def _get_processor_name() -> str:
    with suppress(OSError):
        if match := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return match[1]
    return platform.processor() or platform.machine()
