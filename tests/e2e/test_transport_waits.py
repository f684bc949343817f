"""What a silent or missing host costs. This needs no lab."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestrator.connectors import outages, session
from orchestrator.connectors.inventory import load_inventory
from orchestrator.connectors.transport import Transport
from orchestrator.model.spec import Spec
from tests.lab.project import eventually
from tests.lab.reaching import kinds, ping


def connect(folder, inventory, log):
    (folder / "hosts.ini").write_text(inventory)
    spec = Spec(folder / "fleet.yml", "test", {}, folder / "hosts.ini")
    return Transport(spec, load_inventory(spec, {("all",): "test"}), 5, log.append)


def test_a_silent_host_is_waited_for_once(tmp_path, monkeypatch):
    monkeypatch.setattr(outages.Outages, "_retry", lambda *_: None)  # or it would be counted too
    log = []
    with socket.create_server(("127.0.0.1", 0)) as mute:
        line = f"a ansible_host=127.0.0.1 ansible_port={mute.getsockname()[1]} ansible_ssh_timeout=1"
        with connect(tmp_path, line, log) as transport, ThreadPoolExecutor(3) as pool:
            replies = list(pool.map(transport.call, [ping("a")] * 3))
            replies += [transport.change(ping("a")), {"a": transport.upload("a", {}, Path(__file__))}]
            with pytest.raises(OSError, match="unreachable"):
                transport.dial("a", "127.0.0.1", 22)
        assert list(map(kinds, replies)) == [{"a": "unreachable"}] * 5
        mute.setblocking(False)
        mute.accept()[0].close()
        with pytest.raises(BlockingIOError):
            mute.accept()
    assert not any("playbook" in line for line in log)


def test_a_host_that_timed_out_is_used_again_once_it_answers(tmp_path, monkeypatch):
    spec = Spec(tmp_path / "fleet.yml", "test", {}, "local")
    request = ping(["localhost"])
    with Transport(spec, load_inventory(spec, {}), 5, print) as transport:
        transport.call(request)
        os.kill(transport._connectors["localhost"]._persistent._pipe._process.pid, signal.SIGSTOP)
        with monkeypatch.context() as patch:
            patch.setattr(session, "SILENCE_SECONDS", 1)
            assert kinds(transport.call(request)) == {"localhost": "unreachable"}
        assert kinds(transport.call(request)) == {"localhost": "unreachable"}
        eventually(lambda: kinds(transport.call(request)) == {"localhost": "ok"})


def test_a_host_that_has_left_the_inventory_holds_up_nothing(tmp_path):
    if os.geteuid():
        pytest.skip("a local connection would need sudo")
    lines = [f"{name} ansible_connection=local ansible_user=root" for name in "ab"]
    with connect(tmp_path, "\n".join(lines), []) as transport:
        (tmp_path / "hosts.ini").write_text(lines[0])
        replies = transport.change(ping("ab"))
    assert replies["a"]["uid"] == 0
    assert "no longer lists it" in replies["b"].problem.problem
