"""Divides a tenant's `size` among its drives, and finds the volume that holds each one's share."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.health import RESERVE
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.spec import Tenant
from orchestrator.model.wording import format_size

MIB = 1024**2
LEAST_ALLOWANCE = 64 * MIB  # below it, a volume is mostly overhead and reserve
_GROUP, _LEAST_GROUP = 128 * MIB, 8 * MIB  # ext4 drops a last group of blocks that is too small
_TABLES = 1 / 32 + 1 / 1000  # an inode of 256 bytes for each 8 KiB, and the bitmaps
_CLAIM_OVERHEAD = 1.05
_MOST = 2**62


def is_shared_disk(total_bytes: int, claim: int) -> bool:
    """A pod's volume that is far larger than its claim is a folder on a node's shared disk."""
    return total_bytes > 2 * claim


def journal_mib(allowance: int) -> int:
    return min(max(allowance // (128 * MIB), 8), 512)


def _with_overhead(layout: Layout, pool: Pool, allowance: int) -> float:
    """An object of 1 MiB takes up to 16 KiB more on each drive, and a large one none: this aims between.

    Where a hash chooses among the drives, uploads end when the luckiest one is full.
    """
    data_drives = pool.set_size - layout.parity
    chosen = min(pool.set_size / layout.drive_count, 1)
    spread = math.sqrt((1 - chosen) * MIB / (allowance * data_drives))  # a standard deviation
    factor = min(1.03 + 0.006 * data_drives + 1.2 * spread, 1.12)
    return allowance * factor + engine_named(layout.engine).idle_bytes


def volume_bytes(allowance: int, objects: float) -> int:
    """The file whose filesystem takes that many bytes, and keeps the reserve free."""
    free = objects + max(RESERVE["least_bytes"], objects * RESERVE["share"] / (1 - RESERVE["share"]))
    size = (free + (journal_mib(allowance) + 1) * MIB) / (1 - _TABLES)
    size += min(size / 49, 16 * MIB)  # what ext4 keeps back for itself
    whole = math.ceil(size / MIB) * MIB
    return whole if whole % _GROUP == 0 else max(whole, whole - whole % _GROUP + _LEAST_GROUP)


def capacity(layout: Layout, pools: Sequence[Pool]) -> int:
    """What they may hold together, after parity or copies."""
    allowances = {drive: pool.allowance or 0 for pool in pools for drive in pool.drives}
    return engine_named(layout.engine).usable_bytes(replace(layout, pools=tuple(pools)), allowances)


def _least_that_holds(size: int, layout: Layout, pools: Callable[[int], list[Pool]]) -> int:
    return bisect_left(range(_MOST), size, key=lambda amount: capacity(layout, pools(amount)))


def _allowed(layout: Layout, pool: Pool, allowance: int) -> Pool:
    if layout.platform.machines:
        size = volume_bytes(allowance, _with_overhead(layout, pool, allowance))
    else:
        size = math.ceil(allowance * _CLAIM_OVERHEAD / MIB) * MIB
    return replace(pool, allowance=allowance, volume_size=size)


def with_size(tenant: Tenant, layout: Layout, held: Layout | None) -> Layout:
    """New pools take what the size adds. With none, all volumes grow or shrink alike."""
    size, on_hosts = tenant.size, layout.platform.machines
    pools = [_as_settled(pool, layout, held) for pool in layout.pools]
    if size is None:
        if on_hosts and held and held.size:
            problem = f"{tenant.name}'s data is in volumes, which cannot do without a size"
            fix = f"restore `size: {format_size(held.size)}`, or give a larger one"
            raise Refusal.at(tenant.where("size"), problem, fix, "unsafe")
        return replace(layout, pools=tuple(replace(pool, allowance=None) for pool in pools))

    def refusal(problem: str, fix: str) -> Refusal:
        return Refusal.at(tenant.where("size"), problem, fix, "spec")

    new = [pool for pool in pools if not pool.allowance]
    largest, had = max(pool.allowance or 0 for pool in pools), capacity(layout, pools)
    if not new and not on_hosts and not 0.9 * size <= had <= 1.15 * size:
        fix = f"write `size: {format_size(had)}`; a tenant on Kubernetes grows by a new pool"
        raise refusal(f"its claims give {format_size(had)}", fix)
    if not new and (not on_hosts or size <= had <= 1.01 * size):
        return replace(layout, size=size, pools=tuple(pools))

    def allowing(amount: int) -> list[Pool]:
        """`amount` is for each drive of the new pools, or else of the pool with the largest."""
        if new:
            return [replace(pool, allowance=pool.allowance or amount) for pool in pools]
        return [replace(pool, allowance=(pool.allowance or 0) * amount // largest) for pool in pools]

    names = ", ".join(pool.name for pool in new)
    if (amount := _least_that_holds(size, layout, allowing)) == _MOST:
        most = format_size(capacity(layout, allowing(_MOST)))
        problem = f"the hosts that it has could not keep their copies of more than {most}"
        raise refusal(problem, f"raise `size` in a deploy of its own, then add pool {names}")
    smallest = min(pool.allowance or largest for pool in pools)
    least = LEAST_ALLOWANCE if new else math.ceil(LEAST_ALLOWANCE * largest / smallest)
    if amount < least:
        enough = format_size(math.ceil(capacity(layout, allowing(least)) * 1.001 / MIB) * MIB)
        if new and largest:
            problem = f"its other pools hold {format_size(had)}, which leaves too little for pool {names}"
            raise refusal(problem, f"raise it by what the new pool is to hold, to {enough} at least")
        raise refusal(
            f"each drive would hold under {format_size(LEAST_ALLOWANCE)}", f"give it {enough} or more"
        )
    sized = (
        was if was.allowance == pool.allowance else _allowed(layout, pool, pool.allowance or 0)
        for was, pool in zip(pools, allowing(amount), strict=True)
    )
    return replace(layout, size=size, pools=tuple(sized))


def _as_settled(pool: Pool, layout: Layout, held: Layout | None) -> Pool:
    """With the allowance that its volumes have, or that its claims give."""
    if not layout.platform.machines:
        given = pool.volume_size and int(pool.volume_size / _CLAIM_OVERHEAD)
        return replace(pool, allowance=pool.allowance or given)
    return pool if held and pool in held.pools else replace(pool, allowance=None, volume_size=None)
