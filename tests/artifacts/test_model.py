import json
import shutil

import pytest
from factories import RELEASED

import pharmatag
from pharmatag.artifacts import model_card
from pharmatag.artifacts.model import ModelArtifact
from pharmatag.errors import PharmatagError


@pytest.fixture(params=["legacy", "current"])
def directory(request, tmp_path):
    """Return a copy of a released ensemble, in format 2 or in the current format."""
    directory = shutil.copytree(RELEASED / "models" / "best", tmp_path / "model")
    if request.param == "current":
        ModelArtifact.load(directory).save(directory)
    return directory


@pytest.fixture
def replacement(released_model):
    return ModelArtifact.load(released_model)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def assert_replaceable(directory, replacement):
    replacement.save(directory)
    replacement.save(directory.with_name("expected"))
    assert read_files(directory) == read_files(directory.with_name("expected"))


def assert_save_is_rejected(directory, replacement, file_name):
    expected_files = read_files(directory)
    with pytest.raises(PharmatagError, match=f"would delete {file_name}"):
        replacement.save(directory)
    assert read_files(directory) == expected_files


def test_load_rejects_an_unknown_format_version(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(PharmatagError, match=r"format 99.*upgrade"):
        pharmatag.load(tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "model.json",
        "lexicon.json",
        "weights.safetensors",
        "weights-2.safetensors",
        "transformer.json",
    ],
)
def test_load_rejects_a_corrupt_or_missing_file(directory, name):
    (directory / name).write_bytes((directory / name).read_bytes()[:-9])
    with pytest.raises(PharmatagError, match=f"{name}.* is corrupt"):
        pharmatag.load(directory)
    (directory / name).unlink()
    with pytest.raises(PharmatagError, match=name):
        pharmatag.load(directory)


def test_save_replaces_a_model_and_preserves_the_directory_mode(directory, replacement):
    directory.chmod(0o700)
    assert_replaceable(directory, replacement)
    assert directory.stat().st_mode & 0o777 == 0o700


def test_save_replaces_a_model_after_the_card_wording_changes(directory, replacement, monkeypatch):
    monkeypatch.setattr(model_card, "_NOTICES", "The wording of a later release.")
    assert_replaceable(directory, replacement)
    assert "a later release" in (directory / "README.md").read_text()


def test_save_replaces_a_model_without_its_card(directory, replacement):
    (directory / "README.md").unlink()
    assert_replaceable(directory, replacement)


@pytest.mark.parametrize("directory", ["current"], indirect=True)
def test_save_replaces_a_model_without_its_manifest(directory, replacement):
    """Snakemake deletes a rule's declared output, such as model.json, before it reruns the rule."""
    (directory / "model.json").unlink()
    assert_replaceable(directory, replacement)


@pytest.mark.parametrize("name", ["notes.txt", "vectors-custom.safetensors", "README.md"])
def test_save_never_deletes_a_user_file(directory, replacement, name):
    (directory / name).write_text("user content")
    assert_save_is_rejected(directory, replacement, name)


@pytest.mark.parametrize("directory", ["current"], indirect=True)
@pytest.mark.parametrize("deleted_name", ["model.json", "README.md"])
def test_save_never_deletes_a_user_file_beside_an_incomplete_model(
    directory, replacement, deleted_name
):
    (directory / deleted_name).unlink()
    (directory / "notes.txt").write_text("user content")
    assert_save_is_rejected(directory, replacement, "notes.txt")


@pytest.mark.parametrize("template", ["Reviewed.\n{}", "{}Reviewed.\n"])
def test_save_never_deletes_an_edited_card(directory, replacement, template):
    card_path = directory / "README.md"
    card_path.write_text(template.format(card_path.read_text()))
    assert_save_is_rejected(directory, replacement, "README.md")
    (directory / "model.json").unlink()
    assert_save_is_rejected(directory, replacement, "README.md")


def test_model_card_lists_labels_scores_and_the_privacy_risk(replacement, tmp_path):
    replacement.save(tmp_path / "model")
    card = (tmp_path / "model" / "README.md").read_text()
    for expected in ("`Drug`", "entity F1", "Restrict access"):
        assert expected in card
