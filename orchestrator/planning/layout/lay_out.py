"""Lays tenants out on hosts and ports. What was decided before is kept."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product

from orchestrator.engines import engine_named
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Faults, Problem, Refusal, collecting, refuse_if
from orchestrator.model.inventory import Inventory
from orchestrator.model.layout import Layout, Pool, platform_of
from orchestrator.model.observation import Observation
from orchestrator.model.paths import title_of
from orchestrator.model.spec import HostPattern, PoolSpec, Spec, Tenant
from orchestrator.planning.domains import public_name
from orchestrator.planning.encryption import with_encryption
from orchestrator.planning.layout import pools
from orchestrator.planning.layout.ledger import Ledger
from orchestrator.planning.layout.placement import PortOrder, choose_host
from orchestrator.planning.sizes import with_size

_PORT_KEYS = {"s3": ("port",), "console": ("console",), "gateway": ("gateway", "port")}


def held_layout(name: str, locked: Mapping[str, Layout], observation: Observation) -> Layout | None:
    """The layout that data depends on: the hosts' word, or the lock's if the hosts have lost theirs."""
    if newest := observation.newest(name):
        return newest.layout
    layout = locked.get(name)
    return layout if layout and layout.deployment_id else None


def known_buckets(held: Layout | None, locked: Layout | None) -> set[str]:
    """A frozen deploy notes them only on the hosts, and one with no change only in the lock file."""
    return {name for each in (held, locked) if held and each and each.id == held.id for name in each.buckets}


def kept_buckets(tenant: Tenant, held: Layout | None, locked: Layout | None) -> tuple[str, ...]:
    return tuple(sorted(known_buckets(held, locked) & {*tenant.buckets, PROBE_BUCKET}))


def lay_out(
    spec: Spec,
    names: Collection[str],
    inventory: Inventory,
    locked: Mapping[str, Layout],
    observation: Observation | None,
    reshaped: Mapping[str, Layout | None] | None = None,
    faults: Faults | None = None,
) -> dict[str, Layout]:
    """Those that run on machines. Without an observation this is a draft: the lock is only a hint.

    `reshaped` stands in for what the hosts hold, after a drained pool or a replaced host. With `faults`,
    a tenant that clashes with another fleet's is noted there and left out.
    """
    draft = _Draft(spec, inventory, locked, observation)
    draft.reshaped.update(reshaped or {})
    draft.reserve_for_others(set(names))
    tenants = [spec.tenants[name] for name in sorted(names) if platform_of(spec.tenants[name]).machines]
    # Tenants with no choice go first, so that those with one can keep out of their way.
    # A clash is blamed on the later one, which must not be a running tenant when a new file is the cause.
    for tenant in sorted(tenants, key=lambda t: (draft.has_choice(t), bool(t.file), draft.is_newcomer(t))):
        with collecting(draft.problems):
            draft.place(tenant)
    for tenant in tenants:
        if tenant.name in draft.layouts:
            with collecting(draft.problems):
                draft.assign_free_ports(tenant)
    refuse_if(draft.problems + (draft.foreign_clashes.problems if faults is None or draft.problems else []))
    if faults is not None:
        faults.update(draft.foreign_clashes)
    return {name: each for name, each in sorted(draft.layouts.items()) if name not in draft.foreign_clashes}


def _wanted_ports(tenant: Tenant) -> dict[str, int | None]:
    wanted = {"s3": tenant.port} | dict.fromkeys(engine_named(tenant.engine).peer_ports)
    if tenant.console:
        wanted["console"] = None
    if tenant.gateway:
        wanted["gateway"] = tenant.gateway.port
    return wanted


def _volume_size(tenant: Tenant, spec: PoolSpec, host: str) -> int:
    """Of each of a new standalone tenant's drives, which is the same on any host."""
    if not tenant.size:
        return 0
    placed = (pools.new_pool(tenant, spec, (host,)),)
    draft = Layout("", tenant.engine, tenant.topology, placed, pools.choose_parity(tenant, placed, None))
    return with_size(tenant, draft, None).pools[0].volume_size or 0


