"""Test `pharmatag init`, with and without --upgrade."""

import pytest
from factories import ROOT
from typer.testing import CliRunner
from workflow_helpers import (
    SHORT_STUDY_PARAMS,
    assert_up_to_date,
    read_files,
    read_results,
    run_dvc_repro,
)

from pharmatag.cli.main import app
from pharmatag.errors import PharmatagError
from pharmatag.workflow.template import create_study, update_params, upgrade_study
from pharmatag.workflow.validation import load_valid_params


def append_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize("preset", ["paper", "offline", "sample"])
def test_preset_changes_only_parameter_values(tmp_path, preset):
    study = tmp_path / "study"
    create_study(study, preset, tmp_path if preset == "offline" else None)
    assert load_valid_params(study / "params.yaml").preset == preset
    assert "# equation 19" in (study / "params.yaml").read_text()
    for name in ("Snakefile", "dvc.yaml", ".dvc/config"):
        assert (study / name).read_bytes() == (ROOT / name).read_bytes()
    assert ".py" not in (study / "dvc.yaml").read_text()
    assert not any(path.is_symlink() or path.suffix == ".smk" for path in study.rglob("*"))


def test_init_refuses_non_empty_directory(tmp_path):
    (tmp_path / "params.yaml").write_text("user content")
    with pytest.raises(PharmatagError, match="not an empty directory"):
        create_study(tmp_path, "sample", None)
    with pytest.raises(PharmatagError, match="not a study"):
        upgrade_study(tmp_path)
    assert read_files(tmp_path) == {"params.yaml": b"user content"}


@pytest.mark.parametrize("options", ["", "--upgrade --preset sample", "--upgrade --data ."])
def test_init_requires_either_preset_or_upgrade(tmp_path, options):
    assert CliRunner().invoke(app, ["init", str(tmp_path), *options.split()]).exit_code == 2
    assert not read_files(tmp_path)


def test_upgraded_released_study_builds_to_results_of_new_study(released_study, built_study):
    """The two builds share no file and use different tools, so this also tests reproducibility."""
    update_params(released_study / "params.yaml", SHORT_STUDY_PARAMS)
    assert CliRunner().invoke(app, ["init", str(released_study), "--upgrade"]).exit_code == 0
    run_dvc_repro(released_study)
    assert read_results(released_study) == read_results(built_study)
    assert_up_to_date(released_study)


def test_upgrade_of_unedited_study_leaves_files_of_new_study(released_study, tmp_path):
    create_study(tmp_path / "new", "sample", None)
    upgrade_study(released_study)
    upgraded_files, new_files = (
        {
            name: content
            for name, content in read_files(study).items()
            if not name.startswith((".git/", "params.yaml", "workflow/sample/"))
        }
        for study in (released_study, tmp_path / "new")
    )
    assert upgraded_files == new_files


def test_upgrade_loses_no_user_content_and_is_idempotent(released_study):
    unchanged_names = (
        *("params.yaml", ".dvc/config", ".dvc/config.local", "dvc.lock", "local/names.txt"),
        *("results/scores.csv", "workflow/sample/README.md", "workflow/report/earlier/scores.csv"),
        *("workflow/report/captions.yaml", "workflow/report/claims.yaml", "src/script.py"),
        *("profiles/slurm/config.yaml", "workflow/rules/stages.smk"),
    )
    for name in (*unchanged_names, "dvc.yaml", "Snakefile"):
        append_text(released_study / name, "# edited\n")
    append_text(released_study / ".gitignore", "/private-notes")
    original_files = read_files(released_study)

    output = CliRunner().invoke(app, ["init", str(released_study), "--upgrade"]).output
    files = read_files(released_study)
    assert all(files[name] == original_files[name] for name in unchanged_names)
    for name in ("dvc.yaml", "Snakefile"):
        (backup,) = released_study.glob(f"{name}.*.bak")
        assert backup.read_bytes() == original_files[name]
        assert backup.name in output
        assert files[name] == (ROOT / name).read_bytes()
    (new_profile,) = released_study.glob("profiles/slurm/config.yaml.*.new")
    assert new_profile.read_bytes() == (ROOT / "profiles/slurm/config.yaml").read_bytes()
    assert all(name in output for name in ("captions.yaml", "claims.yaml", "stages.smk"))
    assert {b"/private-notes", b"/.environment/"} <= set(files[".gitignore"].splitlines())

    append_text(released_study / "dvc.yaml", "# edited after the upgrade\n")
    files = read_files(released_study)
    upgrade_study(released_study)
    assert read_files(released_study) == files
