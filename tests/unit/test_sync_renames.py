"""The program that readies MinIO's drives, on this machine's own filesystem."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from playbooks.files import sync_renames
from playbooks.module_utils.s3fleet_host.mounts import Mounts, can_be_synced
from tests.binaries import installed
from tests.lab.project import eventually


def flags(folder):
    listed = subprocess.check_output([installed("lsattr", "e2fsprogs"), "-d", folder], text=True)
    return set(listed.split()[0]) & set("DT")


@pytest.fixture
def drive(tmp_path):
    if subprocess.run([installed("chattr", "e2fsprogs"), "+T", tmp_path], check=False).returncode:
        pytest.skip("the temporary folder is not on ext4")
    (drive := tmp_path / "a drive").mkdir()
    return drive


@contextmanager
def serving(durability, drive):
    argv = [sys.executable, "-IS", sync_renames.__file__, durability, drive, "--", shutil.which("cat")]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        os.write(server.stdin.fileno(), b"up\n")
        assert server.stdout.readline() == b"up\n"
        yield
        assert server.communicate(timeout=30) == (b"", None)  # its watcher has ended too


def test_the_trial_leaves_no_flag(drive):
    assert can_be_synced(drive / "new", Mounts()) is True
    assert flags(drive) == set() and list(drive.iterdir()) == []


def test_uploads_under_way_get_the_flag_and_relaxed_takes_it_off(drive):
    (upload := drive / ".minio.sys/multipart/key/upload").mkdir(parents=True)
    for durability, expected in (("strict", {"D"}), ("relaxed", set())):
        with serving(durability, drive):
            assert flags(upload) == flags(drive / ".minio.sys") == expected and flags(drive) == set()


def test_a_drive_that_is_reformatted_gets_the_flag_again(drive):
    with serving("strict", drive):
        shutil.rmtree(drive / ".minio.sys")
        (trash := drive / ".minio.sys/tmp/.trash").mkdir(parents=True)
        eventually(lambda: flags(trash) == flags(trash.parent) == {"D"}, 30)
