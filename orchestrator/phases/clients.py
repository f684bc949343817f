"""Clients for a deployed tenant's nodes and gateways."""

from dataclasses import replace

from orchestrator.model.errors import Problem
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import Access, TenantSecrets
from orchestrator.model.spec import Tenant
from orchestrator.phases.endpoints import endpoints
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.generations import Key, in_service, region_of
from orchestrator.planning.goals import Goal
from orchestrator.planning.trust import joined_trust
from orchestrator.probes.probe import Probe
from orchestrator.run import Fleet
from orchestrator.s3.client import Client


def served_region(fleet: Fleet, name: str, observation: Observation) -> str:
    """The spec may have moved on since the deploy, or have dropped the tenant."""
    tenant = fleet.spec.tenants.get(name)
    return region_of(in_service(name, observation)) or (tenant.region if tenant else Tenant.region)


def clients_for(fleet: Fleet, layout: Layout, access: Access) -> dict[Key, Client]:
    return {key: fleet.network.client(at, access) for key, at in endpoints(layout, fleet.inventory).items()}


def probe_for(
    fleet: Fleet, name: str, layout: Layout, secrets: TenantSecrets, observation: Observation, trust: str = ""
) -> Probe:
    """Trusts the CAs that the hosts were last given as well, since a change of CA passes through both."""
    installed = [found.trust for found in observation.members(name).values()]
    trusted = joined_trust(trust, *installed) or secrets.authority.certificate
    clients = clients_for(
        fleet, layout, Access(secrets.root, served_region(fleet, name, observation), trusted)
    )
    tick, on_full_drive = lambda text: fleet.reporter.tick(text, name), lambda: _report_full(fleet, name)
    return Probe(name, layout, clients, fleet.hosts, fleet.options.timeout, tick, on_full_drive)


def _report_full(fleet: Fleet, name: str) -> None:
    """The command carries on, so that keys can be revoked, but it has proved no write."""
    fleet.outcome.tenant(name)["full"] = True
    problem = "it refuses uploads because a drive is full; any change to it was still made"
    fleet.outcome.fail(
        Problem(name, problem, f"make room on the drive that `s3fleet status -t {name}` names", "full")
    )


def deployed_probe(fleet: Fleet, name: str, layout: Layout, observation: Observation) -> Probe:
    """With the keys that the servers have now."""
    return probe_for(fleet, name, layout, required_secrets(fleet, name, observation), observation)


def aimed_at(fleet: Fleet, probe: Probe, goal: Goal) -> Probe:
    """For the servers as the goal leaves them: they turn away requests signed for another region."""
    region = region_of(goal.generations.values())
    clients = {
        key: fleet.network.client(
            client.endpoint, replace(client.access, region=region or client.access.region)
        )
        for key, client in probe.clients.items()
        if key[0] not in goal.absent
    }
    return replace(probe, clients=clients)
