"""Runs every check of hosts, drives and peers that comes before a plan."""

from orchestrator.phases.certificates import expiry_warnings
from orchestrator.phases.decide import Decision, Decisions
from orchestrator.planning.checks.drives import drive_faults
from orchestrator.planning.checks.hosts import check_hosts
from orchestrator.planning.checks.machines import replaced_machines
from orchestrator.planning.checks.tenants import tenant_warnings, unordered_releases
from orchestrator.planning.layout.lay_out import held_layout
from orchestrator.probes.peers import check_peers
from orchestrator.run import Fleet


def preflight(fleet: Fleet, decisions: dict[str, Decision], everything: Decisions) -> None:
    observation = everything.observation
    instances = {name: decision.instance for name, decision in decisions.items()}
    found = check_hosts(fleet.spec, instances, observation)
    untried = []
    for name, instance in instances.items():
        held, layout = held_layout(name, fleet.lock, observation), instance.layout
        replaced = replaced_machines(name, held, fleet.deployed, observation) if held else []
        if replaced and not everything.refill:
            found.faults.add(name, replaced)  # so what its drives hold says nothing
            continue
        problems = drive_faults(
            name,
            instance.tenant.shared_drives,
            layout,
            everything.held[name],
            observation,
            everything.refill,
            () if everything.refill else observation.in_maintenance(name),
        )
        found.faults.add(name, problems)
        for host, installed in observation.installed(name).items():
            if installed.server and host not in layout.hosts and not layout.directories_on(host):
                found.warnings.append(
                    f"{host} was replaced, and held {name}'s keys: "
                    f"run `s3fleet rotate {name} --root --access-key --ca`."
                )
        found.warnings += tenant_warnings(instance)
        found.warnings += unordered_releases(instance, observation)
        found.warnings += expiry_warnings(fleet, name, decisions[name].tls.certificate, instance.secrets)
        proven = held and held.deployment_id and (held.hosts, held.ports) == (layout.hosts, layout.ports)
        if len(layout.hosts) > 1 and not proven and not layout.cluster:
            untried.append(instance)
    for name, problems in check_peers(fleet.hosts, untried, observation).items() if untried else ():
        found.faults.add(name, problems)
    everything.set_aside(fleet, found.faults)
    for warning in found.warnings:
        fleet.reporter.warn(warning)
