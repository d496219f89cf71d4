import hashlib
import subprocess

from pharmatag.report.provenance import get_commit, hash_files


def test_get_commit_requires_checkout_that_tracks_package(tmp_path):
    def run_git(*arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    run_git("init", "--quiet")
    run_git("commit", "--quiet", "--allow-empty", "--message", "Another project")
    (tmp_path / "__init__.py").touch()
    assert run_git("rev-parse", "HEAD") not in get_commit(tmp_path)
    run_git("add", ".")
    assert get_commit(tmp_path) == f"{run_git('rev-parse', 'HEAD')}, with uncommitted changes"
    run_git("commit", "--quiet", "--message", "The package")
    assert get_commit(tmp_path) == run_git("rev-parse", "HEAD")


def test_hash_files_omits_file_names_of_large_directory(tmp_path):
    for index in range(9):
        (tmp_path / f"{index}.txt").write_text("x")
    assert list(hash_files(tmp_path)) == ["9 files"]
    assert list(hash_files(tmp_path / "0.txt").values()) == [hashlib.sha256(b"x").hexdigest()]
    assert hash_files(tmp_path / "missing") == {}
