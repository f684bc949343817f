"""MinIO's erasure-coding arithmetic."""

from collections import Counter
from collections.abc import Collection
from itertools import accumulate

from orchestrator.model.layout import Layout, Pool, Sizes
from orchestrator.model.results import Tolerance

_SET_SIZES = range(16, 1, -1)


def set_size(drive_count: int, pods: int | None = None) -> int | None:
    """Pods are named by a range, and then the server also wants each set spread evenly over them."""
    if drive_count == 1:
        return 1
    sizes = (size for size in _SET_SIZES if drive_count % size == 0)
    return next((size for size in sizes if not pods or pods % size == 0 or size % pods == 0), None)


def default_parity(size: int) -> int:
    return min(size // 2, 4)


def _spare_hosts(drives: list[tuple[str, str]], quorum: int) -> int:
    spare = len(drives) - quorum
    if spare < 0:
        return -1
    heaviest_first = sorted(Counter(host for host, _ in drives).values(), reverse=True)
    return sum(total <= spare for total in accumulate(heaviest_first))


def quorums(pool: Pool, parity: int) -> tuple[int, int]:
    """The drives of a set that a read needs, and a write."""
    data = pool.set_size - parity
    return data, data + (data == parity)


def tolerance(layout: Layout, lost: Collection[tuple[str, str]] = ()) -> Tolerance:
    writes, reads = [], []
    for pool in layout.pools:
        read_quorum, write_quorum = quorums(pool, layout.parity)
        for drives in pool.sets:
            left = [drive for drive in drives if drive not in lost]
            writes.append(_spare_hosts(left, write_quorum))
            reads.append(_spare_hosts(left, read_quorum))
    return Tolerance(min(writes), min(reads))


def usable_bytes(layout: Layout, sizes: Sizes) -> int:
    """What fits after parity. A pool fills at the pace of its smallest drive."""
    total = 0
    for pool in layout.pools:
        known = [
            sizes[host, path] for host in pool.hosts for path in pool.directories if (host, path) in sizes
        ]
        total += min(known, default=0) * pool.drive_count * (pool.set_size - layout.parity) // pool.set_size
    return total
