"""Growing, shrinking, repair and maintenance finish when run again, wherever they were killed."""

from itertools import combinations

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.model.plan import Heal, Write
from orchestrator.planning.layout.lay_out import lay_out
from orchestrator.planning.layout.pools import drain_witnesses
from tests.cases.test_cases import happen, plans_for
from tests.cases.world import FOUR, World
from tests.unit.test_converge import branch, check_restarts, check_secrecy

MAIN = {"hosts": ["n1", "n2", "n3"], "drives": "/d1"}
EXTRA = {"hosts": ["n5", "n6", "n7"], "drives": "/d1"}
BESIDE = {**MAIN, "drives": "/d2"}
FRONTED = {**FOUR, "gateway": {"hosts": ["n1", "edge"]}}
SWAP = {"edit": {"a": {"hosts": ["n1", "n3", "n4", "x"]}}}
DRAINED = {"drained": ["main"]}


def pools(**named):
    return {"topology": "distributed", "gateway": {"hosts": "n1"}, "pools": named}


def to(**named):
    return {"edit": {"a": pools(**named)}}


# The tenant as deployed, what happens then, and the command.
SCENARIOS = {
    "grow": (pools(main=MAIN), [to(main=MAIN, extra=EXTRA)], "deploy"),
    "grow on the same hosts": (pools(main=MAIN), [to(main=MAIN, extra=BESIDE)], "deploy"),
    "shrink": (pools(main=MAIN, extra=EXTRA), [DRAINED, to(extra=EXTRA)], "deploy"),
    "shrink on the same hosts": (pools(main=MAIN, extra=BESIDE), [DRAINED, to(extra=BESIDE)], "deploy"),
    "shrink and grow": (pools(main=MAIN, b=EXTRA), [DRAINED, to(b=EXTRA, c=BESIDE)], "deploy"),
    "replace a live host": (FRONTED, [SWAP], "replace-host a n2 x"),
    "replace a dead host": (FRONTED, [{"unreachable": ["n2"]}, SWAP], "replace-host a n2 x"),
    "heal a drive": (FRONTED, [{"blank": ["n2 /d1/a"]}], "heal a"),
    "heal two drives": (FRONTED, [{"blank": ["n2 /d1/a", "n3 /d1/a"]}], "heal a"),
    "heal a host": (FRONTED, [{"blank": ["n2 /d1/a"]}, {"host n2": {"tenants": {}}}], "heal a"),
    "end maintenance": (FRONTED, ["begin a n1", {"blank": ["n1 /d1/a"]}], "end a n1"),
}


def prepared(folder, tenant, events):
    world = World(folder, {"a": tenant, "b": {**FOUR, "hosts": ["n1", "n3"]}})
    for event in ("deploy", *events):
        happen(world, event)
    return world


@pytest.mark.parametrize(("tenant", "events", "command"), SCENARIOS.values(), ids=SCENARIOS)
def test_it_converges_and_heals_wherever_it_is_killed(tmp_path, tenant, events, command):
    world = prepared(tmp_path, tenant, events)
    plan = plans_for(world, command)["a"]
    check_restarts(plan)
    check_secrecy(plan)
    whole = branch(world)
    whole.carry_out(plan)
    assert [each.steps for each in whole.plan().values()] == [(), ()]
    assert whole.running("b") == world.running("b")

    for count, write in enumerate((step for step in plan.steps if isinstance(step, Write)), 1):
        hosts = list(write.orders)
        for reached in (
            part for size in {1, len(hosts) - 1, len(hosts)} for part in combinations(hosts, size)
        ):
            killed = branch(world)
            killed.carry_out(plan, count, reached)
            resumed = plans_for(killed, command)["a"]
            killed.carry_out(resumed)
            assert Heal() in resumed.steps
            assert killed.running("a") == whole.running("a")
            assert killed.plan()["a"].steps == ()
            assert killed.observe().newest("a").layout == whole.lock["a"]


def test_servers_that_run_other_pools_are_not_asked_which_is_drained(tmp_path):
    """They would say that the first is, and in the manifests that is now another."""
    world = prepared(tmp_path, *SCENARIOS["shrink and grow"][:2])
    assert sorted(drain_witnesses("a", world.observe())) == ["n1", "n2", "n3", "n5", "n6", "n7"]
    running = world.hosts["n6"].tenants["a"].server.running
    world.carry_out(world.plan()["a"], writes=2, only=["n5", "n6"])
    world.set_service("n6", "a", running=running)
    assert drain_witnesses("a", world.observe()) == ["n5"]


def test_offline_the_parity_is_that_of_the_lock_file(tmp_path):
    large = {"hosts": ["n5", "n6"], "drives": "/d{1...4}"}
    world = World(tmp_path, {"a": pools(main=large)})
    world.deploy()
    happen(world, to(main=large, extra=MAIN))
    with pytest.raises(Refusal, match=r"too few for parity 4 \(use 3 hosts with 3 drives, or 8 hosts"):
        lay_out(world.spec, ["a"], world.inventory, world.lock, None)

    world = World(tmp_path, {"a": pools(main=MAIN, b=large, c=BESIDE)})
    world.deploy()
    happen(world, to(b=large, c=BESIDE))
    assert lay_out(world.spec, ["a"], world.inventory, world.lock, None)["a"].parity == 1
