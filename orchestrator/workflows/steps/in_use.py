"""The ports, keys and region for a tenant's clients. Hosts are asked only if local state cannot say."""

from collections.abc import Collection
from dataclasses import dataclass

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.secrets import Access, TenantSecrets
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.steps.certificates import client_trust
from orchestrator.workflows.steps.clients import served_region
from orchestrator.workflows.steps.secrets import required_secrets
from orchestrator.workflows.steps.survey import layout_of, survey


@dataclass(frozen=True)
class InUse:
    layout: Layout
    secrets: TenantSecrets
    region: str
    trust: str

    @property
    def as_root(self) -> Access:
        return Access(self.secrets.root, self.region, self.trust)


def survey_if_unsure(fleet: Fleet, names: Collection[str]) -> Observation:
    def is_unsure(name: str) -> bool:
        secrets, layout = fleet.store.load(name), fleet.lock.get(name)
        if secrets is None:
            return False  # it has no clients, wherever it runs
        return (
            not layout
            or layout.awaits_takeover
            or bool(secrets.previous_root)
            or name not in fleet.spec.tenants
        )

    unsure = list(filter(is_unsure, names))
    return survey(fleet, unsure) if unsure else Observation()


def in_use(fleet: Fleet, name: str, observation: Observation) -> InUse:
    secrets, layout = required_secrets(fleet, name, observation), layout_of(fleet, name, observation)
    if layout is None:
        raise Refusal(Problem(name, "it is not deployed", f"run `s3fleet deploy -t {name}`"))
    return InUse(layout, secrets, served_region(fleet, name, observation), client_trust(fleet, name, secrets))
