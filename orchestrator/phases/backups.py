"""Opens a tenant's backups, and the tenant itself, from this machine."""

import platform
import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.backup.rclone import StoreError
from orchestrator.backup.repository import Damaged, NewerFormat, Repository
from orchestrator.backup.source import Source
from orchestrator.backup.state import reason
from orchestrator.copier.versions import from_drive
from orchestrator.model import results
from orchestrator.model.backup import RCLONE, Entry, Remote, Snapshot, time_of, until
from orchestrator.model.errors import Code, Failure, FleetError, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import TenantPaths
from orchestrator.model.secrets import BackupKey
from orchestrator.model.spec import StoreSpec
from orchestrator.phases.binaries import Pins
from orchestrator.phases.copying import drive_search, tenant_store
from orchestrator.phases.in_use import InUse, as_deployed
from orchestrator.phases.moments import parse_moment
from orchestrator.planning.backups import remote_of
from orchestrator.probes.drive_search import Search
from orchestrator.project import Project
from orchestrator.run import Run
from orchestrator.s3.errors import ProbeError
from orchestrator.services.backup import host_remote


def life_of(layout: Layout) -> str:
    return f"{layout.id}/{layout.deployment_id or ''}"


def state_folder(project: Project, name: str) -> Path:
    """For a tenant whose backups this machine takes."""
    root = project.root or str(project.spec.folder / ".s3fleet")
    return Path(TenantPaths(project.spec.name, name, root).backup_state)


def summary(snapshot: Snapshot, store: str) -> results.Backup:
    buckets = snapshot.buckets.values()
    return results.Backup(
        snapshot.id,
        time_of(snapshot.id),
        objects=sum(bucket.objects for bucket in buckets),
        bytes=sum(bucket.bytes for bucket in buckets),
        copied_bytes=snapshot.copied_bytes,
        versions=sum(bucket.versions for bucket in buckets),
        store=store,
        missing=snapshot.missing,
    )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns what the copying code raises into failures that say what to do."""
    try:
        yield
    except ProbeError as error:
        where, _, problem = str(error).partition(": ")
        code: Code = "unreachable" if error.kind == "connection" else "backup"
        fix = "see `s3fleet status`, then run the command again"
        if isinstance(error, NewerFormat):
            fix, code = "upgrade s3fleet", "upgrade"
        elif isinstance(error, Damaged):
            fix = f"choose another backup with --at; `s3fleet backup {name} --repair` takes a whole one"
        elif isinstance(error, StoreError):
            fix = "check the store and its entry in `backup_stores`, then run the command again"
        raise Failure.at(where if problem else name, problem or where, fix, code) from None
    except sqlite3.OperationalError as error:
        fix = "point TMPDIR at a folder with more room"
        raise Failure.at("the temporary list of objects", reason(error), fix, "file") from None


@dataclass
class LiveTenant:
    served: InUse
    source: Source
    search: Search | None

    def unsearched(self) -> list[str]:
        """As in backup/hidden_keys.py: one drive more than the parity, of each set, has every key."""
        layout, unread = self.served.layout, self.search.unread() if self.search else set()
        for pool in layout.pools:
            for members in pool.sets:
                if len(set(members) - unread) <= layout.parity:
                    where = ", ".join(sorted({host for host, _ in unread}))
                    return [f"any keys that its listings hide: too few drives could be searched on {where}"]
        return []


@contextmanager
def live_tenant(run: Run, name: str, *, writable: bool = False) -> Iterator[LiveTenant]:
    run.project.require(name)
    served = as_deployed(run, name)
    store, search = tenant_store(run, name, served, writable=writable), drive_search(run, name, served.layout)

    def hidden(bucket: str) -> Iterator[Entry]:
        for found, _ in search.find(bucket=bucket) if search else ():
            for version in (version for versions in found.values() for version in versions):
                yield from_drive(version.name.partition("/")[2], asdict(version))

    with closing(store.wire):
        yield LiveTenant(served, Source(store, served.layout.engine, hidden), search)


def backup_key(project: Project, name: str) -> BackupKey:
    secrets = project.vault.load(name) if project.vault.has(name) else None
    if key := (secrets and secrets.backup) or project.vault.kept_backup_key(name):
        return key
    project.require(name)
    tenant = project.spec.tenants.get(name)
    if tenant and tenant.backup:
        raise Refusal.at(
            name, "its backups are not set up", f"run `s3fleet deploy -t {name}`", "not-deployed"
        )
    raise Refusal.at(name, "it has no backups", "give it `backup: {to: STORE}`, and deploy", "not-found")


def stores_of(project: Project, name: str, key: BackupKey) -> list[StoreSpec]:
    """The latest first. The spec's may be one that was renamed, or that the backups were copied to."""
    tenant, declared = project.spec.tenants.get(name), project.spec.stores
    names = dict.fromkeys([*([tenant.backup.store] if tenant and tenant.backup else ()), *key.stores])
    if stores := [declared[each] for each in names if each in declared]:
        return stores
    problem = f"its backups are in store {key.stores[0]}, which has left the spec"
    raise Refusal.at(name, problem, "put that back in `backup_stores`", "not-found")


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 18):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
    source.close()


