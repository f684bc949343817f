"""A store that falls silent ends the run, and one that is only slow does not."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from orchestrator.backup import rclone
from orchestrator.backup.repository import Repository
from orchestrator.model.backup import Remote
from tests import binaries


def opened(options, path, program=None):
    key = subprocess.check_output([binaries.rclone(), "obscure", "key"], text=True).strip()
    return closing(
        Repository(str(program or binaries.rclone()), Remote("nas", key, options, path), lambda: None)
    )


def test_a_store_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(rclone, "_SILENT_MINUTES", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        options = {"type": "webdav", "url": f"http://127.0.0.1:{mute.getsockname()[1]}"}
        with (
            opened(options, "") as repository,
            pytest.raises(rclone.StoreError, match="nas: nothing has moved"),
        ):
            repository.names("runs")


def test_a_request_may_wait_for_long_while_another_moves(monkeypatch, tmp_path):
    monkeypatch.setattr(rclone, "_SILENT_MINUTES", 0.04)
    done = threading.Event()

    def stalled():
        done.wait()
        yield b"x"

    with opened({"type": "local"}, str(tmp_path)) as repository:
        waiter = threading.Thread(target=repository.write, args=("objects/00/a", stalled(), 1))
        waiter.start()
        repository.write("objects/00/b", (time.sleep(0.1) or b"x" for _ in range(35)), 35)
        done.set()
        waiter.join()
        assert repository.names("objects/00") == {"a", "b"}


def test_a_run_waits_until_rclone_listens_on_the_socket_that_it_has_made(tmp_path):
    """A busy host can hold rclone up between the two. This wrapper makes that moment last."""
    bind = "import socket; socket.socket(socket.AF_UNIX).bind('socket')"
    slow = tmp_path / "rclone"
    slow.write_text(
        f'#!/bin/sh\n{sys.executable} -c "{bind}"; sleep 1; rm socket; exec {binaries.rclone()} "$@"'
    )
    slow.chmod(0o755)
    with opened({"type": "local"}, str(tmp_path / "store"), slow) as repository:
        repository.write("objects/00/a", b"x", 1)  # which, unlike a listing, is tried only once
        assert repository.names("objects/00") == {"a"}
