import pytest

from pharmatag.errors import PharmatagError
from pharmatag.utils import work_directory
from pharmatag.utils.work_directory import open_work_directory


def run_failing_job(output):
    with open_work_directory(output) as directory:
        (directory / "state").write_text("saved")
        raise RuntimeError


def test_open_work_directory_preserves_state_until_success(tmp_path):
    with pytest.raises(RuntimeError):
        run_failing_job(tmp_path / "output")
    with open_work_directory(tmp_path / "output") as directory:
        assert (directory / "state").read_text() == "saved"
        assert directory.stat().st_mode & 0o077 == 0
    assert not list(tmp_path.iterdir())


def test_open_work_directory_rejects_concurrent_job(tmp_path, monkeypatch):
    monkeypatch.setattr(work_directory, "_LOCK_TIMEOUT_SECONDS", 0)
    with (
        open_work_directory(tmp_path / "output"),
        pytest.raises(PharmatagError, match="another job"),
    ):
        run_failing_job(tmp_path / "output")


def test_open_work_directory_rejects_unmarked_directory(tmp_path):
    (tmp_path / "output.partial").mkdir()
    (tmp_path / "output.partial" / "thesis.tex").touch()
    with pytest.raises(PharmatagError, match="did not write"):
        run_failing_job(tmp_path / "output")
    assert [path.name for path in tmp_path.glob("*/*")] == ["thesis.tex"]
