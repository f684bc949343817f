"""Runs every check of hosts, drives and peers that comes before a plan."""

from itertools import product

from orchestrator.model.errors import Faults
from orchestrator.model.events import Reporter
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Layout, Sizes
from orchestrator.model.observation import Observation
from orchestrator.phases.certificates import expiry_warnings
from orchestrator.phases.decide import Decisions
from orchestrator.phases.takeover import recheck
from orchestrator.planning.checks.drives import drive_faults
from orchestrator.planning.checks.hosts import port_faults
from orchestrator.planning.checks.machines import replaced_machines
from orchestrator.planning.checks.peers import Attempt, called_ports, listeners, peer_faults
from orchestrator.planning.checks.tenants import tenant_warnings, unordered_releases
from orchestrator.planning.checks.volumes import check_volumes, to_measure
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.platforms.hosts import Hosts
from orchestrator.run import Run
from orchestrator.threads import in_parallel


def preflight(run: Run, decisions: Decisions) -> None:
    """Sets aside the tenants that fail."""
    _recheck_adopted(run, decisions)
    observation = decisions.observation
    instances = {name: decision.instance for name, decision in decisions.running.items()}
    platforms = run.connections.platforms
    found = platforms.preflight(run.project.spec, instances, observation)
    check_volumes(found, instances, observation, _measure(run, to_measure(instances, observation)))
    untried = []
    for name, instance in instances.items():
        held, layout = held_layout(name, run.project.lock, observation), instance.layout
        replaced = replaced_machines(name, held, run.project.deployed, observation) if held else []
        if replaced and not decisions.refill:
            found.faults.add(name, replaced)  # so what its drives hold says nothing
            continue
        kept, may_share, refill = decisions.held[name], instance.tenant.shared_drives, decisions.refill
        absent = () if refill else observation.in_maintenance(name)
        found.faults.add(name, drive_faults(name, may_share, layout, kept, observation, refill, absent))
        found.faults.add(name, platforms.of(layout).volume_faults(name, layout, kept, observation))
        for host, installed in observation.installed(name).items():
            if installed.server and host not in layout.hosts and not layout.directories_on(host):
                found.warnings.append(
                    f"{host} was replaced, and held {name}'s keys: "
                    f"run `s3fleet rotate {name} --root --access-key --ca`."
                )
        found.warnings += tenant_warnings(instance)
        found.warnings += unordered_releases(instance, observation)
        certificate = decisions.tenants[name].tls.certificate
        found.warnings += expiry_warnings(run, name, certificate, instance.secrets)
        proven = held and held.deployment_id and (held.hosts, held.ports) == (layout.hosts, layout.ports)
        if len(layout.hosts) > 1 and not proven and layout.platform.own_ports:
            untried.append(instance)
    if untried:
        _check_peers(platforms.hosts, untried, observation, found.faults)
    decisions.set_aside(run, found.faults)
    for warning in found.warnings:
        run.reporter.warn(warning)


def _measure(run: Run, directories: list[tuple[str, str]]) -> Sizes:
    def measure(host: str, directory: str) -> int:
        return int(
            run.connections.hosts.ask(
                "usage", {host: {"directory": directory, "in_volume": True}}
            ).complete()[host]["bytes"]
        )

    if directories:
        run.reporter.step("Measuring the data that is to move into volumes")
    sizes = in_parallel(lambda place: measure(*place), directories, run.connections.forks)
    return dict(zip(directories, sizes, strict=True))


def _recheck_adopted(run: Run, decisions: Decisions) -> None:
    faults = Faults()
    for name, decision in decisions.running.items():
        if (held := decisions.held[name]) and held.awaits_takeover:
            with faults.of(name):
                decisions.observation = recheck(run, decision.instance, held, decisions.observation)
    decisions.set_aside(run, faults)


def warn_of_survivors(reporter: Reporter, name: str, layout: Layout, observation: Observation) -> None:
    """A server whose records were deleted is out of reach, and must not pass for stopped."""
    has_served = layout.deployment_id and not layout.awaits_takeover
    for fault in port_faults(name, layout, observation) if has_served else ():
        reporter.warn(
            f"{fault.where}: {fault.problem}, which is left running. It may be a server of {name} "
            "whose files were deleted; `ss -ltnp` there names it."
        )


def _check_peers(hosts: Hosts, instances: list[Instance], observation: Observation, faults: Faults) -> None:
    """Has each tenant's hosts try each other's addresses, before any server listens there."""
    ports: dict[str, set[int]] = {}
    targets: dict[str, set[tuple[str, int]]] = {}
    listening: dict[str, set[str]] = {}
    for instance in instances:
        open_on, to_open = listeners(instance, observation)
        # A listener lasts only as long as its session.
        to_open = set(filter(hosts.has_session, to_open))
        listening[instance.tenant.name] = open_on | to_open
        for node, (port, callers) in product(instance.layout.nodes, called_ports(instance).items()):
            if node in to_open:
                ports.setdefault(node, set()).add(port)
            for host in callers:
                targets.setdefault(host, set()).add((instance.addresses[node], port))
    try:
        hosts.ask("listen", {host: {"ports": sorted(wanted)} for host, wanted in ports.items()}).complete()
        requests = {host: {"targets": sorted(to)} for host, to in targets.items()}
        replies = hosts.ask("reach", requests).complete()
    finally:
        hosts.ask("listen", {host: {"ports": []} for host in ports})
    attempts = {
        (host, found["address"], found["port"]): Attempt(**found)
        for host, reply in replies.items()
        for found in reply["attempts"]
    }
    for instance in instances:
        name = instance.tenant.name
        faults.add(name, peer_faults(instance, attempts, listening[name], observation))
