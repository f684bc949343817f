"""The front's cost: a local tenant against the same MinIO started by hand, with TLS, on the same disk.

Short bursts alternate between the two, so that whatever else the machine does hits both alike.
"""

import json
import os
import signal
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bench import floor, serving
from bench.load import Load
from bench.rows import WORKLOADS
from bench.running import Figures, Programs, output, plain_environment
from bench.serving import Keys, Node

_ROUNDS = 12
_BURST_SECONDS = 0.4
_PORTS, _BARE_PORT = "24850-24858", 24859

_Server = tuple[Node, int]  # and its main process


@contextmanager
def _tenant(programs: Programs, folder: Path) -> Iterator[_Server]:
    tenant = {"topology": "standalone", "drives": "/data", "binary": {"path": programs.minio}}
    tenant["durability"] = "relaxed"  # as a bare MinIO is
    spec = {"version": 1, "name": "bench", "inventory": "local", "ports": _PORTS, "tenants": {"t": tenant}}
    (folder / "fleet.yml").write_text(json.dumps({**spec, "tools": {"caddy": {"path": programs.caddy}}}))
    env = plain_environment(folder) | {"S3FLEET_PASSPHRASE": Keys().secret}
    record = folder / ".s3fleet/local/run/s3fleet/bench.t/process.json"
    try:
        output([programs.s3fleet, "deploy", "--yes"], folder, env)
        given = json.loads(output([programs.s3fleet, "credentials", "t", "--format", "json"], folder, env))
        node = Node(given["endpoint"], Keys(given["access_key"], given["secret_key"]))
        yield node, json.loads(record.read_text())["pid"]
    finally:
        with suppress(OSError):
            os.kill(json.loads(record.read_text())["pid"], signal.SIGKILL)  # its children follow it


@contextmanager
def _bare(programs: Programs, folder: Path) -> Iterator[_Server]:
    certs, keys, address = folder / "certs", Keys(), f"127.0.0.1:{_BARE_PORT}"
    certs.mkdir()
    floor.certify(["localhost"], certs)
    env = {"MINIO_ROOT_USER": keys.access, "MINIO_ROOT_PASSWORD": keys.secret, "MINIO_BROWSER": "off"}
    argv = [programs.minio, "server", "--quiet", "--certs-dir", str(certs), "--address", address, "bare"]
    # In a session of its own, like the tenant, since the kernel may share out the CPU by session.
    with subprocess.Popen(
        argv,
        cwd=folder,
        env=plain_environment(folder) | env,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield Node(f"https://{address}", keys), process.pid
        finally:
            process.kill()


def _cpu_seconds(pid: int) -> float:
    """Of the process and its children."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(_cpu_seconds, map(int, children)))


def alternate(
    nodes: dict[str, Node],
    operation: str,
    size: int,
    seconds: float = _BURST_SECONDS,
    once_warm: Callable[[], object] = lambda: None,
) -> tuple[Figures, Counter[str]]:
    """The rate of each burst, and how many requests each side answered in all."""
    figures: Figures = defaultdict(list)
    answered = Counter[str]()
    with ExitStack() as stack:
        loads = {side: stack.enter_context(Load(node, operation, size)) for side, node in nodes.items()}
        for load in loads.values():
            load.burst(seconds)
        once_warm()
        for number in range(_ROUNDS):
            for side in sorted(loads, reverse=bool(number % 2)):
                burst = loads[side].burst(seconds)
                answered[side] += burst.answered
                figures[side].append(burst.answered / burst.seconds)
                figures["client cores"].append(burst.cpu_seconds / burst.seconds)
    return figures, answered


def _compare(servers: dict[str, _Server], operation: str, size: int) -> Figures:
    def cpu() -> dict[str, float]:
        return {side: _cpu_seconds(pid) for side, (_, pid) in servers.items()}

    before: dict[str, float] = {}
    nodes = {side: node for side, (node, _) in servers.items()}
    figures, answered = alternate(nodes, operation, size, once_warm=lambda: before.update(cpu()))
    for side, seconds in cpu().items():
        figures[f"{side} CPU"].append(1000 * (seconds - before[side]) / answered[side])
    return figures


def measure(programs: Programs, folder: Path) -> Figures:
    with _bare(programs, folder) as bare, _tenant(programs, folder) as tenant:
        serving.check([tenant[0], bare[0]], patience=60)
        return {
            f"{workload}, {name}": values
            for workload, (operation, size) in WORKLOADS.items()
            for name, values in _compare({"s3fleet": tenant, "bare": bare}, operation, size).items()
        }
