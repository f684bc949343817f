"""When Garage's front calls a write synced. tests/e2e/test_lab_power_cuts.py has the real cuts."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from playbooks.files.s3fleet_front import garage_log
from playbooks.files.s3fleet_front.garage_log import GarageLog
from playbooks.files.s3fleet_front.request import Refused


class Peer:
    """It has synced once it is let go."""

    def __init__(self):
        self.asked, self.let_go, self.synced = threading.Event(), threading.Event(), False

    def __call__(self):
        began = time.monotonic()
        self.asked.set()
        self.let_go.wait()
        self.synced = True
        return began


@pytest.fixture
def meta(tmp_path, monkeypatch):
    monkeypatch.setattr(garage_log, "PATIENCE", 0.01)
    (tmp_path / "db.sqlite-wal").touch()
    return tmp_path


def test_a_write_waits_for_all_slow_peers_but_one(meta):
    peers = [Peer(), Peer(), Peer()]
    with ThreadPoolExecutor() as pool:
        write = pool.submit(GarageLog(meta, peers).sync_everywhere)
        assert all(peer.asked.wait(30) for peer in peers)
        peers[0].let_go.set()
        with pytest.raises(TimeoutError):
            write.result(0.2)
        for peer in peers[1:]:
            peer.let_go.set()
        write.result()
    assert sum(peer.synced for peer in peers) >= 2


def test_writes_go_on_while_peers_are_down(meta):
    def down():
        raise Refused("SlowDown", "")

    log = GarageLog(meta, [down, down])
    log.sync_everywhere()
    assert log.reply().startswith(b"HTTP/1.1 204")


def test_a_log_that_cannot_be_synced_is_no_success(meta):
    (meta / "db.sqlite-wal").unlink()
    log = GarageLog(meta, [])
    with pytest.raises(Refused, match="could not be synced"):
        log.sync_everywhere()
    assert log.reply().startswith(b"HTTP/1.1 500")


def test_a_write_that_two_peers_fail_to_sync_is_no_success(meta):
    GarageLog(meta, [lambda: 0.0, time.monotonic]).sync_everywhere()
    with pytest.raises(Refused, match="could not be synced"):
        GarageLog(meta, [lambda: 0.0, lambda: 0.0, time.monotonic]).sync_everywhere()
