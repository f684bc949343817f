"""`adopt`: describes a running, hand-installed MinIO in the spec, the lock file and the vault.

It only reads the hosts. The next deploy takes the server over: see steps/takeover.py.
"""

import re
import stat
from collections.abc import Mapping
from dataclasses import replace

from orchestrator.binaries import Binaries
from orchestrator.commands.adopt.tls import KeptTls, check_addressing, choose_adopted_tls
from orchestrator.engines import engine_named
from orchestrator.engines.minio.adoption import cluster, settings
from orchestrator.engines.minio.adoption import node as minio_node
from orchestrator.engines.minio.adoption.node import Node
from orchestrator.engines.minio.adoption.settings import Report
from orchestrator.model.build import Build
from orchestrator.model.errors import Failure, Problem, Refusal, refuse_if
from orchestrator.model.events import Json
from orchestrator.model.layout import Layout
from orchestrator.model.observation import HostFacts
from orchestrator.model.secrets import Inheritance, TenantSecrets
from orchestrator.model.spec import BinarySource
from orchestrator.phases import minio_reading
from orchestrator.phases.endpoints import summary, urls
from orchestrator.phases.observe import survey
from orchestrator.planning.layout.pools import natural
from orchestrator.planning.takeover import consequences, needs_shared_drives
from orchestrator.platforms.unmanaged import UnmanagedService, copy_program
from orchestrator.run import Fleet
from orchestrator.spec import editing, values
from orchestrator.spec.mistakes import Invalid
from orchestrator.state import generate
from orchestrator.state.files import write_atomically

_ENGINE = "minio"
_UNIT = re.compile(r"[A-Za-z0-9_][A-Za-z0-9:_.@\\-]{0,240}")


def adopt(fleet: Fleet, name: str, pattern: str, unit: str) -> None:
    fleet.claim_folder()
    saved = fleet.spec.path.read_bytes()
    unit = _check_arguments(fleet, name, pattern, unit)
    fleet.extra_patterns[pattern,] = "--hosts"
    hosts = sorted(fleet.inventory.matches[pattern,], key=natural)
    _check_unknown(fleet, name, hosts)
    fleet.store.check_can_save()

    fleet.reporter.step(f"Reading {unit}")
    service = UnmanagedService(fleet.hosts, hosts, unit)
    nodes = minio_reading.read_nodes(service, hosts)
    cluster.check_agreement(nodes)
    named = minio_reading.find_hosts(fleet.hosts, nodes)
    pools, deployment = minio_reading.read_pools(service, nodes, named)
    report = minio_reading.read_report(fleet.hosts, nodes)

    node = nodes[hosts[0]]
    console = node.settings.console
    peer_names = {
        host: n for n, host in named.items() if n and n != fleet.inventory.hosts[host].address.lower()
    }
    layout = Layout(
        id="",
        engine=_ENGINE,
        topology="distributed" if len(hosts) > 1 else "standalone",
        pools=pools,
        parity=report.parity,
        ports={"s3": node.settings.port, **({"console": console[1]} if console and console[1] else {})},
        deployment_id=deployment,
        origin=settings.origin_of(nodes, peer_names, report),
    )
    facts, answers = fleet.hosts.observe({host: layout.slots(host) for host in hosts})
    answers.complete()
    _check_place(fleet, name, layout, facts)
    _check_listeners(fleet, nodes)
    source, build = _copy_binary(fleet, hosts[0], node, facts[hosts[0]].cpu)
    tls = choose_adopted_tls(fleet, name, layout, nodes)
    secrets = _secrets(fleet, name, nodes, report, tls)
    layout = replace(layout, id=secrets.id, binary=source, builds={facts[hosts[0]].cpu: build})

    where = str(fleet.options.file)
    block = _block(layout, node, report, tls, needs_shared_drives(layout, facts))
    edited = editing.with_tenant(where, saved, name, block)
    tenant = editing.load_edited(fleet.spec, f"{unit} on {hosts[0]}", edited).tenants[name]
    undecided = check_addressing(fleet, tenant, layout, tls)
    if fleet.spec.path.read_bytes() != saved:
        raise Refusal(Problem(where, "it was edited during this run", "run the command again", "busy"))
    # The spec goes last: until it names the tenant, running this again starts afresh.
    fleet.store.save(name, secrets)
    fleet.save_lock({**fleet.lock, name: layout})
    path = fleet.spec.path.resolve()
    write_atomically(path, edited, stat.S_IMODE(path.stat().st_mode))

    _warn(fleet, service, nodes)
    for problem in undecided:
        fleet.reporter.warn(f"{name} cannot be deployed yet: {problem.problem}. In the spec, {problem.fix}.")
    assert secrets.inherited
    fleet.outcome.tenant(name).update(
        summary(layout),
        **urls(layout, fleet.inventory),
        unit=node.unit.name,
        user=node.process.user,
        binary=build.label,
        secret_env=sorted(secrets.inherited.env),
        consequences=consequences(layout, secrets, secrets.inherited.tls is not None),
    )


