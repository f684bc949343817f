"""What `status` makes of live nodes that wait for a dead one. The lab tests have real ones."""

import threading
from unittest.mock import Mock

import pytest

from orchestrator.model.health import DriveReport, Reading, ServerReport
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.probes import stalls
from orchestrator.probes.probe import Probe
from orchestrator.s3.errors import ProbeError
from tests.unit.test_erasure import layout

FOUR = layout(4, 1)
ON_HOSTS = {host: ServerReport((DriveReport(host, "/d0", "ok"),)) for host in FOUR.nodes}


@pytest.fixture
def probe(monkeypatch):
    """Whatever it is asked that needs its peers hangs."""
    monkeypatch.setattr(stalls, "_PATIENCE_SECONDS", 0.01)
    ended = threading.Event()

    def hang(_):
        ended.wait()
        raise ProbeError("no reply in time")

    probe = Probe("acme", FOUR, {(host, SERVER): Mock() for host in FOUR.nodes}, Mock(), 1, print)
    probe.admin = Mock(service=hang, report=hang, drive_report=hang)
    yield probe
    ended.set()


def test_nodes_that_only_wait_have_no_fault_and_prove_nothing(probe):
    readings, is_complete = stalls.read_beside_the_dead(probe, {"n3"}, ON_HOSTS)
    assert not is_complete
    assert readings.pop(("n3", SERVER)) == Reading()
    assert readings == {(host, SERVER): Reading("read-write", ON_HOSTS[host]) for host in ("n0", "n1", "n2")}
    assert not probe.clients["n3", SERVER].mock_calls


def test_a_second_fault_is_not_put_down_to_the_dead_host(probe):
    probe.clients["n0", SERVER].request.side_effect = ProbeError("connection refused")
    readings, _ = stalls.read_beside_the_dead(probe, {"n3"}, ON_HOSTS)
    assert readings["n0", SERVER] == Reading(fault="connection refused")
    assert readings["n1", SERVER].service == "read-only"


def test_a_gateway_that_passes_a_request_to_the_dead_node_has_no_fault(probe):
    probe.clients["door", GATEWAY] = Mock(request=Mock(side_effect=ProbeError("no reply in time")))
    readings, is_complete = stalls.read_beside_the_dead(probe, {"n3"}, ON_HOSTS)
    assert (readings["door", GATEWAY], is_complete) == (Reading("read-write"), False)


def test_a_gateway_that_is_down_beside_a_dead_node_is_named(probe, monkeypatch):
    monkeypatch.setattr(stalls, "_PATIENCE_SECONDS", 3)
    probe.clients["door", GATEWAY] = Mock()
    refuse = Mock(side_effect=ProbeError("connection refused"))
    probe.admin = Mock(service=refuse, drive_report=refuse)
    readings, _ = stalls.read_beside_the_dead(probe, {"n3"}, ON_HOSTS)
    assert readings["door", GATEWAY] == Reading(fault="connection refused")


@pytest.mark.parametrize(
    ("count", "service"), [(4, "read-write"), (3, "read-write"), (2, "read-only"), (1, "offline")]
)
def test_quorum_decides_what_a_waiting_node_will_serve(count, service):
    assert stalls.service_by_quorum(FOUR, FOUR.nodes[:count]) == service
