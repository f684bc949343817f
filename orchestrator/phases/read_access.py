"""A run from a file that `share` made. What the hosts say stands in for the spec and the lock file."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from orchestrator.connections import Connections
from orchestrator.connectors.reader import reader_inventory
from orchestrator.engines import engine_named
from orchestrator.model.events import Reporter
from orchestrator.model.health import DriveReport, Reading, ServerReport
from orchestrator.model.layout import Deployed, Layout, LockedEdge
from orchestrator.model.observation import Directory, HostFacts, Observation
from orchestrator.model.paths import EDGE, SERVER
from orchestrator.model.spec import BackupSpec, Spec, StoreSpec, Tenant
from orchestrator.model.wording import listed, plural
from orchestrator.planning.assessment import Readings
from orchestrator.planning.endpoints import peer_addresses
from orchestrator.project import Project, is_selected
from orchestrator.run import Run
from orchestrator.state.access_file import ReadAccess
from orchestrator.state.lock_file import Lock
from orchestrator.state.secret_store import SecretStore

UNCHECKED = (
    "Without keys, no write or read was tried, so a tenant is at best `up` and never `healthy`. Also "
    "unchecked: whether its servers use or are healing each drive, its buckets, policies and encryption key, "
    "requests through the edge, its CA's expiry, and the spec."
)


@contextmanager
def open_reading(
    access: ReadAccess,
    file: Path,
    reporter: Reporter,
    forks: int,
    timeout: float,
    operator: Run | None = None,
) -> Iterator[Run]:
    """An `operator` tries the file, and gets past any bastion in their own way."""
    known_hosts = operator.project.spec.known_hosts if operator else None
    spec = Spec(file.absolute(), access.fleet, {}, known_hosts=known_hosts, file=file)
    project = Project(spec, SecretStore(spec, reporter.notice), access=access)
    project.assume(spec, access.lock)
    with tempfile.TemporaryDirectory(prefix="s3fleet-") as folder:
        loaded = reader_inventory(access, Path(folder), operator.connections.access if operator else {})
        with closing(Connections(project, reporter, forks, timeout, loaded)) as connections:
            yield Run(project, connections, reporter)


def look(run: Run, globs: Collection[str]) -> Observation:
    """Reads every host, since any may have a tenant that is newer than the file."""
    access = run.project.access
    assert access
    run.reporter.step(f"Reading {plural(len(access.hosts), 'host')}")
    answers = run.connections.hosts.observe(dict.fromkeys(access.hosts, ()))
    seen = Observation(answers.replies, answers.problems)
    lock = _lock_of(access, seen, int(run.now.timestamp()))
    named = (
        host
        for each in (*lock.layouts.values(), *([lock.edge.layout] if lock.edge else ()))
        for host in each.hosts
    )
    beyond = {host: run.connections.lacking(host) for host in named if host not in access.hosts}
    hosts = {host: _with_every_drive(host, facts, lock) for host, facts in seen.hosts.items()}
    seen = Observation(hosts, {**seen.unreachable, **beyond})
    run.project.assume(_spec_of(run.project.spec, lock, seen), lock)
    if not globs or not any(is_selected(name, globs) for name in lock.layouts):
        run.reporter.fail(*answers.problems.values())  # each may hide tenants
    run.reporter.warn(
        f"This file covers the {plural(len(access.hosts), 'host')} that the fleet had on {access.made}, "
        "and misses any tenant that is wholly on others."
    )
    if access.in_clusters:
        run.reporter.warn(f"It cannot show the tenants on Kubernetes: {listed(access.in_clusters)}.")
    return seen


def _with_every_drive(host: str, facts: HostFacts, lock: Lock) -> HostFacts:
    """A host tells a reader only of the drives that its own manifests name."""
    paths = (path for layout in lock.layouts.values() for path in layout.slots(host))
    unseen = {path: Directory(path, "", fault="the host has no record of it") for path in paths}
    return replace(facts, directories={**unseen, **facts.directories})


def _lock_of(access: ReadAccess, seen: Observation, now: int) -> Lock:
    """The file's own entry counts only while a host that could have that tenant is silent or damaged."""
    then = access.lock
    layouts = {name: each for name, each in then.layouts.items() if seen.seen_by(name).missing(each.hosts)}
    deployed = {name: then.deployed[name] for name in layouts if name in then.deployed}
    for name in seen.tenants:
        newest = seen.newest(name)
        assert newest
        url = next((route.public.url for route in seen.routes(name).values() if route.public), None)
        before = then.deployed.get(name) if then.edge and seen.missing(then.edge.layout.hosts) else None
        since = min(filter(None, (found.since for found in seen.members(name).values())), default=None)
        layouts[name] = newest.layout
        deployed[name] = Deployed(
            "", "", public_url=url or (before.public_url if before else None), since=since
        )
    edge = then.edge
    if serving := seen.newest(EDGE):
        left = {host: now for host in (edge.layout.hosts if edge else ()) if host not in serving.layout.hosts}
        edge = LockedEdge(
            serving.layout, edge.joined if edge else {}, {**(edge.left if edge else {}), **left}
        )
    return Lock(layouts, deployed, edge, then.former_nodes | dict.fromkeys(seen.hosts, now))


