import errno
import os
import stat

import pytest

from orchestrator.model.errors import Failure
from orchestrator.state.files import create_atomically, write_atomically


def test_creates_parents_with_the_exact_mode_whatever_the_umask(tmp_path):
    path = tmp_path / "a" / "b" / "file"
    umask = os.umask(0o077)
    try:
        write_atomically(path, b"one", 0o644)
    finally:
        os.umask(umask)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"one", 0o644)


def test_a_reader_keeps_the_whole_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with path.open("rb") as reader:
        write_atomically(path, b"new", 0o600)
        assert reader.read() == b"old"
    assert path.read_bytes() == b"new"
    assert os.listdir(tmp_path) == ["file"]


def test_data_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    write_atomically(path, b"x", 0o600)
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "file"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Failure, match="No space left") as raised:
        write_atomically(path, b"new", 0o600)
    assert raised.value.problems[0].where == str(path)
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["file"]


@pytest.mark.parametrize("target", ["folder", "file/below"])
def test_something_in_the_way_is_a_failure(tmp_path, target):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(Failure, match=target):
        write_atomically(tmp_path / target, b"x", 0o600)
    assert sorted(os.listdir(tmp_path)) == ["file", "folder"]


def test_create_never_replaces(tmp_path):
    path = tmp_path / "file"
    assert [create_atomically(path, data, 0o600) for data in (b"first", b"second")] == [True, False]
    assert path.read_bytes() == b"first"
    assert os.listdir(tmp_path) == ["file"]
