"""Create a study from the template files, or upgrade the template files of an existing study."""

import logging
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
from ruamel.yaml import YAML

from pharmatag.errors import PharmatagError
from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.hashing import hash_file
from pharmatag.workflow import paths

logger = logging.getLogger(__name__)

# An upgrade never changes the user's files, and replaces the managed files that are unedited.
_USER_PATTERNS = ("params.yaml", ".dvc/config", "workflow/sample/**/*")
_IGNORE_FILES = (".gitignore", ".dvcignore", ".dvc/.gitignore")
_DAG_FILES = ("Snakefile", "dvc.yaml")
_MANAGED_PATTERNS = (
    *_IGNORE_FILES,
    *_DAG_FILES,
    *("local/README.md", "results/README.md", "profiles/*/*", "workflow/presets/*"),
    "workflow/report/*",
)
# The manifest has the hash of each managed file as the template provided it. Studies from the
# first release have no manifest, so the package contains theirs.
_MANIFEST = "workflow/template.json"
_FIRST_RELEASE_MANIFEST = Path(__file__).with_name("first_release_template.json")


def get_template_directory() -> Path:
    """Return the template directory of an installed wheel, or else the root of the checkout."""
    packaged_directory = paths.PACKAGE / "_template"
    return packaged_directory if packaged_directory.is_dir() else paths.PACKAGE.parents[1]


def create_study(directory: Path, preset: str, data_directory: Path | None) -> None:
    """Create a study with the values of `preset` in `directory`, which must be new or empty."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise PharmatagError(f"{directory}: the path exists and is not an empty directory")
    if preset == "offline" and data_directory is None:
        raise PharmatagError("--preset offline requires --data, the directory of the corpora")
    if preset == "sample" and data_directory is not None:
        raise PharmatagError("--preset sample includes its data; remove --data")
    if data_directory is not None and not data_directory.is_dir():
        raise PharmatagError(f"--data {data_directory} is not a directory")

    template = get_template_directory()
    overrides = YAML().load(template / "workflow" / "presets" / f"{preset}.yaml")
    if data_directory is not None:
        overrides["local_data"] = str(data_directory.resolve())
    directory.mkdir(parents=True, exist_ok=True)
    # `directory` is filled, not replaced, because it may be the working directory of a shell.
    with TemporaryDirectory(dir=directory) as temporary_name:
        study = Path(temporary_name)
        for name in _list_template_files(*_USER_PATTERNS, *_MANAGED_PATTERNS):
            _write_file(study / name, (template / name).read_bytes())
        _write_manifest(study)
        update_params(study / paths.PARAMS, overrides)
        if shutil.which("git"):
            subprocess.run(["git", "init", "--quiet", study], check=True)
        else:  # Without git, DVC builds the study but cannot compare its revisions.
            (study / ".dvc" / "config.local").write_text("[core]\n    no_scm = true\n")
        for entry in list(study.iterdir()):
            entry.rename(directory / entry.name)


def upgrade_study(study: Path) -> None:
    """Update the managed files of `study` to this release, and log each change.

    No edit is lost. The manifest is written last, so an interrupted upgrade can be repeated.
    """
    if not ((study / paths.PARAMS).is_file() and (study / ".dvc").is_dir()):
        raise PharmatagError(
            f"{study}: the directory is not a study: it needs params.yaml and .dvc"
        )
    manifest_path = study / _MANIFEST if (study / _MANIFEST).exists() else _FIRST_RELEASE_MANIFEST
    try:
        original_hashes = dict(orjson.loads(manifest_path.read_bytes()))
    except ValueError, TypeError:
        raise PharmatagError(f"{manifest_path}: the file is not a JSON object; delete it") from None
    for name in _list_template_files(*_MANAGED_PATTERNS):
        _upgrade_file(study, name, original_hashes.get(name))
    # The first release copied its rules into the study, and linked the study to the package.
    for path in study.glob("workflow/rules/*.smk"):
        if original_hash := original_hashes.get(path.relative_to(study).as_posix()):
            if hash_file(path) == original_hash:
                path.unlink()
            else:
                logger.warning("Kept your edited %s, which the Snakefile no longer includes.", path)
    if (package_link := study / "src" / "pharmatag").is_symlink():
        package_link.unlink()
    for directory in (study / "src", study / "workflow" / "rules"):
        if directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()
    _write_manifest(study)


def update_params(path: Path, overrides: Mapping[str, object]) -> None:
    """Set each dotted key of `overrides` in the YAML file `path`, and preserve its comments."""
    yaml = YAML()
    yaml.width = 200
    yaml.indent(sequence=4, offset=2)
    params = yaml.load(path)
    for key, value in overrides.items():
        *parent_keys, leaf_key = key.split(".")
        section = params
        for parent_key in parent_keys:
            section = section[parent_key]
        section[leaf_key] = value
    yaml.dump(params, path)


def _upgrade_file(study: Path, name: str, original_hash: str | None) -> None:
    """Upgrade the managed file `name`, whose unedited content has the hash `original_hash`."""
    path, template_path = study / name, get_template_directory() / name
    content, template_hash = template_path.read_bytes(), hash_file(template_path)
    current_hash = hash_file(path) if path.exists() else None
    if current_hash == template_hash:
        return
    if current_hash in (None, original_hash):
        logger.info("Updated %s.", path)
    elif template_hash == original_hash:
        logger.info("Kept your edited %s; its template has not changed.", path)
        return
    elif name in _IGNORE_FILES:  # The user's patterns may exclude private files.
        lines = path.read_bytes().splitlines()
        lines += [line for line in content.splitlines() if line not in lines]
        content = b"\n".join(lines) + b"\n"
        logger.info("Appended the new patterns to your edited %s.", path)
    elif name in _DAG_FILES:  # These must match the installed stage commands.
        backup_path = path.with_name(f"{path.name}.{hash_file(path)[:8]}.bak")
        _write_file(backup_path, path.read_bytes())
        logger.warning("Replaced your edited %s; reapply your edits from %s.", path, backup_path)
    else:
        new_path = path.with_name(f"{path.name}.{template_hash[:8]}.new")
        logger.warning("Kept your edited %s; merge the new version from %s.", path, new_path)
        path = new_path
    _write_file(path, content)


def _list_template_files(*patterns: str) -> list[str]:
    template = get_template_directory()
    matches = (path for pattern in patterns for path in template.glob(pattern) if path.is_file())
    return sorted(path.relative_to(template).as_posix() for path in matches)


def _write_manifest(study: Path) -> None:
    template = get_template_directory()
    hashes = {name: hash_file(template / name) for name in _list_template_files(*_MANAGED_PATTERNS)}
    _write_file(study / _MANIFEST, orjson.dumps(hashes, option=orjson.OPT_INDENT_2))


def _write_file(path: Path, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
