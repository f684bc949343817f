"""Turns decisions into checked plans. Reads hosts and servers; writes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from orchestrator.model.errors import Faults, Problem, Refusal, refuse_if
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.plan import TenantPlan, Write
from orchestrator.phases.access import late_access_faults, provision_access, with_access_changes
from orchestrator.phases.certificates import choose_tls, has_expired_certificate
from orchestrator.phases.clients import aimed_at, probe_for
from orchestrator.phases.decide import Decision, Decisions
from orchestrator.phases.endpoints import urls
from orchestrator.phases.preflight import preflight
from orchestrator.phases.redundancy_checks import roll_faults
from orchestrator.phases.secrets import as_served, required_secrets
from orchestrator.phases.takeover import recheck
from orchestrator.planning import goals
from orchestrator.planning.checks.drives import drive_faults
from orchestrator.planning.checks.hosts import port_faults
from orchestrator.planning.checks.stored_data import data_faults
from orchestrator.planning.checks.tenants import is_unguarded
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.durability import unsynced_drives
from orchestrator.planning.goals import Goal
from orchestrator.planning.maintenance import refuse_restarts
from orchestrator.planning.takeover import plan_takeover
from orchestrator.planning.wording import listed
from orchestrator.probes.probe import Probe
from orchestrator.run import Fleet
from orchestrator.threads import in_parallel


@dataclass(frozen=True)
class Proposal:
    plan: TenantPlan
    probe: Probe | None = None
    certificate: str | None = None
    provision: Callable[[], list[str]] | None = None  # run once the servers are verified; gives their buckets
    unread: str | None = None  # why its buckets and users could not be compared with the spec
    compare_late: Callable[[], list[Problem]] = list  # for when they were unread, once the servers answer


def plan_goal(goal: Goal, observation: Observation, probe: Probe) -> TenantPlan:
    """Whether a restart disturbs anyone depends on who serves, which is asked only when it matters."""
    layout, wanted = goal.record.layout, goal.generations.values()
    at_stake = data_faults(goal.name, layout, wanted, observation, ())
    plan = converge(goal, observation, probe.idle_nodes() if at_stake else ())
    if plan.disruption != "none" and (idle := probe.idle_nodes()):
        plan = converge(goal, observation, idle)
    refuse_restarts(goal, plan)
    return plan


def _check_places(goal: Goal, observation: Observation) -> None:
    name, layout = goal.name, goal.record.layout
    refuse_if(drive_faults(name, True, layout, layout, observation, bool(goal.refill), goal.absent))
    refuse_if(port_faults(name, layout, observation))
    if goal.refill and (drives := unsynced_drives(name, layout, observation)):
        problem = f"as it is deployed, a power cut could undo its last writes to {listed(drives)}"
        fix = f"mount with `dirsync`, or run `s3fleet heal {name} --allow-downtime`, which changes that"
        raise Refusal(Problem(name, problem, fix, "unsafe"))


def _refuse_uploads(plan: TenantPlan, observation: Observation) -> None:
    if plan.uploads:
        problem = f"its binary is missing or was altered on {', '.join(plan.uploads)}"
        raise Refusal(Problem(plan.name, problem, goals.how_to_mend(plan.name, observation), "binary"))


def propose_unproved(goal: Goal, observation: Observation) -> Proposal:
    """Only the writes, which need no secrets. For a stopped tenant, which has no clients to spare."""
    _check_places(goal, observation)
    plan = converge(goal, observation, ())
    _refuse_uploads(plan, observation)
    return Proposal(replace(plan, steps=tuple(step for step in plan.steps if isinstance(step, Write))))


def propose_goal(fleet: Fleet, goal: Goal, observation: Observation) -> Proposal:
    name, layout = goal.name, goal.record.layout
    secrets = required_secrets(fleet, name, observation)
    _check_places(goal, observation)
    tenant = fleet.spec.tenants.get(name)
    if tenant and has_expired_certificate(fleet, name, observation):
        tls, renewal = choose_tls(fleet, tenant, layout, secrets, observation)
        goal = replace(goal, tls=tls, renewal=renewal)
    probe = aimed_at(fleet, probe_for(fleet, name, layout, secrets, observation), goal)
    plan = plan_goal(goal, observation, probe)
    _refuse_uploads(plan, observation)
    refuse_if(roll_faults(plan, probe))
    fleet.outcome.tenant(name).update(urls(layout, fleet.inventory))
    return Proposal(plan, probe)


def _is_at_rest(name: str, layout: Layout, observation: Observation) -> bool:
    return observation.state(name) == "stopped" or set(layout.nodes) <= observation.in_maintenance(name)


def propose(fleet: Fleet, decisions: Decisions) -> dict[str, Proposal]:
    """Leaves out stopped tenants: they stay as they are until they are started."""
    observation = decisions.observation

    def wanted() -> dict[str, Decision]:
        return {
            name: decision
            for name, decision in decisions.tenants.items()
            if decisions.refill or not _is_at_rest(name, decision.instance.layout, observation)
        }

    faults = Faults()
    for name, decision in wanted().items():
        if (held := decisions.held[name]) and held.awaits_takeover:
            with faults.of(name):
                decisions.observation = recheck(fleet, decision.instance, held, decisions.observation)
    decisions.set_aside(fleet, faults)
    preflight(fleet, wanted(), decisions)
    proposals: dict[str, Proposal] = {}
    faults = Faults()
    fleet.network  # noqa: B018 - opened here, so that the threads below share one

    def propose_one(name: str) -> None:
        with faults.of(name):
            proposals[name] = _propose(fleet, decisions.tenants[name], decisions)

    in_parallel(propose_one, wanted(), fleet.options.forks)
    decisions.set_aside(fleet, faults)
    return dict(sorted(proposals.items()))


def _propose(fleet: Fleet, decision: Decision, decisions: Decisions) -> Proposal:
    instance, tls, observation = decision.instance, decision.tls, decisions.observation
    name, tenant, secrets = instance.tenant.name, instance.tenant, instance.secrets
    can_wait = not has_expired_certificate(fleet, name, observation)
    goal = goals.from_spec(instance, observation, tls, decision.renewal, can_wait)
    if decisions.refill:
        goal = goals.refilling(replace(goal, absent=frozenset()), decisions.held[name], observation)
    probe = aimed_at(fleet, probe_for(fleet, name, instance.layout, secrets, observation, tls.trust), goal)
    probe = replace(probe, guarded=not is_unguarded(tenant, instance.layout))
    # Until the change is made, the servers are where they were, with the keys that they had.
    newest = observation.newest(name)
    served = as_served(secrets, name, observation)
    before = probe_for(fleet, name, newest.layout, served, observation) if newest else probe
    before = before.without([*observation.in_maintenance(name), *observation.unreachable])
    taking_over = instance.layout.awaits_takeover
    plan = plan_takeover(goal, instance, observation) if taking_over else plan_goal(goal, observation, before)
    refuse_if(roll_faults(plan, before))

    provision = partial(provision_access, probe, tenant, secrets, plan.record)
    plan, unread = with_access_changes(fleet, plan, decision, before)
    compare_late = partial(late_access_faults, probe, tenant, secrets)
    return Proposal(plan, probe, tls.certificate, provision, unread, compare_late)
