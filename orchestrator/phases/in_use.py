"""The ports, keys and region for a tenant's clients. Hosts are asked only if local state cannot say."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from orchestrator.model.errors import Refusal
from orchestrator.model.keys import Access
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE
from orchestrator.model.secrets import TenantSecrets, joined_trust, trust_digest
from orchestrator.phases.certificates import client_trust
from orchestrator.phases.clients import served_region
from orchestrator.phases.edge import edge_hosts, read_edge
from orchestrator.phases.observe import layout_of, observe
from orchestrator.phases.secrets import required_secrets
from orchestrator.project import Project
from orchestrator.run import Run


@dataclass(frozen=True)
class InUse:
    layout: Layout
    secrets: TenantSecrets
    region: str
    trust: str

    @property
    def as_root(self) -> Access:
        return Access(self.secrets.root, self.region, self.trust)


def _is_unsure(project: Project, name: str) -> bool:
    secrets, layout = project.vault.load(name), project.lock.get(name)
    if secrets is None:
        return False  # it has no clients, wherever it runs
    is_settled = layout and not layout.awaits_takeover and not secrets.previous_root
    return not (is_settled and name in project.spec.tenants)


def observe_if_unsure(run: Run, names: Collection[str]) -> Observation:
    unsure = [name for name in names if _is_unsure(run.project, name)]
    return observe(run, unsure) if unsure else Observation()


def in_use(run: Run, name: str, observation: Observation) -> InUse:
    secrets = required_secrets(run.project, name, observation)
    layout = layout_of(run.project, name, observation)
    if layout is None:
        raise Refusal.at(name, "it is not deployed", f"run `s3fleet deploy -t {name}`", "not-deployed")
    region = served_region(run.project, name, observation)
    return InUse(layout, secrets, region, client_trust(run, name, secrets))


def as_deployed(run: Run, name: str) -> InUse:
    """What the servers have, though the spec or the lock file may be ahead of them."""
    observation = observe_if_unsure(run, [name])
    wanted, recorded = in_use(run, name, observation), run.project.deployed.get(name)
    if not _is_unsure(run.project, name):
        for_clients = wanted.region, trust_digest(wanted.trust), None
        if recorded and (recorded.region, recorded.trust, recorded.outgoing) == for_clients:
            return wanted
        with suppress(Refusal):  # such as an unknown host key, on a machine that is not meant to have SSH
            observation = observe(run, [name])
    if observation.newest(name):
        served = in_use(run, name, observation)
        installed = (found.trust for found in observation.members(name).values())
        return replace(served, trust=joined_trust(served.trust, *installed))
    if recorded is None or wanted.layout.awaits_takeover:
        return wanted
    layout = recorded.outgoing or wanted.layout
    if not layout.deployment_id and not observation.missing(layout.hosts):
        return wanted  # it has never run, so there is only what it will have
    run.reporter.warn(
        f"No host of {name} could say what it serves, so these are the values last recorded as deployed."
    )
    return replace(wanted, layout=layout, region=recorded.region)


def publicly(run: Run, name: str) -> tuple[str, str | None] | None:
    """Its URL at the edge and the CAs for it, if it is published. The spec may be ahead of the hosts."""
    tenant, recorded = run.project.spec.tenants.get(name), run.project.deployed.get(name)
    if not (run.project.spec.edge or (recorded and recorded.public_url)):
        return None
    wanted = None
    with suppress(Refusal):  # such as an expired certificate; the hosts then say what they serve
        wanted = edge.publishing(tenant) if tenant and tenant.publish and (edge := read_edge(run)) else None
    for_clients = (wanted.url, trust_digest(wanted.trust or "")) if wanted else (None, "")
    if not recorded or (recorded.public_url, recorded.public_trust) != for_clients:
        observation = Observation()
        with suppress(Refusal):  # as above
            observation = observe(run, [name])
        if observation.installed(EDGE) or not observation.missing(edge_hosts(run)):
            wanted = next((route.public for route in observation.routes(name).values() if route.public), None)
        else:
            run.reporter.warn(
                f"No host of the edge could say how it serves {name}, so this is from the spec."
            )
    return (wanted.url, wanted.trust) if wanted else None
