"""What holds of every plan. tests/cases has the plans of particular edits."""

import ast
import copy
from dataclasses import fields, replace
from pathlib import Path

import pytest

import orchestrator
from orchestrator.model.orders import (
    Orders,
    Part,
    Services,
)
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Gate, Heal, SetGatewayTraffic, Verify, Write
from tests.cases.world import FOUR, ONE, World

GATEWAY = {"gateway": {"hosts": "edge"}}
SHAPES = {
    "one drive": ONE,
    "console and gateway": {**ONE, "drives": "/d{1...4}", "console": True, **GATEWAY},
    "two hosts": {**FOUR, "hosts": ["n1", "n2"], "drives": ["/d1", "/d2"]},
    "three hosts": {**FOUR, "hosts": ["n1", "n2", "n3"]},
    "gateway on a node": {**FOUR, "gateway": {"hosts": ["n1", "edge"]}},
}
# Keys of the tenant, and versions of what lies outside the spec.
EDITS = {
    "first deploy": ({}, {}),
    "rolling": ({"env": {"GOGC": "50", "API_TOKEN": "HIDDEN-token"}}, {}),
    "together": ({"env": {"MINIO_HOOK": "https://me:HIDDEN@example.com/"}}, {}),
    "port": ({"port": 9500}, {}),
    "gateway": ({"gateway": {"hosts": "edge2"}}, {}),
    "no gateway or console": ({"gateway": None, "console": None, "region": "eu-west-1"}, {}),
    "upgrade": ({}, {"release": "new"}),
    "root": ({}, {"root": 2}),
    "renewal": ({}, {"leaf": 2}),
    "CA": ({}, {"ca": 2}),
    "CA and rolling": ({"env": {"GOGC": "50"}}, {"ca": 2}),
    "CA and upgrade": ({}, {"ca": 2, "release": "new"}),
}


@pytest.fixture(params=[(shape, edit) for shape in SHAPES for edit in EDITS], ids=": ".join)
def world(request, tmp_path):
    shape, edit = request.param
    world = World(tmp_path, {"a": SHAPES[shape]})
    if edit != "first deploy":
        world.deploy()
    world.edit({"a": EDITS[edit][0]})
    world.versions.update(EDITS[edit][1])
    return world


def branch(world):
    twin = copy.copy(world)
    twin.hosts, twin.lock, twin.may_start_empty = (
        dict(world.hosts),
        dict(world.lock),
        set(world.may_start_empty),
    )
    return twin


def check_restarts(plan):
    """Without consent to an outage, a live node stops alone, behind its gate, once the last has healed."""
    if plan.disruption == "downtime":
        return
    steps = [step for step in plan.steps if not isinstance(step, SetGatewayTraffic)]
    idle = {c.host for c in plan.changes if c.what.startswith(("install and start", "start the server"))}
    refilled = {change.host for change in plan.changes if change.what.startswith("refill")}
    for index, step in enumerate(steps):
        nodes = (
            [h for h, o in step.orders.items() if SERVER in o[Services].restart]
            if isinstance(step, Write)
            else []
        )
        if set(nodes) - idle:
            assert plan.disruption == "rolling"
            assert len(nodes) == 1
            gate = Gate(nodes[0], whole=nodes[0] not in refilled)
            assert [steps[index - 1], *steps[index + 1 : index + 3]] == [
                gate,
                Verify(),
                Heal(after_restart=gate.whole),
            ]


def check_secrecy(plan):
    orders = [order for step in plan.steps if isinstance(step, Write) for order in step.orders.values()]
    staged = [generation for order in orders for generation in order[Services].stage.values()]
    assert all("HIDDEN" in generation.contents["env"] for generation in staged if generation.build)
    assert "HIDDEN" not in repr(plan)  # changes, diff, and all of each generation but its contents


def test_a_plan_is_safe_and_converges_wherever_it_is_killed(world):
    plan = world.plan()["a"]
    assert plan.changes
    check_restarts(plan)
    check_secrecy(plan)
    whole = branch(world)
    whole.carry_out(plan)
    assert whole.plan()["a"].steps == ()

    writes = [step for step in plan.steps if isinstance(step, Write)]
    for count, write in enumerate(writes, 1):
        hosts = list(write.orders)
        for reached in {tuple(hosts), tuple(hosts[:1]), tuple(hosts[-1:])}:
            killed = branch(world)
            killed.carry_out(plan, count, reached)
            resumed = killed.deploy()["a"]
            check_restarts(resumed)
            assert resumed.disruption != "downtime" or plan.disruption == "downtime"
            assert killed.running("a") == whole.running("a")
            assert killed.plan()["a"].steps == ()
            recorded = killed.observe().newest("a").layout
            assert replace(recorded, former_hosts=()) == replace(whole.lock["a"], former_hosts=())


@pytest.mark.parametrize("keys", [keys for keys, _ in EDITS.values() if keys] + [None], ids=str)
def test_a_change_to_one_tenant_leaves_the_others_alone(tmp_path, keys):
    world = World(tmp_path, {"a": {**FOUR, **GATEWAY}, "b": {**FOUR, **GATEWAY}, "c": ONE})
    world.deploy()
    world.edit({"a": keys, "aa": FOUR})
    for _ in range(2):
        plans = world.deploy()
        assert (plans["b"].steps, plans["c"].steps) == ((), ())


def test_an_override_is_reported_and_left(tmp_path):
    world = World(tmp_path, {"a": ONE})
    world.deploy()
    world.set_service("n1", "a", overrides=("/etc/override.conf",))
    plan = world.plan()["a"]
    assert plan.steps == ()
    assert plan.drift[0].startswith("/etc/override.conf on n1")


def test_planning_leaves_its_inputs_alone_and_repeats_itself(tmp_path):
    world = World(tmp_path, {"a": {**FOUR, **GATEWAY}, "b": ONE})
    world.deploy()
    world.versions["ca"] = 2
    before = copy.deepcopy((world.hosts, world.lock))
    assert world.plan() == world.plan()
    assert (world.hosts, world.lock) == before


def test_planning_reads_no_clock_and_no_file():
    """The import contract keeps out `time`, `random` and their like. These need no such import."""
    forbidden = {"now", "utcnow", "today", "open", "read_text", "read_bytes", "print", "input", "hash", "id"}
    root = Path(orchestrator.__file__).parent
    called = {
        getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        for path in (*root.glob("**/planning/**/*.py"), *root.glob("engines/**/*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
    }
    assert "refuse_if" in called
    assert not called & forbidden


FIELDS = [(kind, each.name) for kind in Part.__subclasses__() for each in fields(kind)]


@pytest.mark.parametrize(("kind", "name"), FIELDS)
def test_gathering_orders_drops_no_field(kind, name):
    part = kind(**{name: {dict: {"a": "b"}, tuple: ("a",)}.get(type(getattr(kind(), name)), True)})
    for pieces in ((part, kind()), (kind(), part), (part, part)):
        orders = Orders()
        for piece in pieces:
            orders.add("host", piece)
        assert orders["host"][kind] == part
