"""Each service of a tenant as planning sees it, and what it takes to bring it to a generation."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum

from orchestrator.model.errors import Problem
from orchestrator.model.generation import Generation
from orchestrator.model.observation import HostFacts, Observation, Service
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.plan import Plan, SetGatewayTraffic
from orchestrator.model.secrets import ServerTls, pem_blocks
from orchestrator.planning.generations import UNIT, Key


class Need(Enum):
    NOTHING = "nothing"
    REPAIR = "repair"  # files only; the process is right
    START = "start"  # it serves nobody, so this disturbs nobody
    RELOAD = "reload"
    RESTART = "restart"


@dataclass(frozen=True)
class Unit:
    active: str | None = None  # None until it is installed
    configured: Generation | None = None  # what it runs, or else what it would start with
    verified: Generation | None = None
    alive: bool = False
    serving: bool = False
    foreign: bool = False  # it runs with settings that s3fleet did not write, or cannot name
    stale: str | None = None  # why it must restart although its generation is right
    short: bool = False  # it runs without some of its drives, so the tenant is not whole until it restarts
    edits: tuple[str, ...] = ()

    def need(self, wanted: Generation) -> Need:
        if not self.alive:
            return Need.START
        if self.configured and self.configured.id == wanted.id and not (self.stale or self.foreign):
            return Need.REPAIR if self.edits or self.active != wanted.id else Need.NOTHING
        if not self.serving:
            return Need.START
        same_unit = self.configured and self.configured.shown[UNIT] == wanted.shown[UNIT]
        return Need.RELOAD if wanted.reloads_files and same_unit and not self.stale else Need.RESTART


def is_trusted(tls: ServerTls, units: Mapping[Key, Unit]) -> bool:
    needed = pem_blocks(tls.trust)
    running = (unit.configured for (_, role), unit in units.items() if unit.serving and role == SERVER)
    return all(needed <= pem_blocks(found.trust) for found in running if found and found.trust)


def is_unsteerable(gateway: Unit) -> bool:
    return gateway.alive and gateway.configured is not None and gateway.configured.front is None


def _unit(service: Service, facts: HostFacts, idle: bool, in_maintenance: bool) -> Unit:
    running = service.generation(service.running)
    returned = [p for p in service.started_without if p in facts.directories and facts.directories[p].exists]
    return Unit(
        active=service.active,
        configured=running if service.pid else service.generation(service.active),
        verified=service.generation(service.verified),
        alive=bool(service.pid),
        serving=bool(service.pid) and not idle,
        foreign=bool(service.pid) and (service.started_edited or running is None),
        stale=f"it started without {', '.join(returned)}" if returned else None,
        short=bool(returned),
        edits=service.edits
        + (() if service.enabled or (in_maintenance and not service.pid) else ("its unit is disabled",)),
    )


def observed_units(name: str, observation: Observation, idle: Collection[str]) -> dict[Key, Unit]:
    """`idle` are the nodes whose process runs and is known to serve nothing."""
    return {
        (host, role): _unit(
            service, observation.hosts[host], host in idle and role == SERVER, installed.maintenance
        )
        for host, installed in observation.installed(name).items()
        for role, service in installed.services.items()
    }


def steering_faults(plan: Plan, observation: Observation) -> list[Problem]:
    """For a plan that leaves the gateways as they are."""
    units = observed_units(plan.name, observation, ()).items()
    steers = any(isinstance(step, SetGatewayTraffic) and (step.drain or step.hold) for step in plan.steps)
    problem = "its gateway is from an earlier release of s3fleet, so requests could not be drained"
    fix = f"run `s3fleet deploy -t {plan.name}` first"
    return [
        Problem(f"{plan.name} on {host}", problem, fix, "wrong-state")
        for (host, role), unit in units
        if steers and role == GATEWAY and is_unsteerable(unit)
    ]
