"""Clients for a deployed tenant's nodes and gateways."""

from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import Access, TenantSecrets
from orchestrator.planning.trust import joined_trust
from orchestrator.targets.probing import Probe
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.endpoints import endpoints


def probe_for(
    fleet: Fleet, name: str, layout: Layout, secrets: TenantSecrets, observation: Observation, trust: str = ""
) -> Probe:
    """Trusts the CAs that the hosts were last given as well, since a change of CA passes through both."""
    tenant = fleet.spec.tenants.get(name)
    installed = [found.trust for found in observation.members(name).values()]
    trusted = joined_trust(trust, *installed) or secrets.authority.certificate
    access = Access(secrets.root, tenant.region if tenant else "us-east-1", trusted)
    clients = {
        key: fleet.network.client(at, access) for key, at in endpoints(layout, fleet.inventory).items()
    }
    timeout = fleet.options.timeout
    return Probe(name, layout, clients, fleet.hosts, timeout, lambda text: fleet.reporter.tick(text, name))
