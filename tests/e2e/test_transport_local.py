"""Sessions with the real host code, in child processes of this machine."""

import hashlib
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestrator.connectors import session
from orchestrator.connectors.inventory import load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.spec import Spec

PING = {"localhost": {"op": "ping", "echo": "é {{ 6*7 }}\n" * 100_000}}
# Says what the session does with the host code, which the real code's replies cannot show.
SPY = """
import os, pathlib, time
def handle(request, payload=None):
    print("stray output", flush=True)
    time.sleep(request.get("sleep", 0))
    return {"pid": os.getpid(), "start": payload and payload.read(2).decode()}
def end_session():
    with open("ended", "a") as file:
        file.write(str(os.getpid()))
"""


def connect(folder):
    spec = Spec(folder / "fleet.yml", "test", {}, "local")
    return Transport(spec, load_inventory(spec, {}), 5, print)


@pytest.fixture
def spy(monkeypatch):
    sources = {"session.py": session.host_code()["session.py"], "dispatch.py": SPY}
    monkeypatch.setattr(session, "host_code", lambda: sources)
    monkeypatch.setattr(session, "_opening", session._opening.__wrapped__)


def test_requests_arrive_byte_for_byte(tmp_path):
    expected = {"localhost": {"echo": PING["localhost"]["echo"], "uid": os.geteuid(), "payload_sha256": None}}
    with connect(tmp_path) as transport, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(transport.call, [PING] * 4)) == [expected] * 4
        assert transport.change(PING) == expected


@pytest.mark.parametrize("size", [0, 1, 3_000_001])
def test_an_upload_is_exactly_the_file(tmp_path, size):
    content = (bytes(range(251)) * 12_000)[:size]
    (tmp_path / "file").write_bytes(content)
    with connect(tmp_path) as transport:
        reply = transport.upload("localhost", {"op": "ping"}, tmp_path / "file")
        assert reply["payload_sha256"] == hashlib.sha256(content).hexdigest()
        assert "cannot read" in transport.upload("localhost", {}, tmp_path / "absent").problem.problem


def test_only_the_persistent_session_ends_the_run(tmp_path, spy):
    (tmp_path / "file").write_bytes(b"ab" * 5_000_000)
    with connect(tmp_path) as transport:
        pid = transport.call({"localhost": {}})["localhost"]["pid"]
        assert transport.upload("localhost", {}, tmp_path / "file")["start"] == "ab"
        first, second = (transport.change({"localhost": {}})["localhost"]["pid"] for _ in range(2))
        assert first == second != pid
        assert transport.call({"localhost": {}})["localhost"]["pid"] == pid
        assert not (tmp_path / "ended").exists()
    assert (tmp_path / "ended").read_text() == str(pid)


def test_a_slow_change_holds_up_no_call_and_ends_with_the_transport(tmp_path, spy):
    with ThreadPoolExecutor(1) as pool:
        with connect(tmp_path) as transport:
            slow = pool.submit(transport.change, {"localhost": {"sleep": 500}})
            assert "pid" in transport.call({"localhost": {}})["localhost"]
            assert not slow.done()
        assert slow.result()["localhost"].kind in ("unreachable", "failed")


def test_a_dead_session_is_replaced_and_a_frozen_one_times_out(tmp_path, spy, monkeypatch):
    with connect(tmp_path) as transport:
        first = transport.call({"localhost": {}})["localhost"]["pid"]
        os.kill(first, signal.SIGKILL)
        os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
        second = transport.call({"localhost": {}})["localhost"]["pid"]
        assert second != first
        os.kill(second, signal.SIGSTOP)
        monkeypatch.setattr(session, "SILENCE_SECONDS", 0.2)
        assert (
            transport.call({"localhost": {}})["localhost"].problem.problem
            == "unreachable: it stopped answering"
        )
        assert not Path(f"/proc/{second}").exists()


@pytest.mark.full
def test_a_slow_request_is_not_taken_for_a_frozen_host(tmp_path, spy):
    with connect(tmp_path) as transport:
        assert "pid" in transport.call({"localhost": {"sleep": session.SILENCE_SECONDS + 2}})["localhost"]


def test_dial_connects_directly(tmp_path):
    with (
        connect(tmp_path) as transport,
        socket.create_server(("127.0.0.1", 0)) as server,
        transport.dial("localhost", *server.getsockname()) as client,
    ):
        assert client.getpeername() == server.getsockname()
