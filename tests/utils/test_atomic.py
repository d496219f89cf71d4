import errno
import os
from pathlib import Path

import pytest

from pharmatag.errors import PharmatagError
from pharmatag.utils.atomic import check_paths_disjoint, write_atomically


def write_directory(target, content):
    with write_atomically(target) as temporary_path:
        (temporary_path / "nested").mkdir(parents=True)
        (temporary_path / "nested" / "file").write_text(content)


def test_write_atomically_replaces_directory_and_preserves_mode(tmp_path):
    target = tmp_path / "output"
    write_directory(target, "old")
    target.chmod(0o700)
    write_directory(target, "new")
    assert (target / "nested" / "file").read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o700
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("exception_type", [OSError, KeyboardInterrupt])
def test_write_atomically_restores_directory_if_second_rename_fails(
    tmp_path, monkeypatch, exception_type
):
    def raise_exception(source, destination):
        raise exception_type

    target = tmp_path / "output"
    write_directory(target, "old")
    monkeypatch.setattr(Path, "replace", raise_exception)
    with pytest.raises(exception_type):
        write_directory(target, "new")
    assert (target / "nested" / "file").read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_write_atomically_fsyncs_directory_contents(tmp_path, monkeypatch):
    synced_inodes = set()
    monkeypatch.setattr(os, "fsync", lambda fd: synced_inodes.add(os.fstat(fd).st_ino))
    write_directory(tmp_path / "output", "content")
    assert synced_inodes == {path.stat().st_ino for path in tmp_path.rglob("*")}


@pytest.mark.parametrize("output_name", ["a/b", "a", "a/b/c", "link/c"])
def test_check_paths_disjoint_rejects_overlap(tmp_path, output_name):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "link").symlink_to("a/b")
    with pytest.raises(PharmatagError, match="overlaps input path"):
        check_paths_disjoint(tmp_path / "a" / "b", tmp_path / output_name)


@pytest.mark.parametrize("link_target", ["output/out.csv", "output"])
def test_check_paths_disjoint_follows_links_in_input_directory(tmp_path, link_target):
    (tmp_path / "input" / "nested").mkdir(parents=True)
    (tmp_path / "output").mkdir()
    (tmp_path / "input" / "cycle").symlink_to(tmp_path / "input")
    (tmp_path / "input" / "nested" / "link").symlink_to(tmp_path / link_target)
    check_paths_disjoint(tmp_path / "input", tmp_path / "other.csv")
    with pytest.raises(PharmatagError, match="nested/link"):
        check_paths_disjoint(tmp_path / "input", tmp_path / "output" / "out.csv")


def test_write_atomically_preserves_concurrent_writer(tmp_path):
    target = tmp_path / "out[1]"
    with write_atomically(target) as outer_path:
        outer_path.write_text("outer")
        with write_atomically(target) as inner_path:
            inner_path.write_text("inner")
    assert (target.read_text(), list(tmp_path.iterdir())) == ("outer", [target])


def test_write_atomically_restores_backup_of_killed_writer(tmp_path):
    target = tmp_path / "out[1]"
    write_directory(tmp_path / ".out[1].abcd1234.tmp" / "out[1].replaced", "old")
    with pytest.raises(RuntimeError), write_atomically(target):
        raise RuntimeError
    assert (target / "nested" / "file").read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_write_atomically_adds_path_to_full_disk_error(tmp_path):
    with (
        pytest.raises(OSError, match=r"No space.*out\.csv"),
        write_atomically(tmp_path / "out.csv"),
    ):
        raise OSError(errno.ENOSPC, "No space left on device")
