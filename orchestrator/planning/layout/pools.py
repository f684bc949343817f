"""A tenant's pools and parity: what the spec asks for, held against what already holds data."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.inventory import Inventory
from orchestrator.model.layout import Layout, Pool, platform_of
from orchestrator.model.observation import Observation
from orchestrator.model.spec import PoolSpec, Tenant
from orchestrator.model.wording import format_size, plural

_MOVE = "deploy a new tenant and copy the objects to it with `s3fleet migrate`"
_GROW = ", and grow by adding a pool instead:\npools:"


def natural(name: str) -> list[tuple[int, str]]:
    """Sorts node2 before node10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def candidates(pool: PoolSpec, inventory: Inventory) -> tuple[str, ...]:
    """In name order, so that reordering the inventory changes nothing."""
    return tuple(sorted(inventory.matches[pool.hosts], key=natural))


def _set_size(tenant: Tenant, hosts: int, drives: int) -> int | None:
    return engine_named(tenant.engine).set_size(tenant, hosts, drives)


def _carries(tenant: Tenant, hosts: int, drives: int, parity: int) -> bool:
    return engine_named(tenant.engine).most_parity(_set_size(tenant, hosts, drives) or 0) >= parity


def new_pool(tenant: Tenant, spec: PoolSpec, hosts: tuple[str, ...]) -> Pool:
    count = len(hosts) * len(spec.directories)
    size = _set_size(tenant, len(hosts), len(spec.directories))
    if size is None or (size == 1 and tenant.topology == "distributed"):
        problem = f"{plural(count, 'drive')} cannot be divided into erasure sets of 2 to 16"
        fix = f"use {_layouts_that_work(tenant, len(hosts), len(spec.directories), 1)}"
        raise Refusal.at(tenant.where("pools", spec.name, "drives"), problem, fix, "spec")
    return Pool(spec.name, hosts, spec.directories, size, spec.volume_size, spec.storage_class)


def _layouts_that_work(tenant: Tenant, hosts: int, drives: int, parity: int) -> str:
    host, drive = ("host", "drive") if platform_of(tenant).machines else ("server", "volume")
    more_drives = [(hosts, count) for count in range(drives + 1, drives + 17)]
    more_hosts = [
        (count, drives) for count in range(hosts + 1, hosts + 17) if tenant.topology != "standalone"
    ]
    options = (
        next((shape for shape in shapes if _carries(tenant, *shape, parity)), None)
        for shapes in (more_drives, more_hosts)
    )
    return ", or ".join(f"{plural(h, host)} with {plural(d, drive)}" for h, d in filter(None, options))


def choose_parity(tenant: Tenant, pools: Sequence[Pool], pinned: int | None) -> int:
    engine = engine_named(tenant.engine)
    parity = tenant.parity if tenant.parity is not None else pinned
    if parity is None:
        parity = engine.default_parity(pools[0].set_size)
    problems = []
    for pool in pools:
        if parity > (most := engine.most_parity(pool.set_size)):
            fix = f"set `parity` to {most} or less"
            if parity <= 8:
                larger = _layouts_that_work(tenant, len(pool.hosts), len(pool.directories), parity)
                fix = f"use {larger}; or {fix}"
            where = tenant.where("parity") if len(pools) == 1 else tenant.where("pools", pool.name)
            drives = plural(pool.set_size, "drive")
            problem = f"pool {pool.name} has sets of {drives}, too few for parity {parity}"
            problems.append(Problem(where, problem, fix, "spec"))
    refuse_if(problems)
    return parity


def kept_pools(tenant: Tenant, inventory: Inventory, held: Layout) -> list[Pool]:
    """The pools that hold data, in their old order. Refuses any edit to them."""
    for key in ("engine", "topology"):
        if (was := getattr(held, key)) != getattr(tenant, key):
            problem = f"{tenant.name} was deployed as {was}, and its {key} cannot change"
            fix = f"restore `{key}: {was}`; to switch, {_MOVE}"
            raise Refusal.at(tenant.where(key), problem, fix, "unsafe")
    specs = {spec.name: spec for spec in tenant.pools}
    problems = []
    for pool in held.pools:
        if pool.name in specs:
            spec = specs[pool.name]
            problems += _edits(tenant, pool, spec, candidates(spec, inventory), held.parity)
        else:
            problem = f"pool {pool.name} holds data and is not in the spec; without it, objects would vanish"
            fix = f"first run `s3fleet drain {tenant.name} {pool.name}`; or put it back under that name, "
            fix += (
                f"with hosts {', '.join(pool.hosts)}" if held.platform.machines else f"as {_pod_pool(pool)}"
            )
            problems.append(Problem(tenant.where("pools"), problem, fix, "unsafe"))
    refuse_if(problems)
    return list(held.pools)


