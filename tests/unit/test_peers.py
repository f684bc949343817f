import pytest

from orchestrator.planning.checks.peers import Attempt, listeners, peer_faults
from tests.cases.world import FOUR, ONE, World


def faults(tmp_path, tenant, odd, listening=("n1",), firewall=None):
    """`odd` is how some hosts' attempts at n1 differ from a clean one."""
    world = World(tmp_path, {"a": tenant})
    instance, attempts = world.instance("a", world.lay_out()["a"]), {}
    for node in instance.layout.nodes:
        address = instance.addresses[node]
        for host in instance.layout.hosts:
            seen = {"ips": (address,), "own": host == node, "fault": None}
            seen.update(odd.get(host, {}) if node == "n1" else {})
            attempts[host, address, 9001] = Attempt(address, 9001, **seen)
    world.set_host("n1", firewall=firewall)
    return [str(problem) for problem in peer_faults(instance, attempts, listening, world.observe())]


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ({"n2": {"ips": ()}, "n3": {"ips": ()}}, "does not resolve on n2, n3"),
        ({"n1": {"ips": ("127.0.1.1", "::1")}}, "resolves only to loopback on n1"),
        ({"n1": {"own": False}}, "is not one of n1's own"),
        ({"n4": {"ips": ("10.9.9.9",)}}, "is 10.0.0.1 on n1, but 10.9.9.9 on n4"),
        ({"n2": {"fault": "timed out"}}, "port 9001 cannot be reached from n2 (timed out)"),
        ({"n2": {"fault": "refused"}}, "cannot be reached from n2 (refused)"),
    ],
)
def test_each_fault_is_reported_once(tmp_path, odd, words):
    (found,) = faults(tmp_path, FOUR, odd)
    assert found.startswith("a on n1: ")
    assert words in found


def test_a_known_firewall_comes_with_its_command(tmp_path):
    (found,) = faults(tmp_path, FOUR, {"n2": {"fault": "No route to host"}}, firewall="firewalld")
    assert "on n1, `firewall-cmd --permanent --add-port=9001/tcp && firewall-cmd --reload`" in found


def test_further_addresses_are_no_fault(tmp_path):
    assert faults(tmp_path, FOUR, {"n1": {"ips": ("10.0.0.1", "127.0.1.1", "fe80::1%eth0")}}) == []


def test_a_refusal_means_nothing_while_nothing_listens(tmp_path):
    assert faults(tmp_path, FOUR, {"n2": {"fault": "refused"}}, listening=()) == []


def test_a_gateway_may_reach_a_standalone_server_through_nat(tmp_path):
    tenant = {**ONE, "gateway": {"hosts": "edge"}}
    assert faults(tmp_path, tenant, {"n1": {"own": False}}) == []
    assert "from edge" in faults(tmp_path, tenant, {"edge": {"fault": "timed out"}})[0]


def test_no_stand_in_takes_the_port_of_a_server_that_may_be_starting(tmp_path):
    world = World(tmp_path, {"a": FOUR})

    def found():
        return listeners(world.instance("a", world.lay_out()["a"]), world.observe())

    assert found() == (set(), set(FOUR["hosts"]))
    world.deploy()
    for host in FOUR["hosts"]:
        world.set_host(host, listening=frozenset({9001} if host == "n1" else ()))
    assert found()[1] == set() and "n1" in found()[0]
    world.edit({"a": {"port": 9100}})
    assert found() == (set(), set(FOUR["hosts"]))
