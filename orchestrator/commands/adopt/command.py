"""`adopt`: describes a running, hand-installed MinIO in the spec, the lock file and the vault.

It only reads the hosts. The next deploy takes the server over: see phases/takeover.py.
"""

import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, replace

from orchestrator.binaries import Binaries
from orchestrator.commands.adopt.tls import KeptTls, check_addressing, choose_adopted_tls
from orchestrator.connections import Connections
from orchestrator.engines import ENGINES, engine_named
from orchestrator.engines.adoption import Found
from orchestrator.model import Json
from orchestrator.model.errors import Failure, Refusal
from orchestrator.model.layout import Build, Layout
from orchestrator.model.observation import HostFacts
from orchestrator.model.results import Result, TenantAdoption
from orchestrator.model.spec import BinarySource
from orchestrator.phases.observe import observe
from orchestrator.phases.takeover import copy_program
from orchestrator.planning.endpoints import summarised
from orchestrator.planning.layout.pools import natural
from orchestrator.planning.takeover import consequences, needs_shared_drives
from orchestrator.project import Project
from orchestrator.run import Run
from orchestrator.spec import editing, values
from orchestrator.spec.mistakes import Invalid
from orchestrator.state import generate
from orchestrator.state.files import write_atomically

_UNIT = re.compile(r"[A-Za-z0-9_][A-Za-z0-9:_.@\\-]{0,240}")


@dataclass(frozen=True)
class Adopt:
    tenant: str
    hosts: str  # an Ansible pattern
    unit: str


def adopt(run: Run, request: Adopt) -> Result[TenantAdoption]:
    name, spec = request.tenant, run.project.spec
    unit = _check_arguments(run.project, name, request.hosts, request.unit)
    run.project.claim_folder()
    saved = spec.path.read_bytes()
    run.connections.extra_patterns[request.hosts,] = "--hosts"
    hosts = sorted(run.connections.inventory.matches[request.hosts,], key=natural)
    _check_unknown(run, name, hosts)
    run.project.vault.check_can_save()

    run.reporter.step(f"Reading {unit}")
    (adoption,) = filter(None, (engine.adoption() for engine in ENGINES.values()))  # so far, only one has it
    addresses = {host: run.connections.inventory.hosts[host].address for host in hosts}
    fresh = generate.new_secrets(spec.name, name, run.now)
    found = adoption.read(run.connections.hosts.unmanaged(hosts, unit), addresses, fresh)
    layout, origin, inherited = found.layout, found.layout.origin, found.secrets.inherited
    assert origin and inherited
    facts = run.connections.hosts.observe({host: layout.slots(host) for host in hosts}).complete()
    _check_place(run.project, name, layout, facts)
    _check_listeners(run.connections, origin.listen, layout.ports["s3"])
    source, build = _copy_binary(run, found, origin.sha256, hosts[0], facts[hosts[0]].cpu)
    tls = choose_adopted_tls(run, name, layout, found.tls)
    secrets = replace(found.secrets, inherited=replace(inherited, tls=tls.pair, tls_fault=tls.fault))
    layout = replace(layout, id=secrets.id, binary=source, builds={facts[hosts[0]].cpu: build})

    block = _block(layout, found.keys, tls, needs_shared_drives(layout, facts))
    edited = editing.with_tenant(spec.title, saved, name, block)
    tenant = editing.load_edited(spec, f"{unit} on {hosts[0]}", edited).tenants[name]
    undecided = check_addressing(run, tenant, layout, tls)
    if spec.path.read_bytes() != saved:
        raise Refusal.at(spec.title, "it was edited during this run", "run the command again", "busy")
    # The spec goes last: until it names the tenant, running this again starts afresh.
    run.project.vault.save(name, secrets)
    run.project.save_lock({**run.project.lock, name: layout})
    path = spec.path.resolve()
    write_atomically(path, edited, stat.S_IMODE(path.stat().st_mode))

    for note in dict.fromkeys(note for notes in found.notes.values() for note in notes):
        run.reporter.warn(f"{', '.join(host for host in hosts if note in found.notes[host])}: {note}")
    for problem in undecided:
        run.reporter.warn(f"{name} cannot be deployed yet: {problem.problem}. In the spec, {problem.fix}.")
    entry = TenantAdoption(
        unit=origin.unit,
        user=origin.user,
        binary=build.label,
        secret_env=sorted(inherited.env),
        consequences=consequences(layout, secrets, tls.pair is not None),
    )
    return Result({name: summarised(entry, layout, run.connections.inventory)})


