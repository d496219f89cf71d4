import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

os.environ["OMP_NUM_THREADS"] = "1"  # xdist already runs one worker per core


@pytest.fixture(scope="session")
def shared_data():
    """Return the directory of the real corpora and format samples, which are never committed."""
    default_directory = Path(__file__).parents[2] / "shared" / "data"
    directory = Path(os.environ.get("PHARMATAG_TEST_DATA", default_directory))
    if not directory.is_dir():
        pytest.skip("the real corpora are missing: set PHARMATAG_TEST_DATA to their directory")
    return directory


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PHARMATAG_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def reset_log_handlers():
    """Remove the handler of a command that ran in this process, because its stream is closed."""
    yield
    logging.getLogger("pharmatag").handlers.clear()


@pytest.fixture(scope="session")
def resources(tmp_path_factory):
    """Return vectors, gazetteers and noisy text, built from the sample's English corpus."""
    from factories import SAMPLE, load_english_split

    from pharmatag.config.builtin import load_builtin_recipes
    from pharmatag.config.preprocessing import FastTextConfig
    from pharmatag.training.resource_builder import ResourcePaths, write_resources
    from pharmatag.training.resources import TrainingResources

    directory = tmp_path_factory.mktemp("resources")
    vectors = FastTextConfig(width=10, epochs=5, buckets=500, min_count=1)
    config = load_builtin_recipes().own_data.model_copy(update={"vectors": vectors})
    paths = ResourcePaths(text=SAMPLE / "tutorial" / "annotated")
    write_resources(
        directory, {"train": load_english_split("train")}, paths, config, on_problem=print
    )
    return TrainingResources.from_directory(directory)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """Return the directory of an untrained Hugging Face encoder."""
    from pharmatag.sources.huggingface import create_random_encoder

    directory = tmp_path_factory.mktemp("encoder")
    for component in create_random_encoder():
        component.save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def released_model():
    """Return the directory of a tiny format 1 model, which every later release must load."""
    return Path(__file__).parent / "released" / "models" / "format-1"


@pytest.fixture(scope="session", params=["float32", "auto"])
def precision(request):
    """Return each precision. `auto` is skipped where it would only repeat float32."""
    from pharmatag.kernels.matmul import HAS_BFLOAT16

    if request.param == "auto" and not HAS_BFLOAT16:
        pytest.skip("precision=auto requires a processor with AVX-512 bfloat16")
    return request.param


def pytest_make_parametrize_id(val, argname):
    """Exclude bytes from test ids: archives contain timestamps, which differ between workers."""
    return argname if isinstance(val, bytes) else None
