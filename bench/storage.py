"""What `size` and `encryption` cost: requests to tenants on one XFS drive of the lab, which take turns."""

from pathlib import Path

from bench import serving
from bench.durability import node_of, tenant_on
from bench.rows import STORAGE_SIDES, WORKLOADS
from bench.running import Figures, Programs
from bench.sides import S3fleet
from bench.throughput import alternate

_SETTINGS: dict[str, dict[str, object]] = {
    "size": {"size": "800MiB"},
    "encryption": {"encryption": True},
    "plain": {},
}


def measure(programs: Programs, folder: Path) -> Figures:
    figures = {}
    for engine, sides in STORAGE_SIDES.items():
        (folder / engine).mkdir()
        fleet = S3fleet(programs, folder / engine, 1, 0)
        plain = tenant_on(programs, engine.lower(), 1, "/disk1/data")
        for side in ("plain", *sides):
            settings = {key: value for word in side.split("-") for key, value in _SETTINGS[word].items()}
            fleet.tenants[side] = plain | settings
        fleet.run("deploy", "--yes")
        nodes = {name: node_of(fleet, name) for name in fleet.tenants}
        serving.check(list(nodes.values()))
        for workload, (operation, size) in WORKLOADS.items():
            rates, _ = alternate(nodes, operation, size)
            figures.update({f"{engine}, {workload}, {side}": values for side, values in rates.items()})
        for name in fleet.tenants:
            fleet.run("destroy", name, "--purge-data", "--yes")
    return figures
