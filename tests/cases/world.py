"""A fleet on paper: real spec reading and planning, over hosts that are only Observations.

Orders change those as the host code would, so a deployed fleet is made by deploying it.
"""

import hashlib
import json
from dataclasses import replace
from unittest import mock

from orchestrator.engines.minio.engine import Minio
from orchestrator.model.errors import refuse_if
from orchestrator.model.generation import Instance
from orchestrator.model.inventory import Host, Inventory
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Build, Deployed
from orchestrator.model.observation import (
    Claim,
    Directory,
    HostFacts,
    Installed,
    Mark,
    Observation,
    SeenVolume,
    Service,
)
from orchestrator.model.orders import (
    Certificate,
    Directories,
    Manifest,
    Services,
    Volumes,
)
from orchestrator.model.paths import GATEWAY, SERVER, TenantPaths
from orchestrator.model.plan import Verify, Write
from orchestrator.model.secrets import Authority, ServerTls, TenantSecrets, pem_blocks
from orchestrator.planning import goals, maintenance, volumes
from orchestrator.planning.checks import machines
from orchestrator.planning.checks.drives import drive_faults
from orchestrator.planning.checks.hosts import check_hosts
from orchestrator.planning.checks.tenants import cpu_faults, identity_faults, release_faults, tenant_warnings
from orchestrator.planning.checks.volumes import check_volumes
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.converge.units import steering_faults
from orchestrator.planning.durability import lazy_mounts
from orchestrator.planning.encryption import with_key
from orchestrator.planning.generations import UNIT
from orchestrator.planning.layout import pools
from orchestrator.planning.layout.lay_out import held_layout, lay_out
from orchestrator.planning.lifecycle import plan_destroy, plan_pool_purge, plan_stop, require_state
from orchestrator.planning.render import hosts_with_fronts, render_tenant
from orchestrator.spec.load import load_spec

GIB = 1024**3
FLEET = "prod"
HOSTS = (*(f"n{number}" for number in range(1, 13)), "edge", "edge2", "alpha", "bravo", "db7", "x")
RELEASES = {"ancient": "2023-01-02", "old": "2024-12-18", "new": "2025-01-20"}
RELEASES |= {"silo": "2026-11-12", "after silo": "2027-01-05"}

ONE = {"topology": "standalone", "hosts": "n1", "drives": "/data"}
FOUR = {"topology": "distributed", "hosts": ["n1", "n2", "n3", "n4"], "drives": "/d1"}


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def pem(name):
    return f"-----BEGIN CERTIFICATE-----\n{name}\n-----END CERTIFICATE-----\n"


def blank_host(machine):
    return HostFacts(machine, "x86_64", 4, 8 * GIB, 4 * GIB, 10 * GIB, identity=machine)


