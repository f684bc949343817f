"""Random operations and faults under load, on Kubernetes. docs/reliability.md has the settings."""

import os

import pytest

from tests.soak.pods import FAULTS, OPERATIONS, PodFleet
from tests.soak.run import Platform, Run, Settings

pytestmark = [pytest.mark.kube, pytest.mark.soak]
PODS = Platform("Kubernetes", OPERATIONS, [{"cloud"}], FAULTS)


@pytest.fixture(scope="session")
def run():
    return Run(PODS, Settings.read(os.environ))


@pytest.mark.timeout(0)  # each command has a limit of its own
def test_pods_converge_and_lose_nothing(run, kube, tmp_path):
    def new_fleet(number, tenants):
        return PodFleet(kube, tmp_path / str(number) / "project", f"soak{number}", tenants)

    with kube.inside():
        assert run.play(new_fleet) == []