def _spec_of(blank: Spec, lock: Lock, seen: Observation) -> Spec:
    """Of the tenants that are deployed, as far as `status` and `usage` ask."""
    tenants, stores = {}, {}
    for name, layout in sorted(lock.layouts.items()):
        if seen.state(name) in ("destroyed", "purging"):
            continue
        public = next((route.public for route in seen.routes(name).values() if route.public), None)
        tenant = Tenant(
            name, layout.topology, (), publish=bool(public), access=public.access if public else "open"
        )
        first = seen.hosts.get(layout.nodes[0])
        if (job := first.backups.get(name) if first else None) and job.store:
            stores[job.store] = StoreSpec(job.store, "")
            tenant = replace(tenant, backup=BackupSpec(job.store, job.state["every"], 0))
        tenants[name] = tenant
    return replace(blank, tenants=tenants, stores=stores)


def readings_of(run: Run, names: Collection[str], seen: Observation) -> dict[str, Readings]:
    """Each host asks its own servers, and tells of its own drives."""
    asked = {host: [name for name in names if name in facts.tenants] for host, facts in seen.hosts.items()}
    answers = run.connections.hosts.ask(
        "health", {host: {"tenants": own} for host, own in asked.items() if own}
    )
    run.reporter.fail(*answers.problems.values())
    found: dict[str, Readings] = {}
    for name in names:
        layout, readings = run.project.lock[name], {}
        for host in (host for host in seen.seen_by(name).members(name) if host in answers.replies):
            for role, said in answers.replies[host]["tenants"].get(name, {}).items():
                serves = role == SERVER and said.get("service") in ("read-write", "read-only")
                report = drives_on_host(run, layout, host, seen) if serves else None
                readings[host, role] = Reading(said.get("service"), report, said.get("fault"))
        found[name] = readings
    return found


def drives_on_host(run: Run, layout: Layout, host: str, seen: Observation) -> ServerReport:
    """As the host sees them, for when its server cannot be asked."""
    by_url = len(layout.nodes) > 1 or layout.topology == "distributed"
    address = peer_addresses(layout, run.connections.inventory)[host].lower() if by_url else None
    # An engine that keeps whole copies names its deployment on one drive only.
    ours = {layout.deployment_id, *[None] * (not engine_named(layout.engine).capabilities.parity)}
    drives = []
    for path in layout.slots(host):
        found = seen.directory(host, path)
        is_ours = found and not (found.fault or found.empty) and found.deployment_id in ours
        drives.append(DriveReport(address, path, "ok" if is_ours else "offline"))
    return ServerReport(tuple(drives))
