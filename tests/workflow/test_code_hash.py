"""Test which edits and upgrades invalidate a stage."""

import ast
import re
import shutil
from importlib import metadata

import pytest
from factories import ROOT
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from workflow_helpers import MGADE_TRAINING, run_command, run_dvc_repro, run_snakemake

from pharmatag.workflow.code_hash import hash_import_closure
from pharmatag.workflow.paths import PACKAGE
from pharmatag.workflow.stages import STAGE_MODULES


def write_package(source_root, files):
    for name, content in files.items():
        path = source_root / "package" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, "utf-8")


def list_closure(command):
    file_hashes, _ = hash_import_closure(STAGE_MODULES[command], PACKAGE.parent)
    return {path.relative_to(PACKAGE).as_posix() for path in file_hashes}


def test_closure_follows_runtime_imports_and_data_files(tmp_path):
    stage_source = """
import numpy.linalg
from package.nested import submodule, CONSTANT
if TYPE_CHECKING:
    import package.annotations, torch
def run_stage():
    from package.lazy import load_template
"""
    included_files = {
        "stage.py": stage_source,
        "nested/__init__.py": "CONSTANT = 1",
        "nested/submodule.py": "import package.stage",
        "lazy.py": "import scipy; TEMPLATE = 'page.html'",
        "page.html": "<p>",
    }
    excluded_files = {"__init__.py": "import torch", "annotations.py": "", "other.html": ""}
    write_package(tmp_path, included_files | excluded_files)
    file_hashes, libraries = hash_import_closure("package.stage", tmp_path)
    assert set(file_hashes) == {tmp_path / "package" / name for name in included_files}
    assert libraries == {"numpy", "scipy"}
    write_package(tmp_path, {"page.html": "<div>"})
    assert hash_import_closure("package.stage", tmp_path)[0] != file_hashes


@given(docstrings=st.tuples(st.text(), st.text()), values=st.tuples(st.text(), st.text()))
def test_hash_depends_on_values_and_not_on_docstrings(tmp_path_factory, docstrings, values):
    source_root = tmp_path_factory.mktemp("source")

    def hash_module(docstring, value):
        lines = [f"{docstring!r}  # {docstring!r}", "class Stage:", f"  {docstring!r}"]
        lines += ["  def get_value(self):", f"    {docstring!r}", f"    return {value!r}"]
        write_package(source_root, {"stage.py": "\n".join(lines)})
        return hash_import_closure("package.stage", source_root)

    hashes = list(map(hash_module, docstrings, values))
    assert (hashes[0] == hashes[1]) == (values[0] == values[1])


def test_train_closure_contains_parameters_and_excludes_readers_and_report():
    closure = list_closure("train")
    assert {"workflow/params.py", "kernels/lstm.py", "formats/jsonl.py"} <= closure
    excluded = ("corpora/ade", "corpora/phee", "formats/brat", "formats/bioc", "report/", "cli/")
    assert not [name for name in closure if name.startswith(excluded)]


def test_closures_contain_readers_and_report_template():
    assert {"corpora/ade.py", "formats/brat.py"} <= list_closure("prepare")
    assert "formats/brat.py" in list_closure("prepare-own")
    assert "report/report.html" in list_closure("report")


def test_closures_have_no_import_that_static_analysis_misses():
    modules = {name for command in STAGE_MODULES for name in list_closure(command)}
    for name in sorted(name for name in modules if name.endswith(".py")):
        source = (PACKAGE / name).read_text("utf-8")
        assert not re.search(r"\b(import_module|resolve_name|__import__)\(", source), name
        assert not any(getattr(node, "level", 0) for node in ast.walk(ast.parse(source))), name


def test_each_stage_depends_on_hash_of_its_command():
    commands = set()
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items():
        stage = stage.get("do", stage)
        if (command := stage["cmd"].split()[1]) not in ("check", "link-environment", "hash-code"):
            hash_files = [path for path in stage["deps"] if path.startswith("data/code/")]
            assert hash_files == [f"data/code/{command}.txt"], name
            commands.add(command)
    assert commands == STAGE_MODULES.keys()


@pytest.mark.parametrize(
    ("run_build", "target"),
    [(run_dvc_repro, MGADE_TRAINING), (run_snakemake, "stage_train_mgade_sample_en_mgade_1")],
    ids=["dvc", "snakemake"],
)
def test_only_torch_upgrade_retrains(study, tmp_path, monkeypatch, run_build, target):
    site_packages = tmp_path / "site-packages"
    package = shutil.copytree(PACKAGE, site_packages / "pharmatag")
    torch_metadata = site_packages / "torch-0.dist-info" / "METADATA"
    torch_metadata.parent.mkdir()
    torch_metadata.write_text(f"Name: torch\nVersion: {metadata.version('torch')}\n")
    monkeypatch.setenv("PYTHONPATH", str(site_packages))
    if run_build is run_dvc_repro:  # Snakemake updates the links itself.
        run_command(study, "dvc", "repro", "--force", "link-environment")

    kernel = package / "kernels" / "lstm.py"
    kernel.write_text(kernel.read_text().replace('"""', '"""Edited. ', 1))
    for name in ("corpora/ade.py", "report/build.py"):
        (package / name).write_text((package / name).read_text() + "EDITED = True\n")
    assert run_build(study, target) == {"hash-code", "prepare@mgade"}
    assert run_command(study, "dvc", "status", "--json", "-d", MGADE_TRAINING).strip() == "{}"

    torch_metadata.write_text("Name: torch\nVersion: 99.0\n")
    assert run_build(study, target) == {"hash-code", MGADE_TRAINING}


def test_snakemake_schedules_no_training_after_irrelevant_change(study, tmp_path, monkeypatch):
    package = shutil.copytree(PACKAGE, tmp_path / "site-packages" / "pharmatag")
    (package / "unused.py").write_text("UNUSED = True\n")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    assert run_snakemake(study) == {"hash-code"}
    assert [path.name for path in study.glob("logs/*")] == ["hash-code.log"]
