"""A node stops only once the writes that missed a drive are healed."""

from unittest import mock

import pytest

from orchestrator.model.events import Reporter
from orchestrator.model.health import DriveReport
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Gate, Plan, Verify
from orchestrator.probes.probe import Probe
from orchestrator.rollout.steps import Job, roll_out
from tests.cases.world import FOUR, World


def rolled_out(tmp_path, step, lacks_a_drive):
    """A server cannot be made to connect late to a peer's drive, as it may after its first start."""
    record = World(tmp_path, {"a": FOUR}).deploy()["a"].record
    clients = {(node, SERVER): mock.Mock() for node in record.layout.nodes}
    probe = Probe("a", record.layout, clients, mock.Mock(), 60, lambda _: None)
    probe.admin, probe.verify = mock.Mock(path_keys=None), mock.Mock()
    unseen = iter([[DriveReport(address="n2", path="/d1/a", state="offline")]] * lacks_a_drive)
    probe.admin.unseen_drives = lambda *_: next(unseen, [])
    probe.without = lambda _: probe
    roll_out(mock.Mock(), [job := Job(Plan("a", record, steps=(step,)), probe)], Reporter())
    assert job.problems == [] and list(unseen) == []
    return probe


@pytest.mark.parametrize("lacks_a_drive", [False, True])
def test_a_gate_that_had_to_wait_for_a_drive_heals(tmp_path, lacks_a_drive):
    assert rolled_out(tmp_path, Gate("n1"), lacks_a_drive).admin.heal.called == lacks_a_drive


def test_a_first_deploy_ends_only_once_every_node_has_every_drive(tmp_path):
    assert rolled_out(tmp_path, Verify(final=True), lacks_a_drive=True).verify.called
