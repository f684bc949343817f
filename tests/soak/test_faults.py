"""Random operations and faults under load, on hosts. docs/reliability.md has the settings."""

import os

import pytest

from tests import binaries
from tests.soak.faults import FAULTS
from tests.soak.fleet import FLEETS, HostFleet
from tests.soak.operations import OPERATIONS
from tests.soak.run import Platform, Run, Settings

pytestmark = [pytest.mark.lab, pytest.mark.soak]
HOSTS = Platform("Hosts", OPERATIONS, FLEETS, FAULTS)


@pytest.fixture(scope="session")
def run():
    binaries.garage(), binaries.rclone()  # fetched before the test enters the lab's network
    return Run(HOSTS, Settings.read(os.environ))


@pytest.mark.timeout(0)  # each command has a limit of its own
def test_hosts_converge_and_lose_nothing(run, lab_programs, lab, tmp_path):
    assert run.play(lambda number, tenants: HostFleet(lab, tmp_path / str(number) / "project", tenants)) == []