def _check_arguments(project: Project, name: str, pattern: str, unit: str) -> str:
    for where, check, text in (("TENANT", values.name, name), ("--hosts", values.host_pattern, pattern)):
        try:
            check(text)
        except Invalid as error:
            raise Refusal.at(where, error.problem, error.fix, "adoption") from None
    if not pattern.strip():
        raise Refusal.at("--hosts", "it is empty", "name a host or group of the inventory", "usage")
    if not _UNIT.fullmatch(unit) or unit.startswith("s3fleet-"):
        problem = "this is not the name of a hand-installed unit"
        raise Refusal.at("--unit", problem, "give a name such as minio.service, without its folder", "usage")
    if project.spec.inventory == "local":
        problem = "`inventory: local` has no systemd units to adopt"
        raise Refusal.at(project.spec.title, problem, "use an Ansible inventory", "unsupported")
    if not project.spec.file:
        problem = "it was given as data, and `adopt` adds the tenant to a file"
        raise Refusal.at(project.spec.title, problem, "open a spec by its path", "unsupported")
    return unit if unit.endswith(".service") else f"{unit}.service"


def _check_unknown(run: Run, name: str, hosts: list[str]) -> None:
    """An adoption that nothing has been done about yet may be made again; any other tenant keeps its name."""
    locked = run.project.lock.get(name)
    stored = run.project.vault.load(name)
    pending = locked.awaits_takeover if locked else bool(stored and stored.inherited)
    if name in run.project.spec.unread:
        where = run.project.spec.bad_files[name][0].where
        raise Refusal.at(where, f"there is a tenant {name} already", "choose another name", "conflict")
    if tenant := run.project.spec.tenants.get(name):
        again = f"to read the server again, first remove {name} from the spec"
        fix = again if pending else "choose another name"
        raise Refusal.at(tenant.where(), f"there is a tenant {name} already", fix, "conflict")
    if (locked or stored) and not pending:
        problem = "the lock file or the vault has a tenant of this name"
        raise Refusal.at(name, problem, "choose another", "conflict")
    observation = observe(run, [name], strict=True, also=hosts)
    if installed := observation.installed(name):
        fix = "put it back in the spec and deploy, or choose another name"
        raise Refusal.at(name, f"it is installed on {', '.join(installed)}", fix, "conflict")
    if observation.unreachable:  # it may be installed there, and then its secrets must not be replaced
        raise Failure(*observation.unreachable.values())


def _check_place(project: Project, name: str, layout: Layout, facts: Mapping[str, HostFacts]) -> None:
    owners = [
        f"tenant {other}"
        for other, locked in project.lock.items()
        if other != name and locked.deployment_id == layout.deployment_id
    ]
    marks = (facts[host].directories[path].mark for host in layout.nodes for path in layout.slots(host))
    owners += [f"tenant {mark.tenant} of fleet {mark.fleet}" for mark in marks if mark]
    if owners:
        raise Refusal.at(name, f"this server's data belongs to {owners[0]}", "deploy that one", "conflict")


def _check_listeners(connections: Connections, listen: Mapping[str, str], port: int) -> None:
    """A server that binds one address goes on doing so, and probes must find it at the host's."""
    for host, bound in listen.items():
        address = connections.inventory.hosts[host].address
        asked = {"targets": [(each, port) for each in (address, bound)]}
        ours, its = connections.hosts.ask("reach", {host: asked}).complete()[host]["attempts"]
        if not set(ours["ips"]) & set(its["ips"]):
            problem = f"the server listens only on {bound}, and s3fleet would call it at {address}"
            fix = f"set s3fleet_address={bound} for {host} in the inventory"
            raise Refusal.at(host, problem, fix, "adoption")


def _copy_binary(run: Run, found: Found, sha256: str, host: str, cpu: str) -> tuple[BinarySource, Build]:
    engine = engine_named(found.layout.engine)
    path = run.project.scratch() / "binaries" / f"{engine.executable}-{sha256[:12]}"
    if not path.exists():
        run.reporter.step(f"Copying its binary from {host}")
        copy_program(run.connections.hosts, {host: found.programs[host]}, sha256, path)
    source = BinarySource("path", str(path.relative_to(run.project.spec.folder)), sha256)
    supply = Binaries(run.project.spec.folder, engine.conda_package, engine.executable)
    build = supply.resolve(source, cpu, None)
    found.check_build(build)
    return source, build


def _block(layout: Layout, keys: Json, tls: KeptTls, shared_drives: bool) -> Json:
    pools = {pool.name: {"hosts": pool.hosts, "paths": pool.directories} for pool in layout.pools}
    optional = {"shared_drives": shared_drives, "tls": tls.names and {"names": tls.names}, **keys}
    return {
        "topology": layout.topology,
        "engine": layout.engine,
        **(pools["main"] if len(pools) == 1 else {"pools": pools}),
        "port": layout.ports["s3"],
        **({"parity": layout.parity} if layout.drive_count > 1 else {}),
        "binary": {"path": layout.binary.location, "sha256": layout.binary.sha256},
        **{key: value for key, value in optional.items() if value},
    }
