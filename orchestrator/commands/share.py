"""`share`: gives a reader a file with which to look at the fleet, lists the readers, and revokes them."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.connectors.session import host_code
from orchestrator.connectors.ssh.route import Route
from orchestrator.engines import ENGINES
from orchestrator.model import ACCESS_SUFFIX, Json
from orchestrator.model.errors import Failure, Problem, Refusal
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import TenantPaths, reader_user
from orchestrator.model.results import ShareResult
from orchestrator.model.spec import BinarySource
from orchestrator.model.wording import listed, merged, plural
from orchestrator.phases.consent import ask
from orchestrator.phases.edge import edge_hosts
from orchestrator.phases.read_access import open_reading
from orchestrator.planning.generations import DURABILITY
from orchestrator.planning.layout.pools import natural
from orchestrator.resources import host_program
from orchestrator.rollout.lease import Leases
from orchestrator.run import Run
from orchestrator.spec import values
from orchestrator.spec.mistakes import Invalid
from orchestrator.state import generate
from orchestrator.state.access_file import ReadAccess, SharedHost, write_access
from orchestrator.state.files import require_folder
from orchestrator.state.lock_file import Lock, lock_path
from orchestrator.templating import render


@dataclass(frozen=True)
class Share:
    reader: str
    out: Path


def share(run: Run, request: Share) -> ShareResult:
    reader, out, project = request.reader, request.out, run.project
    _begin(run, reader)
    if out.suffix.lower() != ACCESS_SUFFIX or out.is_dir():
        fix = f"name a file such as {reader}{ACCESS_SUFFIX}"
        raise Refusal.at("--out", f"it is not a file whose name ends in {ACCESS_SUFFIX}", fix, "usage")
    require_folder(out.parent)
    if not (needed := _hosts_in_use(run)):
        problem, fix = "it has no tenant on a host", "deploy one first; Kubernetes cannot be shared"
        raise Refusal.at(project.spec.title, problem, fix, "not-deployed")
    had = project.readers.get(reader, ())
    with_records = {*project.former_nodes, *(project.locked_edge.left if project.locked_edge else ())}
    seen = _observe(run, {*needed, *with_records, *had})
    if silent := seen.missing(needed):
        raise Failure(*merged(seen.unreachable[host] for host in silent))
    hosts = sorted(needed | (with_records & seen.hosts.keys()), key=natural)
    private, public = generate.new_ssh_key()
    access = ReadAccess(
        project.spec.name,
        reader,
        f"{run.now:%Y-%m-%d}",
        private,
        {host: _shared_host(run, host, seen) for host in hosts},
        _public_lock(run),
        tuple(sorted(project.clusters)),
    )
    earlier = ", and ends the earlier file" if had else ""
    question = (
        f"This lets {reader} see the status and usage of {plural(len(hosts), 'host')}{earlier}. Go ahead?"
    )
    ask(run.reporter, "share", question, None, [], f"let {reader} into {plural(len(hosts), 'host')}")
    keys = dict.fromkeys(host for host in had if host in seen.hosts) | dict.fromkeys(hosts, public)
    with Leases(run.connections.platforms, seen, [], "share", also=keys) as leases:
        # The lock file goes first, so that whatever happens, `--revoke` knows every host that has the key.
        project.save_reader(reader, {*had, *hosts})
        write_access(out, access)
        result = _give(run, leases, seen, reader, keys)
    result.file = str(out)
    if out.resolve().is_relative_to(project.spec.folder.resolve()):
        run.reporter.warn(f"{out} holds a private key, so move it out of this folder before you commit.")
    _prove(run, access, out)
    return result


def revoke(run: Run, reader: str) -> ShareResult:
    _begin(run, reader)
    had = run.project.readers.get(reader, ())
    seen = _observe(run, {*had, *_hosts_in_use(run)})
    readers = _readers_on(run, seen.hosts)
    if not (had or reader in readers):
        if seen.unreachable:
            raise Failure(*merged(seen.unreachable.values()))
        fix = f"the readers are {listed(list(readers))}" if readers else "nobody has read-only access"
        raise Refusal.at("s3fleet share", f"there is no reader {reader}", fix, "not-found")
    ask(
        run.reporter,
        "share --revoke",
        f"This ends {reader}'s access. Go ahead?",
        None,
        [],
        f"revoke {reader}",
    )
    with Leases(run.connections.platforms, seen, [], "share --revoke", also=seen.hosts) as leases:
        return _give(run, leases, seen, reader, dict.fromkeys(seen.hosts))


def list_readers(run: Run, _: None) -> ShareResult:
    _refuse_local(run)
    seen = _observe(run, _hosts_in_use(run).union(*run.project.readers.values()))
    run.reporter.fail(*merged(seen.unreachable.values()))
    return ShareResult(readers=_readers_on(run, seen.hosts))


def _refuse_local(run: Run) -> None:
    if run.project.spec.inventory == "local":
        problem = "local tenants all run as you, so nobody can be let in to look only"
        raise Refusal.at(
            run.project.spec.title, problem, "hand over `s3fleet status --html FILE`", "unsupported"
        )


def _begin(run: Run, reader: str) -> None:
    try:
        values.name(reader)
    except Invalid as error:
        raise Refusal.at("READER", error.problem, error.fix, "usage") from None
    _refuse_local(run)
    run.project.claim_folder()


def _hosts_in_use(run: Run) -> set[str]:
    """With those on which the spec may yet place a tenant, so that the file lasts longer."""
    inventory, hosts = run.connections.inventory, set(edge_hosts(run))
    for tenant in run.project.spec.tenants.values():
        patterns = [pool.hosts for pool in tenant.pools] + ([tenant.gateway.hosts] if tenant.gateway else [])
        hosts.update(*(inventory.matches[pattern] for pattern in patterns if not tenant.kubernetes))
    locked = (host for layout in run.project.lock.values() if not layout.cluster for host in layout.hosts)
    return hosts.union(host for host in locked if host in inventory.hosts)


def _observe(run: Run, hosts: Collection[str]) -> Observation:
    """Those that are still in the inventory."""
    run.connections.include_hosts(hosts)
    known = sorted(host for host in hosts if host in run.connections.inventory.hosts)
    run.reporter.step(f"Reading {plural(len(known), 'host')}")
    answers = run.connections.hosts.observe(dict.fromkeys(known, ()))
    return Observation(answers.replies, answers.problems)


def _by_reader(replies: Mapping[str, Json]) -> dict[str, list[str]]:
    readers: dict[str, list[str]] = {}
    for host in sorted(replies, key=natural):
        for name in replies[host]["readers"]:
            readers.setdefault(name, []).append(host)
    return dict(sorted(readers.items()))


def _readers_on(run: Run, hosts: Collection[str]) -> dict[str, list[str]]:
    return _by_reader(run.connections.hosts.ask("readers", {host: {} for host in hosts}).complete())


def _shared_host(run: Run, name: str, seen: Observation) -> SharedHost:
    """Its host keys came over a connection that was verified."""

    def hops(route: Route) -> tuple[tuple[str, int], ...]:
        return (*(hops(route.jump) if route.jump else ()), (route.hostname, route.port))

    address, route = run.connections.inventory.hosts[name].address, run.connections.access[name].route
    if route and route.proxied:
        run.reporter.warn(
            "Some hosts are behind a bastion or a proxy. The reader needs a login of their own there."
        )
    return SharedHost(address, hops(route) if route else ((address, 22),), seen.hosts[name].host_keys)


def _public_lock(run: Run) -> Lock:
    """Without where programs come from, since a URL may be its own key."""

    def public(layout: Layout) -> Layout:
        origin = layout.origin and replace(layout.origin, flags=())
        return replace(layout, binary=BinarySource(), caddy=None, rclone=None, origin=origin)

    project, edge = run.project, run.project.locked_edge
    layouts = {name: public(layout) for name, layout in project.lock.items() if not layout.cluster}
    deployed = {
        name: replace(each, outgoing=None) for name, each in project.deployed.items() if name in layouts
    }
    return Lock(layouts, deployed, edge and replace(edge, layout=public(edge.layout)), project.former_nodes)


def _service(fleet: str) -> Json:
    """What a host needs for any reader, as its sharing.py takes it."""
    names = {"unit": f"s3fleet-reader-{fleet}", "user": reader_user(fleet)}
    command = (
        TenantPaths(fleet, "").python,
        "-IBS",
        f"/var/lib/s3fleet-reader/{fleet}/reader.py",
        "serve",
        fleet,
    )
    config = {
        "health": {
            n: {"read-write": e.write_health_path, "read-only": e.health_path} for n, e in ENGINES.items()
        },
        # A key's value is masked.
        "settings": [
            DURABILITY,
            *(n for e in ENGINES.values() for n in (e.sync_variable, e.key_variable) if n),
        ],
    }
    files = {f"s3fleet_host/{name}": text for name, text in host_code().items()}
    return {
        **names,
        "guard": host_program("start_guard.py"),
        "files": {**files, "reader.py": host_program("reader.py"), "config.json": json.dumps(config)},
        "units": {
            f"{names['unit']}.socket": render("reader/socket.j2", fleet=fleet, **names),
            f"{names['unit']}@.service": render("reader/service.j2", fleet=fleet, command=command),
        },
    }


def _give(
    run: Run, leases: Leases, seen: Observation, reader: str, keys: Mapping[str, str | None]
) -> ShareResult:
    """Each host its key, or with None, takes the reader's away."""
    run.reporter.step(f"Updating {plural(len(keys), 'host')}")
    service = _service(run.project.spec.name)
    requests = {host: {**service, "reader": reader, "key": key} for host, key in keys.items()}
    answers = run.connections.hosts.share(leases.proof, requests)
    run.reporter.fail(*merged(answers.problems.values()))
    had, known = run.project.readers.get(reader, ()), run.connections.inventory.hosts
    if gone := [host for host in had if host not in known]:
        run.reporter.warn(f"{listed(gone)} left the inventory, and may still take {reader}'s earlier key.")
    revoking = not any(keys.values())
    silent = {host for host in seen.unreachable if host in had or (revoking and not had)}
    problem, fix = (
        f"it does not answer, so {reader}'s earlier file may still work there",
        "run this again once it is back",
    )
    run.reporter.fail(*merged(Problem(host, problem, fix, "unreachable") for host in sorted(silent)))
    remaining = {*(host for host, key in keys.items() if key), *answers.problems, *silent}
    if run.project.save_reader(reader, remaining) or not revoking:
        run.reporter.notice(f"Wrote {lock_path(run.project.spec).name}; commit it.")
    return run.reporter.so_far(ShareResult(readers=_by_reader(answers.replies)))


def _prove(run: Run, access: ReadAccess, file: Path) -> None:
    run.reporter.step("Trying the file on each host")
    connections = run.connections
    with open_reading(access, file, run.reporter, connections.forks, connections.timeout, run) as own:
        faults = own.connections.hosts.observe(dict.fromkeys(access.hosts, ())).problems
    fix = f"have sshd let {reader_user(access.fleet)} in by its ~/.ssh/authorized_keys; see AllowUsers"
    run.reporter.fail(
        *merged(
            replace(each, problem=f"the file does not work: {each.problem}", fix=fix)
            for each in faults.values()
        )
    )
