from itertools import combinations

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from orchestrator.engines.minio import erasure
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.results import Tolerance


def layout(hosts, drives, parity=None):
    size = erasure.set_size(hosts * drives)
    pool = Pool("main", tuple(f"n{n}" for n in range(hosts)), tuple(f"/d{n}" for n in range(drives)), size)
    return Layout(
        "id", "minio", "distributed", (pool,), erasure.default_parity(size) if parity is None else parity
    )


@pytest.mark.parametrize(
    ("drives", "size"), [(1, 1), (2, 2), (16, 16), (17, None), (18, 9), (20, 10), (34, 2), (289, None)]
)
def test_set_size(drives, size):
    assert erasure.set_size(drives) == size


def test_default_parity_is_minios():
    assert [erasure.default_parity(size) for size in range(1, 17)] == [0, 1, 1, 2, 2, 3, 3, *[4] * 9]


@pytest.mark.parametrize(
    ("hosts", "drives", "writes", "reads"),
    [(4, 1, 1, 2), (4, 4, 1, 1), (3, 1, 1, 1), (2, 2, 0, 1), (1, 4, 0, 0)],
)
def test_tolerance_of_common_layouts(hosts, drives, writes, reads):
    assert erasure.tolerance(layout(hosts, drives)) == Tolerance(writes, reads)


def test_the_weakest_pool_decides():
    pools = (*layout(4, 1).pools, Pool("small", ("a", "b"), ("/d0", "/d1"), 4))
    assert erasure.tolerance(Layout("id", "minio", "distributed", pools, 2)) == Tolerance(0, 1)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(1, 7), st.integers(1, 6), st.data())
def test_sets_and_tolerance_agree_with_trying_every_failure(hosts, drives, data):
    size = erasure.set_size(hosts * drives)
    assume(size)
    parity = data.draw(st.integers(0, size // 2))
    tenant = layout(hosts, drives, parity)
    dealt = [(f"n{index % hosts}", f"/d{index // hosts}") for index in range(hosts * drives)]
    sets = [dealt[start : start + size] for start in range(0, len(dealt), size)]
    lost = data.draw(st.sets(st.sampled_from(dealt), max_size=3))

    def survived(quorum):
        for count in range(hosts + 1):
            for down in combinations(tenant.nodes, count):
                if any(sum(d[0] not in down and d not in lost for d in each) < quorum for each in sets):
                    return count - 1
        raise AssertionError("a quorum with every host down")

    assert tenant.pools[0].sets == sets
    assert erasure.tolerance(tenant, lost) == Tolerance(
        survived(size - parity + (2 * parity == size)), survived(size - parity)
    )
