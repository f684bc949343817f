"""The two edits to pools that hold data which are legal, once they have been prepared for."""

from collections.abc import Collection
from dataclasses import replace

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.observation import Observation
from orchestrator.model.spec import Tenant


def without_drained(held: Layout, tenant: Tenant, drained: Collection[str]) -> Layout:
    """Retires the pools that are drained and have left the spec."""
    wanted = {pool.name for pool in tenant.pools}
    leaving = tuple(pool for pool in held.pools if pool.name in drained and pool.name not in wanted)
    kept = tuple(pool for pool in held.pools if pool not in leaving)
    return _moved_on(held, replace(held, pools=kept, retired_pools=held.retired_pools + leaving))


def drain_witnesses(name: str, observation: Observation) -> list[str]:
    """Servers list pools by position, so only those that run the newest manifest's pools may be asked."""
    newest = observation.newest(name)
    return [
        host
        for host, found in observation.members(name).items()
        if newest and found.layout.pools == newest.layout.pools
        if found.server and found.server.pid and found.server.running == found.server.active
    ]


def with_host_replaced(name: str, held: Layout, old: str, new: str) -> Layout:
    """The new host takes the old one's place in each pool, whatever their names."""
    if old not in held.nodes:
        return held
    if held.topology == "standalone":
        problem = f"{old} holds the only copy of its data, so on {new} it would start empty"
        fix = (
            f"bring {old} back, or give that name to a machine with its drives; "
            f"if they are lost, do so and run `s3fleet destroy {name} --purge-data`"
        )
        raise Refusal.at(name, problem, fix, "unsafe")
    if new in held.nodes:
        fix = f"use a host that it does not have; `s3fleet heal {name}` refills one that was reinstalled"
        raise Refusal.at(name, f"{new} is one of its nodes already", fix, "conflict")

    def swapped(pool: Pool) -> Pool:
        return replace(pool, hosts=tuple(new if host == old else host for host in pool.hosts))

    return _moved_on(held, replace(held, pools=tuple(map(swapped, held.pools))))


def is_replacing(name: str, held: Layout, old: str, new: str, observation: Observation) -> bool:
    """Also once the new host is in its place, so that running the command again finishes the healing."""
    begun = new in held.nodes and (old in held.former_hosts or observation.pending(name))
    return old in held.nodes or begun


def _moved_on(before: Layout, after: Layout) -> Layout:
    former = {*before.former_hosts, *before.hosts} - set(after.hosts)
    return replace(after, former_hosts=tuple(sorted(former)))


def reuse_faults(tenant: Tenant, layout: Layout) -> list[Problem]:
    """A drained pool's drives still carry its format, so they cannot join again until they are purged."""
    return [
        Problem(
            tenant.where("pools", pool.name),
            f"it has the name or the drives of the retired pool {old.name}",
            f"first run `s3fleet destroy {tenant.name} --pool {old.name} --purge-data`",
            "conflict",
        )
        for old in layout.retired_pools
        for pool in layout.pools
        if pool.name == old.name
        or (set(pool.hosts) & set(old.hosts) and set(pool.directories) & set(old.directories))
    ]
