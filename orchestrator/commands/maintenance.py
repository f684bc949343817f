"""`maintenance`: takes a host out for all its tenants, and brings it back."""

from collections.abc import Callable

from orchestrator.model.errors import Failure, Problem, Refusal, collecting, refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.clients import deployed_probe
from orchestrator.phases.observe import host_refusals, survey, survey_for_change
from orchestrator.phases.plan import Proposal, propose_goal
from orchestrator.phases.redundancy_checks import degraded_nodes
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.checks.tenants import renamed_hosts
from orchestrator.planning.maintenance import plan_releasing, plan_taking_out, returning, why_not_now
from orchestrator.planning.records import standing_record
from orchestrator.probes.probe import Probe
from orchestrator.run import Fleet
from orchestrator.s3.errors import ProbeError


def _residents(fleet: Fleet, host: str, changing: bool) -> tuple[Observation, list[str]]:
    """The host itself says which tenants it has, so that one that left the spec is not forgotten."""
    if changing:
        fleet.claim_folder()
    if host not in fleet.inventory.names:
        raise Refusal(
            Problem(host, "it is not in the inventory", "name a host as the inventory does", "inventory")
        )
    fleet.include_hosts([host])
    first = survey(fleet, [], strict=True, also=[host])
    if host not in first.hosts:
        raise Failure(first.unreachable[host])
    present = first.hosts[host].tenants.items()
    names = sorted(
        n for n, found in present if (found.services or found.maintenance) and fleet.is_selected(n)
    )
    names += sorted(filter(fleet.is_selected, first.hosts[host].damaged))
    observation = (survey_for_change if changing else survey)(fleet, names, also=[host])
    if others := sorted({c.fleet for c in first.hosts[host].claims} - {fleet.spec.name}):
        fleet.reporter.warn(
            f"{host} also has tenants of fleet {', '.join(others)}, which this spec does not cover."
        )
    if host not in observation.hosts:
        raise Failure(observation.unreachable[host])
    refuse_if([fault for name in names for fault in renamed_hosts(name, observation)])
    if not names:
        fleet.reporter.notice(f"No tenant runs on {host}.")
    return observation, names


def _each(
    fleet: Fleet, host: str, changing: bool, work: Callable[[str, Observation], Proposal | None]
) -> tuple[Observation, list[Proposal]]:
    """A tenant that is at fault is left out, and fails the command. If all are, nothing is done."""
    observation, names = _residents(fleet, host, changing)
    proposals: dict[str, Proposal | None] = {}
    problems: list[Problem] = []
    for name in names:
        seen, known = observation.seen_by(name), len(problems)
        if host in seen.unread:
            problems.append(seen.unreachable[host])
        else:
            with collecting(problems):
                refuse_if(host_refusals(fleet, name, seen))
                proposals[name] = work(name, seen)
        if name not in proposals:
            skipped = {"changes": [], "result": "skipped"}
            fleet.outcome.tenant(name).update(
                skipped if changing else {"safe": False, "reason": problems[known].problem}
            )
    refuse_if([] if proposals else problems)
    fleet.outcome.fail(*problems)
    return observation, list(filter(None, proposals.values()))


def _probe(fleet: Fleet, name: str, host: str, observation: Observation) -> Probe:
    layout = standing_record(name, observation).layout
    probe = deployed_probe(fleet, name, layout, observation)
    return probe.without(observation.in_maintenance(name) - {host})


def _risk(fleet: Fleet, name: str, host: str, observation: Observation) -> str | None:
    if why := why_not_now(name, host, observation):
        return why
    found = observation.members(name).get(host)
    if observation.state(name) != "active" or not (found and found.server and found.server.pid):
        return None
    probe = _probe(fleet, name, host, observation)
    for peer, fault in degraded_nodes(probe.without([host])).items():
        return f"on {peer}, {fault}"
    try:
        safe = probe.admin.safe_to_stop(probe.clients[host, SERVER])
    except ProbeError as error:
        return str(error)
    return None if safe else "the rest would lose write quorum, or a drive is still healing"


def check(fleet: Fleet, host: str) -> None:
    def judge(name: str, observation: Observation) -> None:
        risk = _risk(fleet, name, host, observation)
        fleet.outcome.tenant(name).update(safe=risk is None, reason=risk)
        if risk:
            fix = "see to that first, or accept an outage with --begin --allow-downtime"
            fleet.outcome.fail(Problem(name, f"it is not safe to take {host} down: {risk}", fix, "unsafe"))

    _each(fleet, host, False, judge)


def begin(fleet: Fleet, host: str) -> None:
    def take_out(name: str, observation: Observation) -> Proposal:
        plan = plan_taking_out(name, host, observation, _risk(fleet, name, host, observation))
        probe = _probe(fleet, name, host, observation) if plan.disruption == "rolling" else None
        return Proposal(plan, probe)

    observation, proposals = _each(fleet, host, True, take_out)
    carry_out(fleet, observation, *proposals)


def end(fleet: Fleet, host: str) -> None:
    def bring_back(name: str, observation: Observation) -> Proposal | None:
        found = observation.installed(name)[host]
        if not (found.maintenance or found.pending):  # pending: an earlier --end was cut short
            return None
        goal = returning(name, host, observation, name in fleet.accepting_holes)
        if goal and not required_secrets(fleet, name, observation).rotating:
            proposal = propose_goal(fleet, goal, observation)
        elif found.maintenance:
            proposal = Proposal(plan_releasing(name, host, observation))
        else:
            return None
        for silent in sorted(proposal.plan.unreached):
            fleet.reporter.warn(f"{silent} is unreachable; once it is back, run `s3fleet heal {name}`.")
        return proposal

    observation, proposals = _each(fleet, host, True, bring_back)
    carry_out(fleet, observation, *proposals)