def _edits(tenant: Tenant, pool: Pool, spec: PoolSpec, hosts: tuple[str, ...], parity: int) -> list[Problem]:
    if not platform_of(tenant).machines:
        return _pod_edits(tenant, pool, spec)
    where, problems = tenant.where("pools", pool.name, "hosts"), []
    standalone = tenant.topology == "standalone"
    added = [host for host in hosts if host not in pool.hosts and not standalone]
    gone = [host for host in pool.hosts if host not in hosts]
    if gone and standalone:
        problem = f"{tenant.name}'s data is on {gone[0]}, which `hosts` no longer matches"
        fix = f"put {gone[0]} back; to move the tenant, {_MOVE}"
        problems.append(Problem(where, problem, fix, "unsafe"))
    elif added or gone:
        edits = [f"{verb} {', '.join(names)}" for verb, names in (("adds", added), ("drops", gone)) if names]
        problem = f"pool {pool.name} has {plural(len(pool.hosts), 'host')} and cannot be resized, but this "
        fix = "restore its hosts"
        if len(added) == len(gone):
            pairs = " ".join(f"{old} {new}" for old, new in zip(gone, added, strict=True))
            fix = f"to swap them, run `s3fleet replace-host {pairs}`; or {fix}"
        elif not gone:
            fix += _growing(tenant, pool, added, spec.directories, parity)
        problems.append(Problem(where, problem + " and ".join(edits), fix, "unsafe"))
    if set(spec.directories) != set(pool.directories):
        extra = [directory for directory in spec.directories if directory not in pool.directories]
        grows = len(spec.directories) - len(extra) == len(pool.directories) and not standalone
        grows &= engine_named(tenant.engine).capabilities.parity  # copies need pools on other hosts
        fix = f"restore {', '.join(pool.directories)}"
        if grows:
            fix += _growing(tenant, pool, pool.hosts, extra, parity)
        else:
            fix += f"; to use other drives, {_MOVE}"
        problem = f"the drives of pool {pool.name} cannot change once it holds data"
        problems.append(Problem(tenant.where("pools", pool.name, "drives"), problem, fix, "unsafe"))
    return problems


def _growing(tenant: Tenant, pool: Pool, hosts: Sequence[str], drives: Sequence[str], parity: int) -> str:
    def line(name: str, names: Sequence[str], paths: Sequence[str]) -> str:
        return f"\n  {name}: {{hosts: [{', '.join(names)}], paths: [{', '.join(paths)}]}}"

    fix = _GROW + line(pool.name, pool.hosts, pool.directories) + line(f"{pool.name}-2", hosts, drives)
    if not _carries(tenant, len(hosts), len(drives), max(parity, 1)):
        larger = _layouts_that_work(tenant, len(hosts), len(drives), max(parity, 1))
        fix += f"\nAs it stands, that pool is too small for parity {parity}; give it {larger}"
    return fix


def _pod_pool(pool: Pool) -> str:
    kind = f", storage_class: {pool.storage_class}" if pool.storage_class else ""
    size = format_size(pool.volume_size or 0) if (pool.volume_size or 0) % 1024**3 == 0 else pool.volume_size
    return f"{{servers: {len(pool.hosts)}, volumes: {len(pool.directories)}, size: {size}{kind}}}"


def _pod_edits(tenant: Tenant, pool: Pool, spec: PoolSpec) -> list[Problem]:
    compared = {
        "servers": (pool.hosts, spec.hosts),
        "volumes": (pool.directories, spec.directories),
        "size": (pool.volume_size, spec.volume_size or pool.volume_size),
        "storage_class": (pool.storage_class, spec.storage_class),
    }
    fix = f"restore it{_GROW}"
    fix += "".join(f"\n  {name}: {_pod_pool(pool)}" for name in (pool.name, f"{pool.name}-2"))
    problem = f"of pool {pool.name} cannot change once it holds data"
    return [
        Problem(tenant.where("pools", pool.name, key), f"`{key}` {problem}", fix, "unsafe")
        for key, (was, wanted) in compared.items()
        if was != wanted
    ]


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
