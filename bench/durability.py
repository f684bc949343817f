"""What `durability: strict` costs: small uploads to pairs of tenants on the lab, which take turns."""

import json
from pathlib import Path
from typing import Any

from bench import lab, serving
from bench.rows import DURABLE_LAYOUTS
from bench.running import Figures, Programs, output
from bench.serving import Keys, Node
from bench.sides import S3fleet
from bench.throughput import alternate

_SIZE = 4 << 10
_BURST_SECONDS = 1.0


def node_of(fleet: S3fleet, name: str) -> Node:
    argv = [fleet.programs.s3fleet, "credentials", name, "--format", "json"]
    given = json.loads(output(argv, fleet.folder, fleet.env))
    return Node(given["endpoint"], Keys(given["access_key"], given["secret_key"]))


def tenant_on(programs: Programs, engine: str, hosts: int, drives: str) -> dict[str, Any]:
    return {
        "engine": engine,
        "binary": {"path": programs.garage if engine == "garage" else programs.minio},
        "topology": "distributed" if hosts > 1 else "standalone",
        "hosts": lab.names(hosts),
        "drives": drives,
    }


def _tenants(programs: Programs, engine: str, hosts: int, drives: str) -> dict[str, dict[str, Any]]:
    tenant = tenant_on(programs, engine, hosts, drives)
    relaxed = {**tenant, "durability": "relaxed"}
    return {"strict": tenant, "relaxed": relaxed, **({"chattr": relaxed} if engine == "garage" else {})}


def measure(programs: Programs, folder: Path, hosts: int) -> Figures:
    """One layout at a time, so that no idle server takes a share of the CPU."""
    figures = {}
    for number, (layout, (engine, count, drives)) in enumerate(DURABLE_LAYOUTS.items()):
        (folder / str(number)).mkdir()
        fleet = S3fleet(programs, folder / str(number), hosts, 0)
        fleet.tenants = _tenants(programs, engine, count, drives)
        fleet.run("deploy", "--yes")
        for host in lab.names(count) if "chattr" in fleet.tenants else ():
            ssh = ["ssh", "-F", lab.STATE / "ssh_config", host]
            output([*ssh, f"sudo find {drives}/chattr/meta -maxdepth 1 -exec chattr +S {{}} +"])
        nodes = {name: node_of(fleet, name) for name in fleet.tenants}
        serving.check(list(nodes.values()))
        rates, _ = alternate(nodes, "put_object", _SIZE, _BURST_SECONDS)
        figures.update({f"{layout}, {name}": values for name, values in rates.items()})
        for name in fleet.tenants:
            fleet.run("destroy", name, "--purge-data", "--yes")
    return figures
