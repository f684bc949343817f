from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cases.world import FOUR, ONE, World

SHAPES = (
    ONE,
    {**ONE, "hosts": ["n1", "n2", "n5"]},
    {**ONE, "hosts": "n2", "console": True},
    FOUR,
    {**FOUR, "gateway": {"hosts": "n1"}},
)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    shapes=st.fixed_dictionaries(dict.fromkeys("abcde", st.sampled_from(SHAPES))),
    rounds=st.lists(
        st.tuples(st.lists(st.sampled_from("abcde"), unique=True), st.booleans()), min_size=2, max_size=4
    ),
    busy=st.frozensets(st.integers(9001, 9006)),
)
def test_ports_and_hosts_never_move_or_clash(tmp_path_factory, shapes, rounds, busy):
    """Whatever tenants come, go and come back, in whatever order, with or without the lock file."""
    world, first = World(tmp_path_factory.getbasetemp()), {}
    world.set_host("n1", listening=busy)
    for names, lose_lock in rounds:
        world.tenants.clear()
        world.edit({name: shapes[name] for name in names})
        if lose_lock:
            world.lock.clear()
        for name, plan in world.deploy().items():
            layout = plan.record.layout
            kept = first.setdefault(name, layout)
            assert (layout.ports, layout.pools) == (kept.ports, kept.pools)
    taken = [
        (host, port)
        for each in first.values()
        for host in each.hosts
        for port in each.ports_on(host).values()
    ]
    taken += [("n1", port) for port in busy]
    assert len(taken) == len(set(taken))