def _check_arguments(fleet: Fleet, name: str, pattern: str, unit: str) -> str:
    for where, check, text in (("TENANT", values.name, name), ("--hosts", values.host_pattern, pattern)):
        try:
            check(text)
        except Invalid as error:
            raise Refusal(Problem(where, error.problem, error.fix, "adoption")) from None
    if not pattern.strip():
        raise Refusal(Problem("--hosts", "it is empty", "name a host or group of the inventory", "usage"))
    if not _UNIT.fullmatch(unit) or unit.startswith("s3fleet-"):
        problem = "this is not the name of a hand-installed unit"
        raise Refusal(
            Problem("--unit", problem, "give a name such as minio.service, without its folder", "usage")
        )
    if fleet.spec.inventory == "local":
        problem = "`inventory: local` has no systemd units to adopt"
        raise Refusal(Problem(str(fleet.options.file), problem, "use an Ansible inventory", "unsupported"))
    return unit if unit.endswith(".service") else f"{unit}.service"


def _check_unknown(fleet: Fleet, name: str, hosts: list[str]) -> None:
    """An adoption that nothing has been done about yet may be made again; any other tenant keeps its name."""
    locked = fleet.lock.get(name)
    stored = fleet.store.load(name)
    pending = locked.awaits_takeover if locked else bool(stored and stored.inherited)
    if name in fleet.spec.tenants:
        fix = (
            f"to read the server again, first remove {name} from the spec"
            if pending
            else "choose another name"
        )
        raise Refusal(
            Problem(fleet.spec.tenants[name].where(), f"there is a tenant {name} already", fix, "conflict")
        )
    if (locked or stored) and not pending:
        raise Refusal(
            Problem(
                name, "the lock file or the vault has a tenant of this name", "choose another", "conflict"
            )
        )
    observation = survey(fleet, [name], strict=True, also=hosts)
    if observation.installed(name):
        fix = "put it back in the spec and deploy, or choose another name"
        raise Refusal(
            Problem(name, f"it is installed on {', '.join(observation.installed(name))}", fix, "conflict")
        )
    if observation.unreachable:  # it may be installed there, and then its secrets must not be replaced
        raise Failure(*observation.unreachable.values())


def _check_place(fleet: Fleet, name: str, layout: Layout, facts: Mapping[str, HostFacts]) -> None:
    owners = [
        f"tenant {other}"
        for other, locked in fleet.lock.items()
        if other != name and locked.deployment_id == layout.deployment_id
    ]
    marks = (facts[host].directories[path].mark for host in layout.nodes for path in layout.slots(host))
    owners += [f"tenant {mark.tenant} of fleet {mark.fleet}" for mark in marks if mark]
    refuse_if(
        [
            Problem(name, f"this server's data belongs to {owner}", "deploy that one", "conflict")
            for owner in owners[:1]
        ]
    )


