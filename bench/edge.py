"""The edge's cost: one local tenant through it, against its own port, alone and among 1,000 published ones.

The other 999 are copies of its route under other names, each with a certificate of its own, and no traffic.
"""

import json
import os
import re
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import s3fleet
from bench import serving
from bench.rows import PUBLISHED, WORKLOADS
from bench.running import Figures, Invalid, Programs
from bench.serving import Keys, Node
from bench.throughput import alternate
from orchestrator.model.paths import EDGE
from orchestrator.spec.load import load_spec
from orchestrator.state.secret_store import SecretStore
from orchestrator.tls.certificates import issue

_TENANT, _DOMAIN, _PASSPHRASE = "zeta", "s3.bench.test", "bench"  # its route is the last that Caddy tries
_RELOADS = 3


def _process(folder: Path, service: str) -> int:
    return int(
        json.loads((folder / f".s3fleet/local/run/s3fleet/bench.{service}/process.json").read_text())["pid"]
    )


@contextmanager
def _fleet(programs: Programs, folder: Path) -> Iterator[s3fleet.Fleet]:
    tenant = {"topology": "standalone", "drives": "/data", "binary": {"path": programs.minio}}
    spec = {
        "version": 1,
        "name": "bench",
        "inventory": "local",
        "ports": "24860-24868",
        "tools": {"caddy": {"path": programs.caddy}},
        "edge": {"hosts": "localhost", "domain": _DOMAIN, "port": 24869},
        "tenants": {_TENANT: {**tenant, "durability": "relaxed", "publish": True, "audit": True}},
    }
    (folder / "fleet.yml").write_text(json.dumps(spec))
    look_up = socket.getaddrinfo
    try:
        with (
            mock.patch("socket.getaddrinfo", lambda _, *more, **named: look_up("127.0.0.1", *more, **named)),
            s3fleet.open(folder / "fleet.yml", passphrase=_PASSPHRASE) as fleet,
        ):
            fleet.deploy()
            yield fleet
    finally:
        for service in (_TENANT, f"{EDGE}.gateway"):
            with suppress(OSError):
                os.kill(_process(folder, service), signal.SIGKILL)  # its children follow it


def _publish(folder: Path, numbers: range) -> float:
    """Returns the seconds from the signal until the edge says that it has reloaded."""
    routes = folder / f".s3fleet/local/etc/s3fleet/bench/{EDGE}/routes"
    keys = SecretStore(load_spec(folder / "fleet.yml"), print, _PASSPHRASE).load(EDGE)
    assert keys
    for name in (f"t{number:04}" for number in numbers):
        route = json.loads((routes / f"{_TENANT}.json").read_text().replace(_TENANT, name))
        names = [f"{name}.{_DOMAIN}", f"*.{name}.{_DOMAIN}"]
        route |= {"id": name, "certificate": issue(keys.authority, keys.server_key, names, datetime.now(UTC))}
        (routes / f"{name}.json").write_text(json.dumps(route))
    outcomes = folder / f".s3fleet/local/run/s3fleet/bench.{EDGE}.gateway/reloads"
    before, began = outcomes.read_text(), time.perf_counter()
    os.kill(_process(folder, f"{EDGE}.gateway"), signal.SIGHUP)
    while (now := outcomes.read_text()) == before and time.perf_counter() - began < 60:
        time.sleep(0.01)
    if now != f"{before}.":
        raise Invalid("the edge did not reload")
    return time.perf_counter() - began


def _megabytes(launcher: int) -> float:
    """Of the launcher and its newest Caddy."""
    newest = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()[-1]
    sizes = (
        re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        for pid in (launcher, newest)
    )
    return sum(map(int, sizes)) / 1000


def measure(programs: Programs, folder: Path) -> Figures:
    with _fleet(programs, folder) as fleet:
        sides = {side: fleet.credentials(_TENANT, direct=side == "port") for side in ("edge", "port")}
        nodes = {side: Node(c.endpoint, Keys(c.access_key, c.secret_key)) for side, c in sides.items()}
        serving.check(list(nodes.values()), patience=60)

        def compare(workload: str, among: str) -> Figures:
            rates = alternate(nodes, *WORKLOADS[workload])[0]
            return {f"{workload}{among}, {side}": values for side, values in rates.items()}

        figures = {name: values for workload in WORKLOADS for name, values in compare(workload, "").items()}
        _publish(folder, range(PUBLISHED - 1 - _RELOADS))
        last = range(PUBLISHED - 1 - _RELOADS, PUBLISHED - 1)
        figures["reload"] = [_publish(folder, range(number, number + 1)) for number in last]
        figures["MB"] = [_megabytes(_process(folder, f"{EDGE}.gateway"))]
        return figures | compare("GET 4 KiB", f" among {PUBLISHED:,}")