def _forward(run: Run, listener: socket.socket, host: str, port: int) -> None:
    with suppress(OSError):
        while True:
            near = listener.accept()[0]
            far = run.connections.hosts.dial(host, "127.0.0.1", port)
            for ends in ((near, far), (far, near)):
                threading.Thread(target=_pass_on, args=ends, daemon=True).start()


def remote_for(run: Run, store: StoreSpec, key: str, opened: ExitStack | None = None) -> Remote:
    """With `opened`, a host behind a bastion is reached through this run's own connection."""
    refuse_if(store.bad_files)
    connections, host_keys = run.connections, tuple[str, ...]()
    if store.host and not connections.inventory.local:
        connections.include_hosts([store.host])
        if store.host not in connections.inventory.hosts:
            raise Refusal.at(
                store.where, f"{store.host} is not a host", "name one of the inventory", "inventory"
            )
        host_keys = connections.hosts.observe({store.host: ()}).complete()[store.host].host_keys
        if opened and connections.hosts.behind_bastion(store.host):
            listener = opened.enter_context(socket.create_server(("127.0.0.1", 0)))
            opened.callback(listener.shutdown, socket.SHUT_RDWR)
            port = connections.inventory.hosts[store.host].ssh_port or 22
            threading.Thread(target=_forward, args=(run, listener, store.host, port), daemon=True).start()
            return host_remote(store, key, "127.0.0.1", listener.getsockname()[1], host_keys)
    return remote_of(store, key, connections.inventory, host_keys)


@contextmanager
def repository(run: Run, name: str, store: StoreSpec, key: str, keep: int = 0) -> Iterator[Repository]:
    run.reporter.step(f"Opening store {store.name}")
    pins, cpu = Pins(run.project, Observation()), platform.machine()
    program = pins.fetch(name, RCLONE, pins.rclone_builds(name, [cpu])[cpu])
    with ExitStack() as opened:
        remote = remote_for(run, store, key, opened)
        yield opened.enter_context(
            closing(Repository(str(program.absolute()), remote, run.reporter.stop_if_cancelled, keep))
        )


@contextmanager
def all_backups(run: Run, name: str) -> Iterator[dict[str, Repository]]:
    """Where each is, by id, oldest first. A former store that is away is only a warning."""
    key, found = backup_key(run.project, name), dict[str, Repository]()
    with ExitStack() as opened:
        for place, store in enumerate(stores_of(run.project, name, key)):
            try:
                each = opened.enter_context(repository(run, name, store, key.key))
                found = dict.fromkeys(each.ids(), each) | found
            except (StoreError, FleetError) as error:
                if not place:
                    raise
                run.reporter.warn(f"Older backups may be in {store.name}, which cannot be read: {error}")
        yield dict(sorted(found.items()))


def choose(run: Run, name: str, ids: list[str], at: str | datetime | None) -> str:
    """The newest at or before a time, or the one with that id."""
    if not ids:
        fix = f"check the store's entry in `backup_stores`, or take one with `s3fleet backup {name}`"
        raise Refusal.at(name, "its store holds no backup of it", fix, "not-found")
    if at is None:
        return (until(ids, run.now.timestamp()) or ids)[-1]
    moment = parse_moment("--at", at, run.now)  # an id is a time too
    if earlier := [each for each in ids if time_of(each) <= moment]:
        return earlier[-1]
    problem = f"{name} has no backup from {moment.astimezone(UTC):%F %T} UTC or before"
    raise Refusal.at(
        "--at", problem, f"its oldest is {ids[0]}; see `s3fleet backup {name} --list`", "not-found"
    )
