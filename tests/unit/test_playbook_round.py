"""Which hosts a maintenance playbook visits, and what it asks consent for."""

from dataclasses import replace

import pytest

from orchestrator.model.maintenance import Played
from orchestrator.model.observation import Claim
from orchestrator.planning.playbook_round import already_played, foreseen_faults, other_fleets, turns
from tests.cases.world import FOUR, ONE, World

DAY = 86_400
NOW = Played("all", "patch.yml", "digest", 100 * DAY, succeeded=True)
HOSTS = FOUR["hosts"]


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, {"a": FOUR})
    world.deploy()
    return world


def due(world, notes=(), hosts=HOSTS):
    seen = world.observe()
    return turns(hosts, already_played(dict(notes), NOW, seen), NOW, seen)


def order(*arguments):
    return " ".join(turn.host + ("" if turn.plays else ":return") for turn in due(*arguments))


@pytest.mark.parametrize(
    ("out", "notes", "expected"),
    [
        (None, {}, "n1 n2 n3 n4"),
        ("n3", {}, "n3 n1 n2 n4"),  # taken out by hand, which says nothing of n1 and n2
        ("n2", {"n1": {}}, "n2 n3 n4"),
        (None, {"n1": {}, "n2": {}}, "n3 n4"),
        ("n2", {"n1": {}, "n2": {}}, "n2:return n3 n4"),
        ("n2", {"n1": {"digest": "old"}, "n2": {"digest": "old"}}, "n2 n3 n4"),
        ("n2", {"n1": {"playbook": "other.yml"}}, "n2 n1 n3 n4"),
        (None, {"n1": {"pattern": "rack1"}}, "n1 n2 n3 n4"),
        (None, {"n1": {"time": 98 * DAY}}, "n1 n2 n3 n4"),
        (None, {"n1": {"time": 98 * DAY}, "n2": {}}, "n3 n4"),
        ("n2", {"n1": {"time": 98 * DAY}, "n2": {"time": 98 * DAY, "succeeded": False}}, "n2 n3 n4"),
        ("n3", {"n1": {"time": 98 * DAY}, "n2": {"time": 98 * DAY, "succeeded": False}}, "n3 n1 n2 n4"),
        ("n1", {"n1": {"time": 40 * DAY}, "n2": {"time": 41 * DAY}}, "n1 n2 n3 n4"),  # out anew, months later
        (None, {"n1": {}, "n2": {"succeeded": False}}, "n2 n3 n4"),  # brought back by hand
    ],
)
def test_only_hosts_that_this_round_has_done_are_skipped(world, out, notes, expected):
    if out:
        world.carry_out(world.command("begin", "a", out))
    notes = {host: replace(NOW, **differences) for host, differences in notes.items()}
    assert order(world, notes) == expected
    assert foreseen_faults(due(world, notes), world.observe()) == []


def test_a_return_that_was_cut_short_is_finished_first(world):
    world.carry_out(world.command("begin", "a", "n2"))
    world.carry_out(world.command("end", "a", "n2"), writes=1)
    assert order(world, {"n1": NOW, "n2": NOW}) == "n2:return n3 n4"
    assert foreseen_faults(due(world, {"n1": NOW, "n2": NOW}), world.observe()) == []


def test_outages_of_the_layout_are_foreseen_for_every_host(tmp_path):
    tenants = {
        "a": {**FOUR, "gateway": {"hosts": "edge"}},
        "pair": {**FOUR, "hosts": ["n1", "n2"]},
        "solo": {**ONE, "hosts": "n4", "gateway": {"hosts": ["edge", "edge2"]}},
        "stopped": {**ONE, "hosts": "n3"},
    }
    (world := World(tmp_path, tenants)).deploy()
    world.carry_out(world.command("stop", "stopped"))
    planned = due(world, hosts=[*HOSTS, "edge", "edge2", "x"])
    outages = {turn.host: turn.outages for turn in planned if turn.outages}
    assert outages == {"n1": {"pair"}, "n2": {"pair"}, "n4": {"solo"}, "edge": {"a"}}
    assert foreseen_faults(planned, world.observe()) == []


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (lambda world: world.unreachable.add("n4"), "n4 is unreachable"),
        (lambda world: world.set_service("n4", "a", pid=0), "its server on n4 is not running"),
        (lambda world: world.carry_out(world.command("begin", "a", "n4")), "n4 is in maintenance"),
    ],
)
def test_a_fault_is_no_outage_to_consent_to(world, mishap, words):
    mishap(world)
    planned = due(world, hosts=["n1", "n2"])
    (fault,) = foreseen_faults(planned, world.observe())
    assert words in fault.problem and not any(turn.outages for turn in planned)


def test_only_other_fleets_that_serve_there_count(world):
    claims = Claim("live", "x", (7001,), ()), Claim("stopped", "y", (7002,), ())
    world.set_host("n1", claims=claims, listening=frozenset({7001}))
    assert other_fleets("prod", world.observe().hosts["n1"]) == ["live"]


def test_a_tenant_that_is_down_is_refused_though_it_would_have_an_outage_anyway(tmp_path):
    (world := World(tmp_path, {"a": ONE})).deploy()
    world.set_service("n1", "a", pid=0)
    (fault,) = foreseen_faults(due(world, hosts=["n1"]), world.observe())
    assert "its server on n1 is not running" in fault.problem
