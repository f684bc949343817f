"""What taking a host down would cost each of its tenants, and the steps that do it."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.model.errors import Refusal
from orchestrator.model.observation import HostFacts, Observation
from orchestrator.model.orders import Manifest, Order, Services
from orchestrator.model.paths import EDGE, GATEWAY
from orchestrator.model.plan import Gate, Plan, SetGatewayTraffic, Step, Verify, Write
from orchestrator.model.results import Change
from orchestrator.planning.checks.tenants import lacks_front
from orchestrator.planning.goals import Goal, as_deployed, refilling
from orchestrator.planning.records import standing_record


def residents(facts: HostFacts) -> list[str]:
    """The tenants that have services there, and the edge."""
    return sorted(name for name, found in facts.manifests.items() if found.services or found.maintenance)


def outage_by_design(name: str, host: str, observation: Observation) -> str | None:
    """Why the tenant cannot serve without the host, however well it is."""
    layout = standing_record(name, observation).layout
    if host in layout.nodes and layout.topology == "standalone":
        return "this is its only host"
    if host in layout.nodes and engine_named(layout.engine).tolerance(layout).writes < 1:
        return "it needs every host to take writes"
    if layout.gateways != (host,):
        return None
    if name == EDGE:
        return "this is the edge's only host" if observation.hosts[host].routes else None
    return "this is its only gateway"


def _fault(name: str, observation: Observation, needed: Sequence[str]) -> str | None:
    members = observation.members(name)
    if silent := observation.missing(standing_record(name, observation).layout.hosts):
        return f"{', '.join(silent)} is unreachable"
    if away := sorted(observation.in_maintenance(name).intersection(needed)):
        return f"{', '.join(away)} is in maintenance"
    if down := [node for node in needed if not (node in members and members[node].server_runs)]:
        return f"its server on {', '.join(down)} is not running"
    if observation.pending(name):
        return "a change to it was cut short, so it may have writes to heal"
    return None


def why_unwell(name: str, host: str, observation: Observation) -> str | None:
    """Why the tenant might not come back whole, even where it has an outage anyway."""
    layout = standing_record(name, observation).layout
    is_due = name != EDGE and host in layout.hosts and host not in observation.in_maintenance(name)
    return _fault(name, observation, layout.nodes if host in layout.nodes else ()) if is_due else None


def why_not_now(name: str, host: str, observation: Observation) -> str | None:
    """Why the tenant would stop serving, as far as its layout and its hosts can tell."""
    layout = standing_record(name, observation).layout
    members = observation.members(name)
    if not observation.installed(name)[host].anything_runs:
        return None
    if host not in layout.hosts:
        return None  # it has been replaced or retired
    if name == EDGE:
        alone = not any(found.anything_runs for other, found in members.items() if other != host)
        return "this is the edge's only running host" if alone and observation.hosts[host].routes else None
    if host in layout.nodes and (why := outage_by_design(name, host, observation)):
        return why
    if why := _fault(name, observation, [n for n in layout.nodes if n != host and host in layout.nodes]):
        return why
    others = (found.services.get(GATEWAY) for other, found in members.items() if other != host)
    if host in layout.gateways and not any(gateway and gateway.pid for gateway in others):
        return "this is its only running gateway"
    return None


def _plan(name: str, observation: Observation, change: Change | None = None, *steps: Step) -> Plan:
    """Goes ahead without hosts that do not answer: only the one in question is changed."""
    record = standing_record(name, observation)
    silent = frozenset(observation.missing(record.layout.hosts))
    changes, edges = (change,) if change else (), tuple(observation.routes(name))
    return Plan(name, record, changes, steps, live=True, unreached=silent, edges=edges)


def plan_taking_out(name: str, host: str, observation: Observation, risk: str | None) -> Plan:
    layout, found = standing_record(name, observation).layout, observation.installed(name)[host]
    if found.maintenance and not found.anything_runs:
        return _plan(name, observation)
    order = Order(Services(stop=tuple(found.services)), Manifest(maintenance=True))
    stop = Write(f"taking {host} out", {host: order})
    what = "stop it here until the maintenance ends"
    if risk:
        return _plan(name, observation, Change(host, f"{what}: {risk}", "downtime"), stop)
    if not found.anything_runs or host not in layout.hosts or observation.state(name) != "active":
        return _plan(name, observation, Change(host, what), stop)
    if name == EDGE:
        return _plan(name, observation, Change(host, what, "rolling"), stop)
    steps: list[Step] = [stop]
    if found.server_runs:
        # A failed drive of its own may be the very reason for the maintenance.
        gate = Gate(host, whole=False)
        steps = [gate, SetGatewayTraffic(drain=(host,)), stop, SetGatewayTraffic(away=(host,))]
    return _plan(name, observation, Change(host, what, "rolling"), *steps, Verify(final=True, without=host))


def returning(name: str, host: str, observation: Observation, accepts_holes: bool = False) -> Goal | None:
    """Starts and heals the host, even with others away. None where that is for `start` or `deploy` to do."""
    found = observation.members(name).get(host)
    if observation.state(name) != "active" or not (found and found.services):
        return None
    serves = any(each.server_runs for each in observation.members(name).values())
    if lacks_front(name, observation) and not (serves or accepts_holes):
        return None
    try:
        goal = as_deployed(name, observation)
    except Refusal:
        return None
    goal = refilling(replace(goal, absent=goal.absent - {host}), goal.record.layout, observation)
    return replace(goal, heal=goal.heal and host in goal.record.layout.nodes)


def plan_releasing(name: str, host: str, observation: Observation) -> Plan:
    step = Write("ending the maintenance", {host: Order(Manifest(maintenance=False))})
    what = "end its maintenance"
    if host in observation.members(name):
        command = f"start {name}" if observation.state(name) == "stopped" else f"deploy -t {name}"
        what += f"; it stays down until `s3fleet {command}`"
    return _plan(name, observation, Change(host, what), step)


def refuse_restarts(goal: Goal, plan: Plan) -> None:
    """While a host is away, the others are all that keeps the tenant serving."""
    if goal.absent and plan.disruption != "none":
        host = min(goal.absent)
        if host in plan.unreached:
            problem, fix = f"{host} is unreachable", "bring it back first"
        else:
            problem, fix = f"{host} is in maintenance", f"first run `s3fleet maintenance {host} --end`"
        raise Refusal.at(goal.name, f"this change needs restarts, and {problem}", fix, "wrong-state")
