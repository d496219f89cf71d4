"""Hashes of the code that each stage command runs, which are the stages' dependencies in DVC.

A hash covers the command's static import closure without comments, docstrings and formatting,
the package data that those modules name, and the versions of the numerical libraries that they
import. Importing a submodule does not add the `__init__.py` of its parent packages.
"""

import ast
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from pharmatag.utils.atomic import write_atomically
from pharmatag.utils.hashing import hash_paths, hash_strings
from pharmatag.workflow import paths
from pharmatag.workflow.stages import STAGE_MODULES

NUMERICAL_LIBRARIES = {
    *("numpy", "scipy", "numba", "llvmlite", "torch", "gensim", "spacy", "transformers"),
    *("tokenizers", "sentencepiece", "pandas", "seqeval", "matplotlib"),
}

LINK_MARKER = Path(".environment/linked")


class _ParsedModule(NamedTuple):
    syntax_hash: str
    imports: set[tuple[str, str]]  # Pairs of a module and a name that is imported from it, or "".
    string_literals: set[str]


def hash_command(command: str) -> str:
    """Return the content of `command`'s hash file: the code hash, then one library per line."""
    file_hashes, libraries = hash_import_closure(STAGE_MODULES[command], paths.PACKAGE.parent)
    lines = [hash_strings(*sorted(file_hashes.values()))]
    for name in sorted(libraries & NUMERICAL_LIBRARIES):
        versions = (distribution.version for distribution in metadata.distributions(name=name))
        lines.append(f"{name} {next(versions, 'not installed')}")
    return "\n".join(lines) + "\n"


def hash_import_closure(module_name: str, source_root: Path) -> tuple[dict[Path, str], set[str]]:
    """Return the hash of each file that `module_name` uses, and the other packages it imports.

    `source_root` is the directory that contains the package of `module_name`. A data file is
    included if a string literal of a module in the same directory is its name.
    """
    package = module_name.partition(".")[0]
    file_hashes: dict[Path, str] = {}
    libraries = set()
    pending_imports = {(module_name, "")}
    while pending_imports:
        imported_module, imported_name = pending_imports.pop()
        if (top_level_name := imported_module.partition(".")[0]) != package:
            libraries.add(top_level_name)
            continue
        stem = source_root.joinpath(*imported_module.split("."))
        candidates = stem / f"{imported_name}.py", stem / imported_name / "__init__.py"
        path = next(filter(Path.is_file, [*candidates, stem / "__init__.py"]), Path(f"{stem}.py"))
        if path in file_hashes:
            continue
        module = _parse_module(path.read_bytes())
        file_hashes[path] = hash_strings(str(path.relative_to(source_root)), module.syntax_hash)
        pending_imports |= module.imports
        for sibling in path.parent.iterdir():
            if sibling.name in module.string_literals and sibling.is_file():
                file_hashes[sibling] = hash_strings(sibling.name, hash_paths([sibling]))
    return file_hashes, libraries


def is_hash_current(command: str) -> bool:
    """Return whether the study's hash file for `command` matches the installed code."""
    path = paths.get_code_hash_path(command)
    return path.exists() and path.read_text() == hash_command(command)


def write_code_hashes() -> None:
    """Write the hash file of every command."""
    with write_atomically(paths.CODE_HASHES) as temporary_directory:
        temporary_directory.mkdir()
        for command in STAGE_MODULES:
            path = temporary_directory / paths.get_code_hash_path(command).name
            path.write_text(hash_command(command))


def find_outdated_links() -> dict[Path, Path]:
    """Return the correct target of each link in .environment that is missing or wrong."""
    site_packages = Path(str(metadata.distribution("torch").locate_file(""))).resolve()
    targets = {"pharmatag": paths.PACKAGE, "libraries": site_packages}
    links = {LINK_MARKER.with_name(name): target for name, target in targets.items()}
    return {link: target for link, target in links.items() if link.resolve() != target}


def link_environment() -> None:
    """Link the study to the running environment, so that DVC detects changes to it."""
    LINK_MARKER.parent.mkdir(exist_ok=True)
    for link, target in find_outdated_links().items():
        link.unlink(missing_ok=True)
        link.symlink_to(target)
    if not LINK_MARKER.exists():
        LINK_MARKER.write_text("DVC reruns the stage link-environment if this file is missing.\n")


@cache
def _parse_module(source: bytes) -> _ParsedModule:
    tree = ast.parse(source)
    imports: set[tuple[str, str]] = set()
    string_literals = set()
    pending_nodes: list[ast.AST] = [tree]
    while pending_nodes:
        match node := pending_nodes.pop():
            case ast.Constant(value=str(value)):
                string_literals.add(value)
            case ast.Import(names=aliases):
                imports.update((alias.name, "") for alias in aliases)
            case ast.ImportFrom(module=str(module), names=aliases):
                imports.update((module, alias.name) for alias in aliases)
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                node.body.clear()
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                if ast.get_docstring(node, clean=False) is not None:
                    del node.body[0]
        pending_nodes.extend(ast.iter_child_nodes(node))
    return _ParsedModule(hash_strings(ast.dump(tree)), imports, string_literals)
