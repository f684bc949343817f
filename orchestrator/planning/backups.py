"""Adds a tenant's backups to its plan, and refuses a store that would be lost with the tenant."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from orchestrator.engines import engine_named
from orchestrator.model.backup import RCLONE, Remote
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Instance
from orchestrator.model.inventory import Inventory
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.orders import Backup, Order
from orchestrator.model.plan import Plan, Step, Verify, Write
from orchestrator.model.results import Change
from orchestrator.model.secrets import pem_blocks
from orchestrator.model.spec import StoreSpec
from orchestrator.model.wording import format_duration
from orchestrator.planning.endpoints import endpoints
from orchestrator.services import backup


def runs_on_hosts(layout: Layout, inventory: Inventory) -> bool:
    return layout.platform.host_code and not inventory.local


def remote_of(store: StoreSpec, key: str, inventory: Inventory, host_keys: tuple[str, ...]) -> Remote:
    if not store.host:
        return backup.bucket_remote(store, key)
    if inventory.local:
        return backup.local_remote(store, key)
    host = inventory.hosts[store.host]
    return backup.host_remote(store, key, host.address, host.ssh_port or 22, host_keys)


def _devices(layout: Layout, seen: Observation) -> set[tuple[str, str]]:
    return {(seen.hosts[host].machine, drive.device) for (host, _), drive in seen.drives(layout).items()}


def store_faults(
    instance: Instance,
    store: StoreSpec,
    others: Mapping[str, Layout],
    inventory: Inventory,
    seen: Observation,
) -> Iterator[Problem]:
    """`others` are the fleet's tenants, one of which may be the store."""
    name, layout, secrets = instance.tenant.name, instance.layout, instance.secrets
    where, elsewhere = instance.tenant.where("backup", "to"), "choose a store that would outlast the tenant"
    own_drives = Problem(where, f"store {store.name} is on {name}'s own drives", elsewhere, "unsafe")
    if store.keys:
        if store.keys.access_key in {keys.access_key for keys in (secrets.root, *secrets.users.values())}:
            problem = f"{name} holds the keys of store {store.name}, so its clients could delete its backups"
            yield Problem(where, problem, "give the store keys of its own", "unsafe")
        url = urlsplit(store.url)
        has_own_ca = pem_blocks(secrets.authority.certificate) <= pem_blocks(store.ca or "")
        if has_own_ca and (url.port or 443) in layout.ports.values():  # by whatever name
            yield own_drives
        for other, its in {**others, name: layout}.items():
            places = {(at.address.lower(), at.port) for at in endpoints(its, inventory).values()}
            address = "127.0.0.1" if url.hostname == "localhost" else url.hostname
            is_store = (address, url.port or 443) in places or url.hostname == its.public_name
            # Local tenants all share this machine's disk, and are for tests.
            if is_store and (
                other == name or (not inventory.local and _devices(its, seen) & _devices(layout, seen))
            ):
                yield own_drives
    elif store.host not in inventory.hosts:
        yield Problem(
            store.where, f"{store.host} is not a host", "name one host of the inventory", "inventory"
        )
    elif inventory.local:
        if instance.local and f"{store.path}/".startswith(f"{instance.paths.root}/"):
            yield own_drives
    elif found := seen.directory(store.host, store.path):
        device = seen.hosts[store.host].machine, found.device
        if not found.missing_mount and device in _devices(layout, seen):
            yield own_drives


def store_outages(store: StoreSpec, seen: Observation) -> list[Problem]:
    """These fail a command, but hold up no change to the tenant."""
    problems = [*store.bad_files, *filter(None, [seen.unreachable.get(store.host)])]
    if (found := seen.directory(store.host, store.path)) and found.missing_mount:
        problems.append(Problem(store.host, f"{found.missing_mount} is not mounted", "mount it", "drive"))
    return [replace(each, problem=f"{each.problem}; store {store.name} takes no backup") for each in problems]


def _digest(job: Backup) -> str:
    """As the host's backups.py reckons it."""
    return hashlib.sha256(json.dumps([job.files, job.units], sort_keys=True).encode()).hexdigest()


def _wanted(instance: Instance, trust: str, remote: Remote, seen: Observation) -> dict[str, Backup]:
    first, *rest = instance.layout.nodes
    hides_keys = engine_named(instance.layout.engine).capabilities.keys_are_paths
    return {
        host: backup.job(
            instance, host, trust, hides_keys, remote if host == first else None, seen.hosts[host].cpu
        )
        for host in (first, *(rest if hides_keys else ()))
    }


def _host_keys(name: str, store: StoreSpec, seen: Observation) -> tuple[str, ...]:
    """While a store's host is away, the tenant's new keys must still reach its job."""
    if store.host in seen.hosts:
        return seen.hosts[store.host].host_keys
    jobs = (facts.backups[name] for facts in seen.hosts.values() if name in facts.backups)
    return next((job.host_keys for job in jobs if job.store == store.name), ())


def with_backups(
    plan: Plan,
    instance: Instance,
    trust: str,
    store: StoreSpec | None,
    inventory: Inventory,
    seen: Observation,
) -> Plan:
    name, spec, key, layout = plan.name, instance.tenant.backup, instance.secrets.backup, instance.layout
    steps: list[Step] = []
    changes, wanted, uploads = [], {}, dict(plan.uploads)
    if spec and store and key:
        if store.bad_files:
            return plan
        if store.host in seen.hosts and not inventory.local and not store_outages(store, seen):
            access = backup.store_access(store, key.key)
            if seen.hosts[store.host].stores.get(access.user) != f"{access.folder} {access.key}":
                changes.append(Change(store.host, f"make a folder for its backups, {access.folder}"))
                steps.append(Write("opening the store", {store.host: Order(access)}))
        if runs_on_hosts(layout, inventory):
            wanted = _wanted(
                instance, trust, remote_of(store, key.key, inventory, _host_keys(name, store, seen)), seen
            )
            first = seen.hosts[layout.nodes[0]]
            if (build := layout.rclone_builds[first.cpu]).sha256 not in first.binaries:
                uploads[layout.nodes[0]] = {**uploads.get(layout.nodes[0], {}), RCLONE: build}
    orders = {}
    for host in (host for host in layout.nodes if host in seen.hosts):
        job, has = wanted.get(host), seen.hosts[host].backups.get(name)
        if has and not job:
            orders[host] = Order(Backup())
            changes.append(Change(host, "stop taking backups; those in the store stay"))
        elif job and spec and (not has or has.digest != _digest(job) or RCLONE in uploads.get(host, ())):
            orders[host] = Order(job)
            every, keep = format_duration(spec.every), format_duration(spec.keep)
            what = f"back it up to {spec.store} every {every}, and keep each backup for {keep}"
            changes.append(Change(host, what if job.check else "search its drives for each backup"))
    if not changes:
        return plan
    steps += [Write("setting up its backups", orders)] * bool(orders)
    every_step = (*(plan.steps or [Verify(final=True)]), *steps)
    return replace(plan, changes=(*plan.changes, *changes), steps=every_step, uploads=uploads)
