"""What taking a host down would cost each of its tenants, and the steps that do it."""

from orchestrator.engines import engine_named
from orchestrator.model.observation import Observation
from orchestrator.model.paths import GATEWAY
from orchestrator.model.plan import Change, Gate, Order, Steer, Step, TenantPlan, Verify, Write
from orchestrator.planning.goals import standing_record


def why_not_now(name: str, host: str, observation: Observation) -> str | None:
    """Why the tenant would stop serving, as far as its layout and its hosts can tell."""
    layout = standing_record(name, observation).layout
    members, resting = observation.members(name), observation.resting(name)
    if observation.state(name) != "active" or host in resting:
        return None
    if host in layout.nodes:
        if layout.topology == "standalone":
            return "this is its only host"
        away = [node for node in layout.nodes if node != host and (node in resting or node not in members)]
        if away:
            return f"{', '.join(away)} is {'in maintenance' if away[0] in resting else 'unreachable'}"
        if engine_named(layout.engine).tolerance(layout).writes < 1:
            return "it needs every host to take writes"
        if any(found.pending for found in members.values()):
            return "a change to it was cut short, so it may have writes to heal"
    others = (found.services.get(GATEWAY) for other, found in members.items() if other != host)
    if host in layout.gateways and not any(gateway and gateway.pid for gateway in others):
        return "this is its only running gateway"
    return None


def plan_taking_out(name: str, host: str, observation: Observation, risk: str | None) -> TenantPlan:
    record, found = standing_record(name, observation), observation.installed(name)[host]
    running = any(service.pid for service in found.services.values())
    if found.maintenance and not running:
        return TenantPlan(name, record, live=True)
    stop = Write(f"taking {host} out", {host: Order(stop=tuple(found.services), maintenance=True)})
    what = "stop it here until the maintenance ends"
    if risk or not running:
        change = Change(host, f"{what}: {risk}", "downtime") if risk else Change(host, what)
        return TenantPlan(name, record, (change,), (stop,), live=True)
    steps: list[Step] = [stop]
    if host in record.layout.nodes:
        steps = [Gate(host), Steer(drain=(host,)), stop, Steer(away=(host,))]
    steps.append(Verify(final=True, without=host))
    return TenantPlan(name, record, (Change(host, what, "rolling"),), tuple(steps), live=True)


def plan_releasing(name: str, host: str, observation: Observation) -> TenantPlan:
    """For a tenant that is not meant to run anyway."""
    step = Write("ending the maintenance", {host: Order(maintenance=False)})
    change = Change(host, f"end the maintenance; it stays {observation.state(name)}")
    return TenantPlan(name, standing_record(name, observation), (change,), (step,), live=True)
