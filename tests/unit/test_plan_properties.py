"""What holds of planning for any shape of tenant and any run of edits. test_ports.py has the ports."""

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.orders import Services
from orchestrator.model.paths import SERVER
from orchestrator.model.plan import Verify, Write
from tests.cases.world import World

NODES = [f"n{number}" for number in range(1, 13)]


@st.composite
def tenants(draw):
    hosts = draw(st.lists(st.sampled_from(NODES), min_size=1, max_size=6, unique=True))
    drives = draw(st.integers(1, 4))
    keys = {
        "topology": "distributed" if len(hosts) > 1 else "standalone",
        "pools": {"main": {"hosts": hosts, "drives": f"/d{{1...{drives}}}"}},
        "console": draw(st.booleans()),
        "gateway": draw(st.sampled_from([None, {"hosts": "edge"}, {"hosts": hosts[0]}])),
    }
    if len(hosts) > 1 and draw(st.booleans()):
        keys["pools"]["more"] = {"hosts": ["alpha", "bravo"], "drives": "/d{1...4}"}
    return keys | {"parity": draw(st.none() | st.integers(0, min(len(hosts) * drives // 2, 4)))}


# Keys of the tenant, and the secrets that are replaced.
EDITS = st.tuples(
    st.fixed_dictionaries(
        {"env": st.fixed_dictionaries({"GOGC": st.integers(50, 99)})},
        optional={"limits": st.just({"cpu": 2}), "gateway": st.just({"hosts": "edge2"})},
    ),
    st.lists(st.sampled_from(["ca", "leaf", "root"]), max_size=1),
)


def takes_writes(layout, down):
    """From MinIO's rules, without the engine's arithmetic."""
    for pool in layout.pools:
        dealt = list(pool.hosts) * len(pool.directories)
        data = pool.set_size - layout.parity
        for start in range(0, len(dealt), pool.set_size):
            up = sum(host not in down for host in dealt[start : start + pool.set_size])
            if up < data + (data == layout.parity):
                return False
    return True


def waves(plan):
    """The nodes that are restarted between one verification and the next."""
    down = set()
    for step in plan.steps:
        if isinstance(step, Write):
            told = {host: order[Services] for host, order in step.orders.items()}
            down |= {host for host, services in told.items() if SERVER in (*services.restart, *services.stop)}
        elif isinstance(step, Verify) and down:
            yield down
            down = set()
    assert not down, "the last restart is not verified"


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(tenants(), st.lists(EDITS, min_size=1, max_size=2))
def test_a_deploy_leaves_nothing_to_do_and_rolls_only_within_quorum(tmp_path_factory, tenant, edits):
    world = World(tmp_path_factory.getbasetemp(), {"a": tenant})
    world.deploy()
    for keys, replaced in edits:
        assert world.plan()["a"].steps == ()
        before = world.running("a")
        world.edit({"a": keys})
        world.versions.update({kind: world.versions[kind] + 1 for kind in replaced})
        plan = world.deploy()["a"]
        layout, restarted = plan.record.layout, list(waves(plan))
        changed = {host for host in layout.nodes if world.running("a")[host, SERVER] != before[host, SERVER]}
        assert changed <= set().union(*restarted)
        if plan.disruption != "downtime":
            assert all(takes_writes(layout, wave) for wave in restarted)
        elif not replaced:  # an outage is asked for only where it cannot be avoided
            assert not all(takes_writes(layout, {node}) for node in layout.nodes)
    world.lock.clear()
    assert world.plan()["a"].steps == ()