class World:
    def __init__(self, folder, tenants=None):
        self.folder, self.tenants, self.settings, self.lock = folder, {}, {}, {}
        self.addresses = {name: f"10.0.0.{number}" for number, name in enumerate(HOSTS, 1)}
        self.hosts = {name: blank_host(name) for name in HOSTS}
        self.deployed, self.gone = {}, ()
        self.unreachable, self.may_start_empty, self.warnings = set(), set(), []
        self.drained, self.starting, self.zones = set(), set(), {}
        self.versions = {"release": "old", "ca": 1, "leaf": 1, "root": 1, "caddy": "2.11.2", "s3fleet": 2}
        self.edit(tenants or {})

    def edit(self, tenants):
        """Merges keys into tenants. None removes a key, or a tenant."""
        for name, keys in tenants.items():
            merged = {**self.tenants.pop(name, {}), **(keys or {})}
            if keys is not None:
                self.tenants[name] = {key: value for key, value in merged.items() if value is not None}
        document = {"version": 1, "name": FLEET, "inventory": "hosts", **self.settings}
        path = self.folder / "fleet.yml"
        path.write_text(json.dumps({**document, "tenants": self.tenants}, ensure_ascii=False))
        self.spec = load_spec(path)

    @property
    def inventory(self):
        parts = [part for t in self.spec.tenants.values() for part in (*t.pools, t.gateway) if part]
        parts += [self.spec.edge] if self.spec.edge else []
        hosts = {
            name: Host(name, address, 22, zone=self.zones.get(name))
            for name, address in self.addresses.items()
        }
        return Inventory(hosts, {part.hosts: part.hosts for part in parts}, HOSTS)

    def set_host(self, host, **facts):
        self.hosts[host] = replace(self.hosts[host], **facts)

    def set_drive(self, host, path, **facts):
        """Each top folder is a drive of its own, until told otherwise."""
        known = self.hosts[host].directories
        found = known.get(path) or Directory(
            path, path.split("/")[1], free_bytes=GIB, total_bytes=GIB, syncs_renames=True
        )
        self.set_host(host, directories={**known, path: replace(found, **facts)})

    def set_installed(self, host, name, /, **facts):
        known = self.hosts[host].tenants
        self.set_host(host, tenants={**known, name: replace(known[name], **facts)})

    def set_service(self, host, name, role=SERVER, **facts):
        known = self.hosts[host].tenants[name].services
        service = known.get(role) or Service("")
        self.set_installed(host, name, services={**known, role: replace(service, **facts)})

    def observe(self):
        for pool in (pool for tenant in self.spec.tenants.values() for pool in tenant.pools):
            for host in pool.hosts:
                for path in set(pool.directories) - self.hosts[host].directories.keys():
                    self.set_drive(host, path)
        return Observation({h: _as_seen(f) for h, f in self.hosts.items() if h not in self.unreachable})

    def instance(self, name, layout):
        root = Keys(f"HIDDEN-{name}", f"HIDDEN-secret-{self.versions['root']}")
        authority = Authority(pem(f"{name} CA {self.versions['ca']}"), "HIDDEN-ca")
        secrets = TenantSecrets(f"id-{name}", 1, "HIDDEN-salt", root, root, authority, "HIDDEN-key")
        secrets = replace(secrets, encryption_key=f"HIDDEN-{self.versions.get('key')}")
        release = RELEASES[self.versions["release"]]
        product = "silo" if self.versions["release"] == "silo" else "minio"
        build = Build(digest(release), "x86_64", product, release)
        layout = replace(layout, id=secrets.id, builds={build.cpu: build})
        addresses = {host: self.addresses[host] for host in layout.hosts}
        builds = dict.fromkeys(layout.nodes, build)
        tenant = self.spec.tenants[name]
        layout = with_key(tenant, layout, secrets)
        caddy = Build(digest(self.versions["caddy"]), "x86_64", "caddy", self.versions["caddy"])
        fronts = dict.fromkeys(hosts_with_fronts(tenant, layout, builds), caddy)
        lazy = lazy_mounts(tenant, layout, self.observe())
        return Instance(tenant, layout, TenantPaths(FLEET, name), secrets, addresses, builds, fronts, lazy)

    def lay_out(self, names=None, held=None):
        return lay_out(self.spec, names or self.spec.tenants, self.inventory, self.lock, self.observe(), held)

    def _held(self, name, seen, swaps):
        held = held_layout(name, self.lock, seen)
        for old, new in swaps:
            if held and pools.is_replacing(name, held, old, new, seen):
                held = pools.with_host_replaced(name, held, old, new)
        drained = self.drained if pools.drain_witnesses(name, seen) else ()
        return held and pools.without_drained(held, self.spec.tenants[name], drained)

    def plan(self, names=None, refill=False, swaps=()):
        """The checks and plans of a deploy, by tenant. `refill` makes it `heal`, or `replace-host`."""
        seen = self.observe()
        faults = [fault for name in self.spec.tenants for fault in identity_faults(name, seen)]
        for name, layout in self.lock.items():
            faults += machines.swapped_machines(name, layout, self.deployed, seen)
        refuse_if(faults)
        held = {name: self._held(name, seen, swaps) for name in names or self.spec.tenants}
        for name, layout in held.items():
            if layout and not refill:
                refuse_if(machines.replaced_machines(name, layout, self.deployed, seen))
        instances = {
            name: self.instance(name, layout)
            for name, layout in self.lay_out(names, held).items()
            if refill or not (seen.state(name) == "stopped" or set(layout.nodes) <= seen.in_maintenance(name))
        }
        found = check_hosts(self.spec, instances, seen)
        check_volumes(found, instances, seen, {})
        refusals = found.faults.problems
        for name, each in instances.items():
            shared, absent = each.tenant.shared_drives, () if refill else seen.in_maintenance(name)
            refusals += cpu_faults(each.tenant, each.layout, seen)
            refusals += pools.reuse_faults(each.tenant, each.layout)
            refusals += release_faults(each, seen)
            refusals += drive_faults(name, shared, each.layout, held[name], seen, refill, absent)
            found.warnings += tenant_warnings(each)
        refuse_if(refusals)
        self.warnings = found.warnings
        return {name: self._plan(each, seen, refill and held[name]) for name, each in instances.items()}

    def _plan(self, instance, seen, to_refill):
        trust = instance.secrets.authority.certificate
        tls = ServerTls(pem(f"leaf {self.versions['leaf']} {digest(trust)}"), "HIDDEN-key", trust)
        goal = goals.from_spec(instance, seen, render_tenant, tls, "it is due")
        if self.versions["s3fleet"] == 1:
            goal = _as_version_1(goal, instance, trust)
        if to_refill:
            goal = goals.refilling(replace(goal, absent=frozenset()), to_refill, seen)
        return self._converge(goal, seen)

    def _converge(self, goal, seen):
        plan = converge(goal, seen, self.stranded(goal.name) | self.starting)
        maintenance.refuse_restarts(goal, plan)
        return plan

    def command(self, verb, name, *words):
        plan = self._command(verb, name, *words)
        if verb not in ("heal", "replace-host", "rotate"):  # those are deploys, which replace the gateway
            refuse_if(steering_faults(plan, self.observe()))
        return plan

    def _command(self, verb, name, *words):
        seen = self.observe()
        match verb, *words:
            case ["stop"]:
                return plan_stop(name, seen)
            case ["destroy" | "purge"]:
                layout = held_layout(name, self.lock, seen)
                refuse_if(machines.removal_faults(name, layout, layout.hosts, self.gone, self.deployed, seen))
                return plan_destroy(name, layout, seen, purge=verb == "purge")
            case ["purge", pool]:
                return plan_pool_purge(name, pool, seen)
            case ["heal" | "replace-host", *hosts]:
                return self.plan([name], True, list(zip(hosts[::2], hosts[1::2], strict=True)))[name]
            case ["rotate"]:
                require_state(name, seen, "active")
                self.versions["root"] += 1
                return self.plan([name])[name]
            case ["begin", host]:
                return maintenance.plan_taking_out(
                    name, host, seen, maintenance.why_not_now(name, host, seen)
                )
            case ["end", host]:
                goal = maintenance.returning(name, host, seen)
                return self._converge(goal, seen) if goal else maintenance.plan_releasing(name, host, seen)
        goal = goals.going_back(name, seen) if verb == "rollback" else goals.as_deployed(name, seen)
        if verb == "restart":
            goal = replace(goal, restart=dict.fromkeys(goal.record.layout.nodes, "as asked"))
        return self._converge(goal, seen)

    def running(self, name):
        """The generation of each live process, by host and role."""
        return {
            (host, role): service.generations[service.running]
            for host, facts in self.hosts.items()
            for role, service in (facts.tenants[name].services.items() if name in facts.tenants else ())
            if service.pid and service.running in service.generations and host not in self.unreachable
        }

    def stranded(self, name):
        """Nodes that wait, since fewer than half agree with their settings."""
        nodes = {host: found.lockstep for (host, role), found in self.running(name).items() if role == SERVER}
        return {host for host, own in nodes.items() if 2 * list(nodes.values()).count(own) < len(nodes)}

    def deploy(self):
        plans = self.plan()
        for plan in plans.values():
            self.carry_out(plan)
        return plans

    def carry_out(self, plan, writes=None, only=None):
        """The run is killed after that many `writes`, the last of which reaches `only` those hosts."""
        assert self.unreachable.isdisjoint(plan.hosts) or not plan.steps
        self.lock[plan.name] = plan.record.layout
        for host, builds in plan.uploads.items():
            self.set_host(host, binaries=self.hosts[host].binaries | {b.sha256 for b in builds.values()})
        for step in plan.steps:
            if isinstance(step, Verify):
                self._verify(plan)
            elif isinstance(step, Write):
                writes = None if writes is None else writes - 1
                before = self._rejecting(plan.name)
                for host, order in step.orders.items():
                    if writes != 0 or only is None or host in only:
                        self._obey(plan, host, order)
                assert plan.disruption == "downtime" or self._rejecting(plan.name) <= before
                if writes == 0:
                    return
        if any(isinstance(step, Verify) and step.final for step in plan.steps):
            self._record(plan)

    def _obey(self, plan, host, order):
        name, layout = plan.name, plan.record.layout
        if name not in self.hosts[host].tenants:
            blank = Installed(host, 1, layout, plan.record.epoch, directories=tuple(layout.slots(host)))
            self.set_host(host, tenants={**self.hosts[host].tenants, name: blank})
        self._shape_volumes(plan, host, order[Volumes])
        for path, slot in order[Directories].claim.items():
            self.set_drive(host, path, exists=True, owned=True, mark=Mark(FLEET, name, layout.id, slot))
        if order[Directories].accept_empty:
            self.may_start_empty.add((host, name))
        if tls := order[Certificate].tls:
            pair = {"certificate": tls.certificate, "key_digest": digest(tls.key), "trust": tls.trust}
            self.set_installed(host, name, **pair, tls_protected=True, pending=True)
        self._switch(plan, host, order)
        for role in order[Services].stop:
            self.set_service(host, name, role, pid=0, running=None, enabled=False)
        if order[Services].remove:
            kept = {
                r: s
                for r, s in self.hosts[host].tenants[name].services.items()
                if r not in order[Services].remove
            }
            self.set_installed(host, name, services=kept, **({} if kept else {"certificate": None}))
        if order[Manifest].state:
            self.set_installed(host, name, state=order[Manifest].state)
        if order[Manifest].maintenance is not None:
            self.set_installed(host, name, maintenance=order[Manifest].maintenance)
        if order[Manifest].note:
            self.set_installed(host, name, **vars(plan.record), directories=layout.directories_on(host))
        for path in order[Directories].purge:
            self.set_drive(host, path, exists=False, empty=True, mark=None, deployment_id=None, volume=None)
        if order[Manifest].forget:
            self.set_host(host, tenants={n: t for n, t in self.hosts[host].tenants.items() if n != name})

    def _shape_volumes(self, plan, host, part):
        if part.abandon:
            self.set_host(host, volume_setups={})
        if part.unit:
            self.set_host(
                host, volume_setups={**self.hosts[host].volume_setups, plan.name: volumes.digest(part)}
            )
        for path, wanted in {**part.provide, **part.rework}.items():
            found, mark = (
                self.hosts[host].directories[path],
                Mark(FLEET, plan.name, plan.record.layout.id, wanted.slot),
            )
            as_it_is = found.image and path not in part.rework and not wanted.grow
            size, key = (found.image.bytes, found.image.key_id) if as_it_is else (wanted.bytes, wanted.key_id)
            total, free = found.drive_space
            free -= size - (found.image.bytes if found.image else 0)
            made = SeenVolume(mark, size, size, key_id=key, drive_free_bytes=free, drive_total_bytes=total)
            self.set_drive(host, path, volume=made)

    def _switch(self, plan, host, order):
        name = plan.name
        self.set_host(host, has_guard=True)
        self.set_installed(host, name, has_account=True)
        for role, wanted in order[Services].activate.items():
            known = self.hosts[host].tenants[name].services.get(role, Service("")).generations
            staged = {g.id: g for s in plan.steps if isinstance(s, Write) for g in _staged(s, host, role)}
            known = {**known, wanted: replace({**known, **staged}[wanted], contents=None)}
            self.set_service(host, name, role, active=wanted, generations=known, edits=(), enabled=True)
            self._note(host, name, plan.record, pending=True)
            self.set_installed(host, name, maintenance=False)
        for role in (*order[Services].reload, *order[Services].restart):
            service = self.hosts[host].tenants[name].services[role]
            if role in order[Services].restart or service.generations[service.active].reloads_files:
                fresh = {"started_edited": False, "started_without": ()}
                self.set_service(host, name, role, pid=1, running=service.active, **fresh)
        if SERVER in order[Services].restart and plan.record.layout.deployment_id:
            empty = all(self.hosts[host].directories[path].empty for path in plan.record.layout.slots(host))
            assert not empty or (host, name) in self.may_start_empty, f"the start guard refuses on {host}"

    def _note(self, host, name, record, pending):
        directories = record.layout.directories_on(host)
        self.set_installed(
            host, name, **vars(record), directories=directories, state="active", pending=pending
        )

    def _rejecting(self, name):
        """The processes that do not trust some node's certificate."""
        running = self.running(name)
        served = {self.hosts[host].tenants[name].trust for host, role in running if role == SERVER}
        return {key for key, found in running.items() if found.trust and served - pem_blocks(found.trust)}

    def _verify(self, plan):
        running, layout = self.running(plan.name), plan.record.layout
        away = self.observe().in_maintenance(plan.name) | plan.unreached
        nodes = [node for node in layout.nodes if node not in away]
        locksteps = [running[node, SERVER].lockstep for node in nodes]
        assert all(lockstep == locksteps[0] for lockstep in locksteps), "the nodes cannot cluster"
        for node in nodes:
            for path in layout.slots(node):
                self.set_drive(node, path, empty=False, deployment_id="data")

    def _record(self, plan):
        assert not self._rejecting(plan.name)
        layout = self.lock[plan.name] = replace(plan.record.layout, deployment_id="data")
        for host in set(layout.hosts) - plan.unreached:
            self._note(host, plan.name, replace(plan.record, layout=layout), pending=False)
            self.may_start_empty.discard((host, plan.name))
            for role, service in self.hosts[host].tenants[plan.name].services.items():
                if service.verified != service.active:
                    previous = None if service.previous == service.active else service.verified
                    self.set_service(host, plan.name, role, previous=previous, verified=service.active)
        known = machines.machines_of(plan.name, layout, self.deployed, self.observe())
        self.deployed[plan.name] = Deployed("us-east-1", "", known)


def _as_version_1(goal, instance, trust):
    """It put no front on MinIO, and its gateway was another program, with another unit."""
    with mock.patch.object(Minio, "needs_front", return_value=False):
        generations = render_tenant(instance, trust)
    for (host, role), found in generations.items():
        if role == GATEWAY:
            generations[host, role] = replace(found, id=f"1-{found.id}", front=None, shown={UNIT: "earlier"})
    return replace(goal, generations=generations)


def _staged(write, host, role):
    order = write.orders.get(host)
    return [order[Services].stage[role]] if order and role in order[Services].stage else []


def _as_seen(facts):
    """Adds what follows from the manifests: their claims, and the ports of live processes."""
    claims, listening = list(facts.claims), set(facts.listening)
    for name, found in facts.tenants.items():
        paths = tuple(facts.directories[path].real_path for path in found.directories)
        claims.append(Claim(FLEET, name, tuple(found.layout.ports_on(found.host).values()), paths))
        for service in found.services.values():
            if service.pid and service.running in service.generations:
                listening.update(service.generations[service.running].ports)
    return replace(facts, claims=tuple(claims), listening=frozenset(listening))
