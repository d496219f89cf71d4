import os

import pytest

from pharmatag.errors import PharmatagError
from pharmatag.sources.huggingface import download_snapshot, import_transformers, load_pretrained

COMMITS = {"main": "a" * 40, "v1": "b" * 40}


@pytest.fixture
def hub_cache(tmp_path, tiny_encoder, monkeypatch):
    """Create an offline Hub cache of `lab/model`, with 2 layers at `main` and 1 layer at `v1`."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository = tmp_path / "models--lab--model"
    (repository / "refs").mkdir(parents=True)
    for (revision, commit), layer_count in zip(COMMITS.items(), (2, 1), strict=True):
        (repository / "refs" / revision).write_text(commit)
        for component in load_pretrained(tiny_encoder, layer_count):
            component.save_pretrained(repository / "snapshots" / commit)


@pytest.mark.usefixtures("hub_cache")
@pytest.mark.parametrize(("revision", "layer_count"), [(None, 2), ("v1", 1), (COMMITS["v1"], 1)])
def test_load_pretrained_selects_revision(revision, layer_count):
    encoder, _ = load_pretrained("lab/model", revision=revision)
    assert encoder.config.num_hidden_layers == layer_count


@pytest.mark.usefixtures("hub_cache")
def test_download_snapshot_selects_revision():
    assert download_snapshot("lab/model", ["config.json"]).name == COMMITS["main"]
    assert download_snapshot("lab/model", ["config.json"], "v1").name == COMMITS["v1"]
    with pytest.raises(PharmatagError, match=r"lab/model: .* revision 'v2'"):
        download_snapshot("lab/model", ["config.json"], "v2")


def test_download_snapshot_returns_local_directory(tmp_path):
    assert download_snapshot(tmp_path, ["config.json"]) == tmp_path


def test_import_transformers_disables_remote_conversion(monkeypatch):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    import_transformers()
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"
