"""A gateway's launcher and Caddy, before stand-ins for nodes that can be made slow, unwell or false."""

import http.client
import http.server
import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from orchestrator.engines import engine_named
from orchestrator.services.front import gateway as front
from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import issue
from playbooks.module_utils.s3fleet_host import lease, machine, services
from playbooks.module_utils.s3fleet_host.site import Service, Site
from tests import binaries
from tests.cases.world import FOUR, World
from tests.lab.project import eventually, repeating

NODES = {f"n{number}": f"127.0.0.{10 + number}" for number in range(1, 5)}
NOW = datetime.now(UTC)
SECRETS = new_secrets("prod", "a", NOW)
TRUST = SECRETS.authority.certificate


def certificate(*names):
    return issue(SECRETS.authority, SECRETS.server_key, list(names), NOW)


class Node(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        node = self.server
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for gate in (node.gates.get(self.path), node.gates.get("*")):
            if gate:
                gate.wait()
        if self.path == "/cut?X-Amz-Signature=HIDDEN":
            self.close_connection = True
            return
        body = json.dumps({"node": node.name, **self.headers}).encode()
        self.send_response(node.statuses.get(self.path, 200))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def node(folder, name, port, certified_as=None):
    """A path in `gates` waits for that event, and one in `statuses` gets that status."""
    (folder / f"{name}.pem").write_text(certificate(certified_as or NODES[name]) + SECRETS.server_key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / f"{name}.pem")
    with http.server.ThreadingHTTPServer((NODES[name], port), Node) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.name, server.gates, server.statuses = name, {}, {}
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Gateway:
    PORT, NODE_PORT = 23500, 23501

    def __init__(self, folder, site):
        self.folder, self.site, self.log = folder, site, folder / "log"
        self.runtime = Service(site, "a", "gateway").runtime
        self.runtime.mkdir(parents=True)
        world = World(folder, {"a": {**FOUR, "gateway": {"hosts": "edge"}}})
        world.addresses |= NODES
        instance = world.instance("a", world.lay_out()["a"])
        layout = replace(instance.layout, ports={"s3": self.NODE_PORT, "gateway": self.PORT})
        paths = engine_named("minio").liveness_path, engine_named("minio").health_path
        process = front.process(replace(instance, layout=layout), "edge", TRUST, *paths)
        files = {**process.files, **process.secret_files, **process.programs}
        files["front.json"] = json.dumps({**json.loads(files["front.json"]), "caddy": str(binaries.caddy())})
        files["caddy.json"] = files["caddy.json"].replace("0.0.0.0:", "127.0.0.1:")
        files |= {process.certificate_file: certificate("127.0.0.1"), process.key_file: SECRETS.server_key}
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)

    @contextmanager
    def running(self):
        command, env = [sys.executable, "-IS", self.folder / "launcher.py", "run"], {}
        env["RUNTIME_DIRECTORY"] = str(self.runtime)
        with self.log.open("w") as log, subprocess.Popen(command, env=env, stderr=log) as self.process:
            try:
                eventually(self.steer)
                yield self
            finally:
                self.process.kill()

    def steer(self, drain=(), hold=0):
        request = {"token": "run", "machine": machine.identity(), "tenant": "a", "drain": drain, "hold": hold}
        return services.steer(self.site, request)["nodes"]

    def await_up(self, *names):
        eventually(lambda: {name for name, node in self.steer().items() if node["up"]} == set(names))

    def connect(self):
        context = ssl.create_default_context(cadata=TRUST)
        return closing(http.client.HTTPSConnection("127.0.0.1", self.PORT, context=context, timeout=60))

    def ask(self, path="/", method="GET", **headers):
        with self.connect() as client:
            return exchange(client, method, path, headers)

    def answering(self):
        return {self.ask()[1]["node"] for _ in range(60)}

    def reload(self):
        done = (self.runtime / "reloads").read_text()
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: (self.runtime / "reloads").read_text() != done)


def exchange(client, method, path="/", headers=()):
    client.request(method, path, b"body" if method == "PUT" else None, dict(headers))
    reply = client.getresponse()
    body = reply.read()
    return reply.status, json.loads(body) if reply.status == 200 else body