def _owner(tenant: str, port_name: str) -> str:
    return f"tenant {tenant}" + ("" if port_name == "s3" else f"'s {port_name}")


class _Draft:
    def __init__(
        self, spec: Spec, inventory: Inventory, locked: Mapping[str, Layout], observation: Observation | None
    ) -> None:
        self.spec, self.inventory, self.locked = spec, inventory, locked
        self.online = observation is not None
        self.observation = observation or Observation()
        self.ledger = Ledger(inventory, self.observation)
        self.layouts: dict[str, Layout] = {}
        self.reshaped: dict[str, Layout | None] = {}
        self.problems: list[Problem] = []
        self.foreign_clashes = Faults()
        self._foreigners: set[str] = set()
        self._candidates: dict[HostPattern, tuple[str, ...]] = {}

    def _held(self, name: str) -> Layout | None:
        if not self.online:
            return None
        return self.reshaped.get(name) or held_layout(name, self.locked, self.observation)

    def _earlier(self, name: str) -> Layout | None:
        return self._held(name) or self.locked.get(name)

    def reserve_for_others(self, names: set[str]) -> None:
        for host, facts in self.observation.hosts.items():
            for claim in facts.claims:
                foreign = claim.fleet != self.spec.name
                if foreign or claim.tenant not in names:
                    owner = title_of(claim.tenant) + (f" of fleet {claim.fleet}" if foreign else "")
                    self._foreigners.update([owner] if foreign else [])
                    for port in claim.ports:
                        self.ledger.take_port(host, port, owner)
                    for path in claim.real_paths:
                        self.ledger.take_directory(host, path, owner)
                    self.ledger.tenant_count[host] += foreign
        for name in sorted(self.locked.keys() - names):
            layout = self.locked[name]
            self._count(name, layout)
            for host in layout.hosts:
                for port_name, port in layout.ports_on(host).items():
                    self.ledger.take_port(host, port, _owner(name, port_name))
                for directory in layout.slots(host):
                    self.ledger.take_directory(host, self.ledger.real_path(host, directory), f"tenant {name}")

    def _count(self, name: str, layout: Layout) -> None:
        tenant = self.spec.tenants.get(name)
        memory = (tenant and tenant.limits.memory) or engine_named(layout.engine).idle_memory
        for host in layout.nodes:
            self.ledger.tenant_count[host] += 1
            self.ledger.memory[host] += memory

    def _kept_host(self, tenant: Tenant) -> str | None:
        hosts = self.inventory.matches[tenant.pools[0].hosts]
        earlier = self._earlier(tenant.name)
        if earlier and earlier.nodes[0] in hosts:
            return earlier.nodes[0]
        return hosts[0] if len(hosts) == 1 else None

    def is_newcomer(self, tenant: Tenant) -> bool:
        """Whether its own file asks for a port or a directory that it does not have yet."""
        earlier = self._earlier(tenant.name)
        if not (tenant.file and earlier):
            return bool(tenant.file)
        had = {(pool.name, path) for pool in earlier.pools for path in pool.directories}
        moves = any(port and port != earlier.ports.get(name) for name, port in _wanted_ports(tenant).items())
        return moves or any(
            (pool.name, path) not in had for pool in tenant.pools for path in pool.directories
        )

    def has_choice(self, tenant: Tenant) -> bool:
        return tenant.topology == "standalone" and self._kept_host(tenant) is None

    def _pools(self, tenant: Tenant) -> tuple[Pool, ...]:
        held, earlier = self._held(tenant.name), self._earlier(tenant.name)
        hints = {pool.name: pool for pool in earlier.pools} if earlier else {}
        found = {pool.name: pool for pool in pools.kept_pools(tenant, self.inventory, held)} if held else {}
        for spec in sorted(tenant.pools, key=lambda spec: [*hints, spec.name].index(spec.name)):
            if spec.name in found:
                continue
            if spec.hosts not in self._candidates:
                self._candidates[spec.hosts] = pools.candidates(spec, self.inventory)
            hosts = self._candidates[spec.hosts]
            if tenant.topology == "standalone":
                kept = self._kept_host(tenant)
                room = 0 if kept else _volume_size(tenant, spec, hosts[0])
                hosts = (kept or choose_host(tenant, hosts, self.ledger, self.observation, room),)
            hint = hints.get(spec.name)
            same = hint and (set(hint.hosts), set(hint.directories)) == (set(hosts), set(spec.directories))
            found[spec.name] = hint if hint and same else pools.new_pool(tenant, spec, hosts)
        return tuple(found.values())

    def place(self, tenant: Tenant) -> None:
        held, earlier = self._held(tenant.name), self._earlier(tenant.name)
        placed = self._pools(tenant)
        # Once it has data, the parity outlasts the pool that it came from.
        pins = (earlier.pools if earlier.deployment_id else earlier.pools[:1]) if earlier else ()
        pinned = earlier.parity if earlier and (held or any(pool in placed for pool in pins)) else None
        gateways = self.inventory.matches[tenant.gateway.hosts] if tenant.gateway else ()
        locked = self.locked.get(tenant.name)
        kept = {**(locked.ports if locked else {}), **(earlier.ports if earlier else {})}
        layout = Layout(
            id=earlier.id if earlier else "",
            engine=tenant.engine,
            topology=tenant.topology,
            pools=placed,
            parity=pools.choose_parity(tenant, placed, pinned),
            ports={n: port for n, fixed in _wanted_ports(tenant).items() if (port := fixed or kept.get(n))},
            gateways=tuple(sorted(gateways, key=pools.natural)),
            binary=tenant.binary,
            deployment_id=held.deployment_id if held else None,
            buckets=kept_buckets(tenant, held, locked),
            retired_pools=held.retired_pools if held else (),
            public_name=public_name(self.spec.edge, tenant, held or (None if self.online else locked)),
        )
        unseen = self.observation.missing((*held.hosts, *held.former_hosts)) if held else []
        former = {*unseen, *self.observation.installed(tenant.name)} - set(layout.hosts)
        self.layouts[tenant.name] = layout = replace(layout, former_hosts=tuple(sorted(former)))
        self._count(tenant.name, layout)
        self._check_nodes(tenant, layout)
        self.layouts[tenant.name] = layout = with_encryption(
            tenant, with_size(tenant, layout, held), held, self.observation
        )
        for pool in layout.pools if layout.size and not held else ():
            for host, directory in pool.drives:
                self.ledger.promise(host, directory, pool.volume_size or 0)
        self._take_ports(tenant, layout)
        self._take_directories(tenant, layout)

    def _check_nodes(self, tenant: Tenant, layout: Layout) -> None:
        where = tenant.where("pools", layout.pools[0].name, "hosts")
        if fault := engine_named(tenant.engine).layout_fault(layout):
            raise Refusal.at(where, *fault, code="spec")
        if tenant.topology == "distributed" and len(layout.nodes) < 2:
            problem = f"a distributed tenant needs two hosts or more, and this matches only {layout.nodes[0]}"
            raise Refusal.at(where, problem, "name more hosts, or use `topology: standalone`", "spec")
        seen: dict[str, str] = {}
        for host in layout.hosts:
            address = self.inventory.hosts[host].address
            for key in (self.ledger.machine(host), *([address] if host in layout.nodes else [])):
                if seen.setdefault(key, host) != host:
                    problem = f"{seen[key]} and {host} are one machine, or have one address"
                    fix = "name it once, or give each its own s3fleet_address"
                    raise Refusal.at(where, problem, fix, "inventory")

    def _take_ports(self, tenant: Tenant, layout: Layout) -> None:
        clashes: dict[tuple[str, str], list[str]] = {}
        for host in layout.hosts:
            for name, port in layout.ports_on(host).items():
                if other := self.ledger.take_port(host, port, _owner(tenant.name, name)):
                    clashes.setdefault((name, other), []).append(host)
        for (name, other), hosts in clashes.items():
            where, port = tenant.where(*_PORT_KEYS.get(name, ())), layout.ports[name]
            problem = f"{_owner(tenant.name, name)} and {other} both use port {port} on {', '.join(hosts)}"
            fix = "give one of them another `port`; a new tenant without one gets a free port"
            self._clash(tenant, other, Problem(where, problem, fix, "conflict"))

    def _take_directories(self, tenant: Tenant, layout: Layout) -> None:
        clashes: dict[str, Problem] = {}
        fix = "give each its own directory, neither inside the other: they would share objects"
        for pool in layout.pools:
            where = tenant.where("pools", pool.name, "drives")
            for host, directory in product(pool.hosts, pool.directories):
                path = self.ledger.real_path(host, directory)
                if found := self.ledger.overlap(host, path):
                    relation = "is also" if found[0] == path else f"is nested with {found[0]},"
                    problem = f"on {host}, tenant {tenant.name}'s {directory} {relation} "
                    problem += f"a directory of {found[1]}"
                    clashes.setdefault(found[1], Problem(where, problem, fix, "conflict"))
                self.ledger.take_directory(host, path, f"tenant {tenant.name}")
        for other, clash in clashes.items():
            self._clash(tenant, other, clash)

    def _clash(self, tenant: Tenant, other: str, problem: Problem) -> None:
        """Within a fleet it is a mistake in the spec, and either tenant may be the one that is wrong."""
        if other in self._foreigners:
            self.foreign_clashes.add(tenant.name, [problem])
        else:
            self.problems.append(problem)

    def assign_free_ports(self, tenant: Tenant) -> None:
        layout = self.layouts[tenant.name]
        ports = dict(layout.ports)
        for name in (name for name in _wanted_ports(tenant) if name not in ports):
            hosts = layout.gateways if name == "gateway" else layout.nodes
            preferred = self._port_order.for_topology(layout.topology)
            free = (p for p in preferred if p not in ports.values() and self.ledger.is_free(hosts, p))
            port = next((p for p in free if self._promised.get(p, set()).isdisjoint(hosts)), None)
            if port is None:
                span = f"{self.spec.ports[0]}-{self.spec.ports[-1]}"
                problem = f"no port in {span} is free on {', '.join(hosts)}"
                raise Refusal.at(tenant.where(), problem, "widen `ports` at the top of the spec", "conflict")
            ports[name] = port
            for host in hosts:
                self.ledger.take_port(host, port, _owner(tenant.name, name))
        self.layouts[tenant.name] = replace(layout, ports=dict(sorted(ports.items())))
        self._port_order.note(self.layouts[tenant.name])

    @cached_property
    def _port_order(self) -> PortOrder:
        return PortOrder(self.spec.ports, {**self.locked, **self.layouts}.values())

    @cached_property
    def _promised(self) -> dict[int, set[str]]:
        """The hosts on which the spec gives each port to a tenant that is left out of this run."""
        promised: dict[int, set[str]] = {}
        for tenant in (t for t in self.spec.tenants.values() if t.name not in self.layouts):
            wishes = [(tenant.port, pool.hosts) for pool in tenant.pools]
            wishes += [(tenant.gateway.port, tenant.gateway.hosts)] if tenant.gateway else []
            for port, pattern in wishes:
                if port:
                    promised.setdefault(port, set()).update(self.inventory.matches[pattern])
        if edge := self.spec.edge:
            promised.setdefault(edge.port, set()).update(self.inventory.matches[edge.hosts])
        return promised
