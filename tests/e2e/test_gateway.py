"""The gateway's files and its steering, with the HAProxy on PATH in front of one node on loopback."""

import http.client
import socket
import ssl
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from orchestrator.engines import gateway as gateway_engine
from playbooks.module_utils.s3fleet_host import gateway, lease, machine
from playbooks.module_utils.s3fleet_host.site import Service, Site
from tests.binaries import installed
from tests.cases.world import ONE, World
from tests.https_server import serving
from tests.lab.project import eventually


@pytest.fixture
def node(tmp_path):
    with serving(tmp_path) as server:
        yield server


@pytest.fixture
def site():
    with tempfile.TemporaryDirectory(dir="/tmp") as root:  # short enough for a socket's path
        site = Site("prod", root)
        Service(site, "a", "gateway").runtime.mkdir(parents=True)
        lease.acquire(site, {"token": "run", "ttl": 600}, [])
        yield site


@pytest.fixture
def port(tmp_path, node, site):
    world = World(tmp_path, {"a": {**ONE, "gateway": {"hosts": "edge"}}})
    world.addresses["n1"] = "127.0.0.1"
    instance = world.instance("a", world.lay_out()["a"])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        layout = replace(instance.layout, ports={"s3": node.server_port, "gateway": port})
        instance = replace(instance, layout=layout, paths=replace(instance.paths, root=site.root))
        for name, text in gateway_engine.process(instance, node.trust, "/health").files.items():
            (tmp_path / name).write_text(text.replace(f"bind :{port}", f"bind fd@{listener.fileno()}"))
        command = [installed("haproxy", "haproxy"), "-db", "-f", tmp_path / "haproxy.cfg"]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as haproxy:
            yield port
            haproxy.kill()


def test_it_serves_drains_and_holds(site, port, node):
    def steer(drain=(), hold=0):
        request = {"token": "run", "machine": machine.identity(), "tenant": "a", "drain": drain, "hold": hold}
        return gateway.steer(site, request)["nodes"]

    def get():
        context = ssl.create_default_context(cadata=node.trust)
        with closing(http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=30)) as client:
            client.request("GET", "/")
            return client.getresponse().status

    def first_check():
        return gateway._servers(Service(site, "a", "gateway"))["n1"]["check_status"].removeprefix("* ")

    eventually(lambda: steer() and first_check() != "INI")
    assert first_check() == "L7OK"
    assert get() == 200
    assert not steer(drain=["n1"])["n1"]["up"]
    assert get() == 503
    with ThreadPoolExecutor(1) as pool:
        steer(drain=["n1"], hold=60)
        held = pool.submit(get)
        with pytest.raises(TimeoutError):
            held.result(0.3)
        eventually(lambda: steer(hold=60)["n1"]["up"])
        steer()
        assert held.result() == 200