@pytest.fixture
def edge(tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as root:  # short enough for a socket's path
        site = Site("prod", root)
        lease.acquire(site, {"token": "run", "ttl": 600}, [])
        with Gateway(tmp_path, site).running() as running:
            yield running


@pytest.fixture
def nodes(edge):
    with ExitStack() as stack:
        found = {name: stack.enter_context(node(edge.folder, name, edge.NODE_PORT)) for name in NODES}
        edge.await_up(*NODES)
        yield found


def test_a_drained_node_finishes_its_requests_and_gets_no_more(edge, nodes):
    assert edge.answering() == set(NODES)
    finish = nodes["n1"].gates["/slow"] = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        edge.steer(drain=["n2", "n3", "n4"])
        slow = pool.submit(edge.ask, "/slow")
        eventually(lambda: edge.steer(drain=["n2", "n3", "n4"])["n1"]["requests"] == 1)
        assert edge.steer(drain=["n1"])["n1"] == {"up": False, "requests": 1}
        assert edge.answering() == {"n2", "n3", "n4"}
        finish.set()
        assert slow.result()[1]["node"] == "n1"
    eventually(lambda: edge.steer(drain=["n1"])["n1"]["requests"] == 0)


def test_a_hold_keeps_uploads_through_a_reload_and_ends_by_itself(edge, nodes):
    with ThreadPoolExecutor(1) as pool:
        edge.steer(hold=60)
        held = pool.submit(edge.ask, method="PUT")
        with pytest.raises(TimeoutError):
            held.result(0.5)
        edge.reload()
        assert not held.done()
        edge.steer(hold=1)
        assert held.result()[1]["Content-Length"] == "4"


def test_with_no_node_to_serve_it_says_so_in_the_words_of_s3(edge):
    eventually(lambda: (edge.runtime / "state").read_text() == "closed")
    status, body = edge.ask()
    assert status == 503 and b"<Code>ServiceUnavailable</Code>" in body


def test_reloads_drop_no_request(edge, nodes):
    seen = Counter()
    with ExitStack() as stack:
        for _ in range(2):
            kept = stack.enter_context(edge.connect())
            stack.enter_context(repeating(lambda kept=kept: seen.update([exchange(kept, "PUT")[0]]), pause=0))
            stack.enter_context(repeating(lambda: seen.update([edge.ask(method="PUT")[0]]), pause=0))
        for _ in range(2):
            (edge.folder / "server.pem").write_text(renewed := certificate("127.0.0.1"))
            edge.reload()
            assert ssl.get_server_certificate(("127.0.0.1", edge.PORT)) == renewed
    assert list(seen) == [200]
    eventually(lambda: len(list(edge.runtime.glob("caddy-*.sock"))) == 1)  # the earlier ones have gone


def test_a_frozen_node_and_one_without_quorum_leave_and_the_rest_serve(edge, nodes):
    """While a peer is frozen, MinIO's sound nodes are slow to say that they have quorum."""
    minio, thaw = engine_named("minio"), threading.Event()
    nodes["n1"].gates["*"] = thaw
    nodes["n2"].statuses[minio.health_path] = 503
    for name in ("n3", "n4"):
        nodes[name].gates[minio.health_path] = thaw
    try:
        edge.await_up("n3", "n4")
        assert edge.answering() == {"n3", "n4"}
    finally:
        thaw.set()
    edge.await_up("n1", "n3", "n4")
    assert f"n2 is down: {minio.health_path} answers 503" in edge.log.read_text()


def test_a_node_must_have_a_certificate_for_its_own_address(edge):
    with node(edge.folder, "n1", edge.NODE_PORT), node(edge.folder, "n2", edge.NODE_PORT, NODES["n3"]):
        edge.await_up("n1")
        assert edge.answering() == {"n1"}
        # Caddy checks it too, should a node be replaced between two health checks.
        for slot in edge.runtime.glob("slot-*"):
            slot.write_text(f"{NODES['n2']}:{edge.NODE_PORT}")
        assert edge.ask(method="PUT")[0] == 503
    assert f"certificate is valid for {NODES['n3']}, not {NODES['n2']}" in edge.log.read_text()


def test_nodes_learn_the_clients_own_address_and_host(edge, nodes):
    forged = dict.fromkeys(("X-Forwarded-For", "X-Real-IP", "Forwarded", "S3fleet-Proxy"), "192.0.2.1")
    _, seen = edge.ask(Host="logs.s3.example.com:8443", **forged)
    assert (seen["X-Forwarded-For"], seen["Host"]) == ("127.0.0.1", "logs.s3.example.com:8443")
    assert "192.0.2.1" not in str(seen)


def test_a_failed_request_is_logged_without_its_url_or_headers(edge, nodes):
    assert edge.ask("/cut?X-Amz-Signature=HIDDEN", "PUT", Authorization="HIDDEN", Key="HIDDEN")[0] == 503
    eventually(lambda: "EOF" in edge.log.read_text())
    assert "HIDDEN" not in edge.log.read_text() and "/cut" not in edge.log.read_text()


def test_a_stop_lets_requests_finish_and_leaves_no_caddy(edge, nodes):
    finish = threading.Event()
    for each in nodes.values():
        each.gates["/slow"] = finish
    with open(f"/proc/{edge.process.pid}/task/{edge.process.pid}/children") as children:
        (caddy,) = children.read().split()
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(edge.ask, "/slow")
        eventually(lambda: any(node["requests"] for node in edge.steer().values()))
        edge.process.terminate()
        eventually(lambda: socket.socket().connect_ex(("127.0.0.1", edge.PORT)))
        finish.set()
        assert slow.result()[0] == 200
    assert edge.process.wait() == 0 and not os.path.exists(f"/proc/{caddy}")