def _check_listeners(fleet: Fleet, nodes: Mapping[str, Node]) -> None:
    """A server that binds one address goes on doing so, and probes must find it at the host's."""
    for host, node in ((host, node) for host, node in nodes.items() if node.settings.listen):
        address, bound = fleet.inventory.hosts[host].address, node.settings.listen
        asked = {"targets": [(each, node.settings.port) for each in (address, bound)]}
        ours, its = fleet.hosts.ask("reach", {host: asked}).complete()[host]["attempts"]
        if not set(ours["ips"]) & set(its["ips"]):
            problem = f"the server listens only on {bound}, and s3fleet would call it at {address}"
            raise Refusal(
                Problem(host, problem, f"set s3fleet_address={bound} for {host} in the inventory", "adoption")
            )


def _copy_binary(fleet: Fleet, host: str, node: Node, cpu: str) -> tuple[BinarySource, Build]:
    sha256, engine = node.process.sha256, engine_named(_ENGINE)
    path = fleet.scratch() / "binaries" / f"{engine.executable}-{sha256[:12]}"
    if not path.exists():
        fleet.reporter.step(f"Copying its binary from {host}")
        copy_program(fleet.hosts, {host: f"/proc/{node.process.pid}/exe"}, sha256, path)
    source = BinarySource("path", str(path.relative_to(fleet.spec.folder)), sha256)
    build = Binaries(fleet.spec.folder, engine.conda_package, engine.executable).resolve(source, cpu, None)
    settings.check_release(host, build, node)
    return source, build


def _secrets(
    fleet: Fleet, name: str, nodes: Mapping[str, Node], report: Report, tls: KeptTls
) -> TenantSecrets:
    secrets, node = generate.new_secrets(fleet.spec.name, name, fleet.now), next(iter(nodes.values()))
    root = node.settings.root
    if not settings.has_default_keys(node):
        secrets = replace(secrets, root=root)
    elif report.root_has_service_accounts:  # they would stop working if root were renamed
        secrets = replace(secrets, root=replace(secrets.root, access_key=root.access_key))
    inherited = Inheritance(
        root=root,
        env=settings.divide_env(node)[1],
        tls=tls.pair,
        trust="".join(sorted({each.settings.cas for each in nodes.values()})),
        had_tls=bool(node.settings.certificate),
        tls_fault=tls.fault,
        fingerprints={host: secrets.mask(each.fingerprint) for host, each in nodes.items()},
        report=secrets.mask(repr(report)),
    )
    return replace(secrets, inherited=inherited)


def _block(layout: Layout, node: Node, report: Report, tls: KeptTls, shared_drives: bool) -> Json:
    pools = {pool.name: {"hosts": pool.hosts, "paths": pool.directories} for pool in layout.pools}
    optional = {
        "shared_drives": shared_drives,
        "region": report.region,
        "console": node.settings.console is not None,
        "limits": settings.limits_of(node),
        "tls": tls.names and {"names": tls.names},
        "env": settings.divide_env(node)[0],
    }
    return {
        "topology": layout.topology,
        "engine": layout.engine,
        **(pools["main"] if len(pools) == 1 else {"pools": pools}),
        "port": layout.ports["s3"],
        **({"parity": layout.parity} if layout.drive_count > 1 else {}),
        "binary": {"path": layout.binary.location, "sha256": layout.binary.sha256},
        **{key: value for key, value in optional.items() if value},
    }


def _warn(fleet: Fleet, service: UnmanagedService, nodes: Mapping[str, Node]) -> None:
    notes: dict[str, list[str]] = {}
    for host, node in nodes.items():
        for note in (
            *minio_node.differences(node, service.files[host]),
            *settings.limits_left_out(node),
        ):
            notes.setdefault(note, []).append(host)
    for note, hosts in notes.items():
        fleet.reporter.warn(f"{', '.join(hosts)}: {note}")
