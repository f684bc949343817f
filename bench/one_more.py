"""Adding one standalone tenant to a fleet that runs many, and to the same hosts while they run none.

It goes to a spare host, so that both deploys send the same binaries.
"""

from itertools import cycle
from pathlib import Path
from typing import Any

from bench import serving
from bench.rows import WAYS_TO_ADD, Trial
from bench.running import Figures, Invalid, Programs
from bench.sides import S3fleet


def _add(fleet: S3fleet, name: str, tenant: dict[str, Any], node: serving.Node, *choice: str) -> float:
    """Removes it afterwards, so that each run finds the same fleet."""
    fleet.tenants[name] = tenant
    fleet.run("validate")  # so that the inventory is cached for both fleets alike
    seconds, tenants = fleet.run("deploy", *choice, "--yes")
    if (changed := [each for each, entry in tenants.items() if entry["changes"]]) != [name]:
        raise Invalid(f"adding {name} changed {changed}")
    if not choice and not all("tunnelled" in tenants[each] for each in fleet.tenants):
        raise Invalid("the deploy did not probe every tenant")
    serving.check([node])
    fleet.run("destroy", name, "--purge-data", "--yes")
    del fleet.tenants[name]
    return seconds


def measure(programs: Programs, folder: Path, trial: Trial, repeats: int) -> Figures:
    fleet = S3fleet(programs, folder, trial.hosts, trial.tenants + 1)
    *hosts, spare = fleet.hosts
    for tenant, host in zip(fleet.tenants.values(), cycle(hosts)):
        tenant.update(topology="standalone", hosts=host, drives="/data")
    name, new = fleet.tenants.popitem()
    new["hosts"] = spare
    node = serving.Node(f"https://{new['hosts']}:{new['port']}", fleet.keys[new["port"]])
    others, fleet.tenants = fleet.tenants, {}
    figures = {"empty": [_add(fleet, name, new, node) for _ in range(repeats)]}
    for other, tenant in others.items():
        fleet.tenants[other] = tenant
        if len(fleet.tenants) % len(hosts) == 0:  # a server a host at a time, since all share two cores
            fleet.run("deploy", "--yes")
    for _ in range(repeats):
        for way, choice in zip(WAYS_TO_ADD, ((), ("-t", name)), strict=True):
            figures.setdefault(way, []).append(_add(fleet, name, new, node, *choice))
    return figures
