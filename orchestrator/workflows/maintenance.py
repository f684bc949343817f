"""`maintenance`: takes a host out for all its tenants, and brings it back."""

from dataclasses import replace

from orchestrator.adapters.s3.errors import ProbeError
from orchestrator.model.errors import Failure, Problem, Refusal
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.planning import goals
from orchestrator.planning.maintenance import plan_releasing, plan_taking_out, why_not_now
from orchestrator.targets.probing import Probe
from orchestrator.workflows.applying import apply, get_consent, report_plan
from orchestrator.workflows.fleet import Fleet
from orchestrator.workflows.keeping_secrets import required_secrets
from orchestrator.workflows.operate import propose_goal
from orchestrator.workflows.proposing import Proposal, wholeness_faults
from orchestrator.workflows.reaching import probe_for
from orchestrator.workflows.survey import report_unreachable, survey, survey_for_change


def _residents(fleet: Fleet, host: str, changing: bool) -> tuple[Observation, list[str]]:
    """The host itself says which tenants it has, so that one that left the spec is not forgotten."""
    if host not in fleet.inventory.names:
        raise Refusal(Problem(host, "it is not in the inventory", "name a host as the inventory does"))
    fleet.include_hosts([host])
    first = survey(fleet, [], strict=True, also=[host])
    if host not in first.hosts:
        raise Failure(first.unreachable[host])
    names = [n for n, found in first.hosts[host].tenants.items() if found.services and fleet.is_selected(n)]
    observation = (survey_for_change if changing else survey)(fleet, names, also=[host])
    if others := sorted({c.fleet for c in first.hosts[host].claims} - {fleet.spec.name}):
        fleet.reporter.warn(
            f"{host} also has tenants of fleet {', '.join(others)}, which this spec does not cover."
        )
    return observation, sorted(name for name in names if host in observation.members(name))


def _probe(fleet: Fleet, name: str, observation: Observation) -> Probe:
    layout = goals.standing_record(name, observation).layout
    probe = probe_for(fleet, name, layout, required_secrets(fleet, name, observation), observation)
    return probe.without(observation.resting(name))


def _risk(fleet: Fleet, name: str, host: str, observation: Observation) -> str | None:
    if why := why_not_now(name, host, observation):
        return why
    probe = _probe(fleet, name, observation)
    if observation.state(name) != "active" or (host, SERVER) not in probe.clients:
        return None
    if faults := wholeness_faults(probe, "that"):
        return f"on {faults[0].where.rpartition(' on ')[2]}, {faults[0].problem.partition(', but ')[2]}"
    try:
        return (
            None
            if probe.admin.safe_to_stop(probe.clients[host, SERVER])
            else "the rest would lose write quorum"
        )
    except ProbeError as error:
        return str(error)


def check(fleet: Fleet, host: str) -> None:
    observation, names = _residents(fleet, host, changing=False)
    for name in names:
        risk = _risk(fleet, name, host, observation)
        fleet.outcome.tenant(name).update(safe=risk is None, reason=risk)
        if risk:
            fix = "see to that first, or accept an outage with --begin --allow-downtime"
            fleet.outcome.fail(Problem(name, f"it is not safe to take {host} down: {risk}", fix))


def _carry_out(fleet: Fleet, observation: Observation, proposals: dict[str, Proposal]) -> None:
    for name, proposal in proposals.items():
        report_plan(fleet, proposal.plan)
        fleet.outcome.tenant(name)["result"] = "unchanged"
    fleet.reporter.show_plan(fleet.outcome.tenants)
    if changing := {name: proposal for name, proposal in proposals.items() if proposal.plan.changes}:
        get_consent(fleet, [proposal.plan for proposal in changing.values()])
        apply(fleet, observation, changing)


def begin(fleet: Fleet, host: str) -> None:
    fleet.claim_folder()
    observation, names = _residents(fleet, host, changing=True)
    proposals = {}
    for name in names:
        plan = plan_taking_out(name, host, observation, _risk(fleet, name, host, observation))
        proposals[name] = Proposal(
            plan, _probe(fleet, name, observation) if plan.disruption == "rolling" else None
        )
    _carry_out(fleet, observation, proposals)


def end(fleet: Fleet, host: str) -> None:
    fleet.claim_folder()
    observation, names = _residents(fleet, host, changing=True)
    proposals = {}
    for name in names:
        found = observation.installed(name)[host]
        if not (found.maintenance or found.pending):  # pending: an earlier --end was cut short
            continue
        if observation.state(name) != "active":
            proposals[name] = Proposal(plan_releasing(name, host, observation))
            continue
        away = set(observation.missing(found.layout.hosts))
        report_unreachable(fleet, observation, {name: sorted(away)})
        if not away:
            goal = goals.as_deployed(name, observation)
            proposals[name] = propose_goal(
                fleet, replace(goal, absent=observation.resting(name) - {host}), observation
            )
    _carry_out(fleet, observation, proposals)
