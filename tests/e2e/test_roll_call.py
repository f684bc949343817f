"""Which hosts `status` gives up on early. The hosts here are sockets on loopback, and nothing is timed."""

import contextlib
import socket
import threading
import time
from itertools import product

import pytest

from orchestrator.connectors.inventory import load_inventory
from orchestrator.connectors.roll_call import is_dead
from orchestrator.connectors.transport import Transport
from orchestrator.model.spec import Spec
from tests.lab.reaching import ping

SIGNS = ("answered", "refused", "mute", "silent")


@pytest.mark.parametrize(
    ("ssh", "servers", "dead"),
    [
        ("silent", ["silent", "silent"], True),  # powered off, or its packets are dropped
        ("silent", [], True),  # the same, with nothing deployed there
        ("mute", ["mute"], True),  # it hangs
        ("mute", ["refused", "mute"], True),  # the same, with a stopped tenant
        ("mute", ["answered"], False),  # a busy sshd
        ("mute", ["silent"], False),  # the same, where a firewall hides its servers
        ("mute", ["refused"], False),
        ("mute", [], False),
        ("silent", ["refused"], False),  # its kernel runs
        ("refused", ["mute"], False),  # the login says that at once
    ],
)
def test_signs_of_death(ssh, servers, dead):
    assert is_dead(ssh, servers) is dead


def test_any_answer_is_a_sign_of_life():
    for ssh, *servers in product(SIGNS, repeat=3):
        assert "answered" not in (ssh, *servers) or not is_dead(ssh, servers)


@contextlib.contextmanager
def listening(says=None, after=0.0):
    """With nothing to say, only its kernel accepts."""

    def reply(link):
        with link:
            time.sleep(after)
            link.sendall(says)

    def serve():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=reply, args=(server.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        if says:
            threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()
        server.shutdown(socket.SHUT_RDWR)


def roll_call(folder, sshd, servers, more="", timeout=2):
    line = f"a ansible_host=127.0.0.1 ansible_port={sshd[1]} ansible_ssh_timeout={timeout} {more}"
    (folder / "hosts.ini").write_text(line)
    spec = Spec(folder / "fleet.yml", "test", {}, folder / "hosts.ini")
    with Transport(spec, load_inventory(spec, {("all",): "test"}), 5, print) as transport:
        reply = transport.call_unless_dead(ping("a"), {"a": servers})["a"]
        assert reply.kind == "unreachable"
        return transport.dead, reply.problem.problem


@pytest.mark.parametrize("more", ["", "ansible_become_password=secret"], ids=["session", "ansible"])
def test_a_host_that_hangs_is_given_up_on(tmp_path, more):
    with listening() as sshd, listening() as server:
        dead, problem = roll_call(tmp_path, sshd, [server], more)
    assert dead == {"a"} and "neither SSH nor any server" in problem


def test_a_slow_login_gets_all_its_time_while_a_server_answers(tmp_path):
    with listening(b"not SSH\r\n", after=2.5) as sshd, listening(b"HTTP/1.0 400\r\n") as server:
        dead, problem = roll_call(tmp_path, sshd, [server], timeout=6)
    assert not dead and "kex_exchange_identification" in problem


def test_a_route_that_only_ssh_knows_is_not_judged(tmp_path):
    with listening() as sshd, listening() as server:
        dead, _ = roll_call(tmp_path, sshd, [server], "ansible_ssh_common_args='-o ProxyCommand=\"sleep 1\"'")
    assert not dead
