"""Clients for a deployed tenant's nodes and gateways."""

from dataclasses import replace

from orchestrator.connections import Connections
from orchestrator.model.errors import Problem
from orchestrator.model.events import Reporter
from orchestrator.model.keys import Access
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import TenantSecrets, joined_trust
from orchestrator.model.spec import Tenant
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.endpoints import endpoints
from orchestrator.planning.generations import Key, in_service, region_of
from orchestrator.planning.goals import Goal
from orchestrator.probes.probe import Probe
from orchestrator.project import Project
from orchestrator.run import Run
from orchestrator.s3.client import Client


def served_region(project: Project, name: str, observation: Observation) -> str:
    """The spec may have moved on since the deploy, or have dropped the tenant."""
    tenant = project.spec.tenants.get(name)
    return region_of(in_service(name, observation)) or (tenant.region if tenant else Tenant.region)


def clients_for(connections: Connections, layout: Layout, access: Access) -> dict[Key, Client]:
    found = endpoints(layout, connections.inventory)
    return {key: connections.network.client(at, access) for key, at in found.items()}


def probe_for(
    run: Run, name: str, layout: Layout, secrets: TenantSecrets, observation: Observation, trust: str = ""
) -> Probe:
    """Trusts the CAs that the hosts were last given as well, since a change of CA passes through both."""
    installed = [found.trust for found in observation.members(name).values()]
    trusted = joined_trust(trust, *installed) or secrets.authority.certificate
    access = Access(secrets.root, served_region(run.project, name, observation), trusted)
    clients = clients_for(run.connections, layout, access)
    tick, on_full_drive = lambda text: run.reporter.tick(text, name), lambda: _report_full(run.reporter, name)
    platform = run.connections.platforms.of(layout)
    return Probe(name, layout, clients, platform, run.connections.timeout, tick, on_full_drive)


def _report_full(reporter: Reporter, name: str) -> None:
    """The command carries on, so that keys can be revoked, but it has proved no write."""
    problem = "it refuses uploads because a drive is full; any change to it was still made"
    fix = f"make room on the drive that `s3fleet status -t {name}` names"
    reporter.fail(Problem(name, problem, fix, "full"))


def deployed_probe(run: Run, name: str, layout: Layout, observation: Observation) -> Probe:
    """With the keys that the servers have now."""
    return probe_for(run, name, layout, required_secrets(run.project, name, observation), observation)


def aimed_at(connections: Connections, probe: Probe, goal: Goal) -> Probe:
    """For the servers as the goal leaves them: they turn away requests signed for another region."""
    region = region_of(goal.generations.values())
    clients = {}
    for key, client in probe.clients.items():
        if key[0] not in goal.absent:
            access = replace(client.access, region=region or client.access.region)
            clients[key] = connections.network.client(client.endpoint, access)
    return replace(probe, clients=clients)
