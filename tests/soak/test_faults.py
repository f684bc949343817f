"""Random operations and faults under load. SOAK_SEED, SOAK_FAULTS and SOAK_ROUNDS choose which."""

import itertools
import os
import time
import traceback

import pytest

from tests import backups, binaries
from tests.lab.project import LabProject
from tests.soak.fleet import STORES, Clients, tenants
from tests.soak.rounds import Round, Tally, say

pytestmark = [pytest.mark.lab, pytest.mark.soak]


@pytest.fixture(scope="module")
def _programs():
    return binaries.garage(), binaries.rclone()  # fetched before the test enters the lab's network


@pytest.mark.timeout(0)  # each command has a limit of its own
@pytest.mark.usefixtures("_programs", "lab_programs")
def test_reruns_converge_and_no_acknowledged_write_is_lost(lab, tmp_path):
    seed, wanted = os.environ.get("SOAK_SEED", "1"), int(os.environ.get("SOAK_FAULTS", "150"))
    numbers = iter(os.environ.get("SOAK_ROUNDS", "").split() or itertools.count(1))
    tally, loads, failed, began = Tally(), [], [], time.monotonic()
    rounds = itertools.takewhile(lambda _: tally.faults.total() < wanted, numbers)
    finished = False
    while not finished:  # a round that fails costs the fleet, and the rest go on with a new one
        with LabProject(lab, tmp_path / str(len(failed)) / "project", "soak", ports="9500-9599") as project:
            project.use_spares()
            project.spec |= {"tools": backups.tools(), "backup_stores": STORES}
            project.tenants.update(tenants())
            project.deploy()
            project.clients = clients = Clients(project)
            loads.append(clients)
            with clients.running():
                failure = _play(project, clients, tally, (f"{seed}/{number}" for number in rounds))
                if finished := not failure:
                    clients.check(everything=True)
                else:
                    failed.append(failure)
    _report(tally, loads, time.monotonic() - began)
    assert failed == []
    assert tally.faults


def _play(project, clients, tally, seeds):
    """The first round that fails, if one does."""
    for seed in seeds:
        played = Round(project, clients, tally, seed)
        say(f"round {seed}, after {tally.faults.total()} faults: {played}")
        try:
            played.play()
        except (Exception, pytest.fail.Exception):
            say(f"FAILED round {seed}\n{traceback.format_exc()}")
            script = f"journalctl --no-pager -n 25 -u 's3fleet-{project.name}.*' | cut -c1-240"
            print(*project.everywhere(script, check=False).values(), sep="\n\n")
            return f"{seed}: {played}"
    return None


def _report(tally, every_clients, seconds):
    loads = [load for clients in every_clients for load in clients.loads]
    figures = {
        "minutes": round(seconds / 60),
        "faults": tally.faults.total(),
        **dict(tally.faults.most_common()),
        "rounds by operation": dict(tally.operations),
        "disturbed commands by exit code": dict(tally.endings),
        "recoveries by the commands that they took": dict(tally.commands_until_converged),
        "refusals to call a drain proved": tally.unproved,
        "acknowledged writes": sum(len(load.acknowledged) for load in loads),
        "lost": sum(len(clients.lost) for clients in every_clients),
    }
    print("", *(f"measured: {name}: {value}" for name, value in figures.items()), sep="\n")
