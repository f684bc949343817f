"""`status` of a distributed tenant while one of its hosts is dead, and while none is."""

import contextlib
import time
from pathlib import Path

from bench import lab
from bench.rows import DEATHS
from bench.running import Figures, Invalid, Programs
from bench.sides import S3fleet

_GIVEN_UP_SECONDS = 35  # MinIO drops a silent peer within 30
_RECOVERY_SECONDS = 120


def _status_without(fleet: S3fleet, dead: str) -> float:
    seconds, answer = fleet.answer("status", code=1)
    [tenant] = answer["tenants"].values()
    named = {error["where"].rpartition(" on ")[2] for error in answer["errors"]}
    named |= {host for host, node in tenant["nodes"].items() if node["state"] != "up"}
    if named != {dead} or tenant["state"] != "degraded":
        raise Invalid(f"with {dead} dead, status says {tenant['state']}: {answer['errors']}")
    return seconds


def _await_health(fleet: S3fleet) -> None:
    deadline = time.monotonic() + _RECOVERY_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(Invalid):
            fleet.run("status")
            return
    fleet.run("status")


def measure(programs: Programs, folder: Path, hosts: int, repeats: int) -> Figures:
    fleet = S3fleet(programs, folder, hosts, 1)
    fleet.deploy(changes=True)
    dead, (dropping, hanging, off) = fleet.hosts[-1], DEATHS
    figures: Figures = {"healthy": [fleet.run("status")[0] for _ in range(max(3, repeats))]}
    for _ in range(repeats):
        for name, death in ((dropping, lab.dropping_packets(dead, hosts)), (hanging, lab.hanging(dead))):
            with death:
                figures.setdefault(f"{name}, at once", []).append(_status_without(fleet, dead))
            _await_health(fleet)
    lab.power_off(dead)
    died = time.monotonic()
    figures[f"{off}, at once"] = [_status_without(fleet, dead)]
    time.sleep(max(0, died + _GIVEN_UP_SECONDS - time.monotonic()))
    figures[f"{off}, later"] = [_status_without(fleet, dead) for _ in range(repeats)]
    return figures
