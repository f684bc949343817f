"""`maintenance`: takes a host out for all its tenants, and brings it back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from orchestrator.model.errors import Failure, Faults, Problem, Refusal, refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE, SERVER, is_shared
from orchestrator.model.results import ChangeResult, Result, Safety, TenantChange
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.clients import deployed_probe
from orchestrator.phases.observe import host_refusals, observe, observe_for_change
from orchestrator.phases.plan import as_plans, plan_goal
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.checks.tenants import renamed_hosts
from orchestrator.planning.maintenance import plan_releasing, plan_taking_out, returning, why_not_now
from orchestrator.planning.records import standing_record
from orchestrator.probes.probe import Probe, degraded_nodes
from orchestrator.project import is_selected
from orchestrator.rollout.steps import Job
from orchestrator.run import ChangeRequest, Run, Selection
from orchestrator.s3.errors import ProbeError

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Maintenance(Selection, ChangeRequest):
    host: str
    step: Literal["check", "begin", "end"]

    @property
    def words(self) -> list[str]:
        return ["maintenance", f"--{self.step}"]


def _residents(run: Run, request: Maintenance) -> tuple[Observation, list[str]]:
    """The host itself says which tenants it has, so that one that left the spec is not forgotten."""
    host, changing = request.host, request.step != "check"
    if changing:
        run.project.claim_folder()
    if host not in run.connections.inventory.names:
        raise Refusal.at(host, "it is not in the inventory", "name a host as the inventory does", "inventory")
    run.connections.include_hosts([host])
    first = observe(run, [], strict=True, also=[host])
    if host not in first.hosts:
        raise Failure(first.unreachable[host])
    facts = first.hosts[host]
    present = sorted(name for name, found in facts.tenants.items() if found.services or found.maintenance)
    damaged = sorted(name for name in facts.damaged if not is_shared(name))
    names = [name for name in present + damaged if is_selected(name, request.tenants)]
    observation = (observe_for_change if changing else observe)(run, names, also=[host])
    if others := sorted({claim.fleet for claim in facts.claims} - {run.project.spec.name}):
        run.reporter.warn(
            f"{host} also has tenants of fleet {', '.join(others)}, which this spec does not cover."
        )
    if host not in observation.hosts:
        raise Failure(observation.unreachable[host])
    refuse_if(fault for name in names for fault in renamed_hosts(name, observation))
    if facts.routes and request.step != "end":
        alone = list(observation.installed(EDGE)) == [host]
        effect = (
            "published tenants are down while it is" if alone else "take it out of DNS before it goes down"
        )
        run.reporter.warn(f"{host} runs the edge, which this does not stop: {effect}.")
    if not names:
        run.reporter.notice(f"No tenant runs on {host}.")
    return observation, names


def _each(
    run: Run, request: Maintenance, work: Callable[[str, Observation], T]
) -> tuple[Observation, dict[str, T], Faults]:
    """A tenant that is at fault is left out, and fails the command."""
    observation, names = _residents(run, request)
    done, faults = {}, Faults()
    for name in names:
        seen = observation.seen_by(name)
        with faults.of(name):
            refuse_if([seen.unreachable[request.host]] if request.host in seen.unread else [])
            refuse_if(host_refusals(run, name, seen))
            done[name] = work(name, seen)
    run.reporter.fail(*faults.problems)
    return observation, done, faults


def _change(run: Run, request: Maintenance, work: Callable[[str, Observation], Job | None]) -> ChangeResult:
    observation, jobs, faults = _each(run, request, work)
    skipped = run.reporter.so_far(ChangeResult({name: TenantChange(result="skipped") for name in faults}))
    faults.refuse_if_all(jobs)
    plans = as_plans(observation, *filter(None, jobs.values()))
    return carry_out(run, request, replace(plans, described=skipped.tenants))


def _probe(run: Run, name: str, host: str, observation: Observation) -> Probe:
    layout = standing_record(name, observation).layout
    probe = deployed_probe(run, name, layout, observation)
    return probe.without(observation.in_maintenance(name) - {host})


def _risk(run: Run, name: str, host: str, observation: Observation) -> str | None:
    if why := why_not_now(name, host, observation):
        return why
    found = observation.members(name).get(host)
    if observation.state(name) != "active" or not (found and found.server and found.server.pid):
        return None
    probe = _probe(run, name, host, observation)
    for peer, fault in degraded_nodes(probe.without([host])).items():
        return f"on {peer}, {fault}"
    try:
        safe = probe.admin.safe_to_stop(probe.clients[host, SERVER])
    except ProbeError as error:
        return str(error)
    return None if safe else "the rest would lose write quorum, or a drive is still healing"


def check(run: Run, request: Maintenance) -> Result[Safety]:
    observation, risks, faults = _each(run, request, lambda name, seen: _risk(run, name, request.host, seen))
    edges = [host for host, found in observation.installed(EDGE).items() if found.anything_runs]
    for name in observation.hosts[request.host].routes if edges == [request.host] else ():
        if is_selected(name, request.tenants):
            risks[name] = risks.get(name) or "this is the edge's only running host"
    reasons = risks | {name: problems[0].problem for name, problems in faults.items()}
    result = run.reporter.so_far(Result({n: Safety(not why, why) for n, why in sorted(reasons.items())}))
    faults.refuse_if_all(risks)
    fix = "see to that first, or accept an outage with --begin --allow-downtime"
    for name in filter(risks.get, risks):
        problem = f"it is not safe to take {request.host} down: {risks[name]}"
        run.reporter.fail(Problem(name, problem, fix, "unsafe"))
    return result


def begin(run: Run, request: Maintenance) -> ChangeResult:
    host = request.host

    def take_out(name: str, observation: Observation) -> Job:
        plan = plan_taking_out(name, host, observation, _risk(run, name, host, observation))
        probe = _probe(run, name, host, observation) if plan.disruption == "rolling" else None
        return Job(plan, probe)

    return _change(run, request, take_out)


def end(run: Run, request: Maintenance) -> ChangeResult:
    host = request.host

    def bring_back(name: str, observation: Observation) -> Job | None:
        found = observation.installed(name)[host]
        if not (found.maintenance or found.pending):  # pending: an earlier --end was cut short
            return None
        goal = returning(name, host, observation, name in run.project.accepting_holes)
        if goal and not required_secrets(run.project, name, observation).rotating:
            job = plan_goal(run, goal, observation)
        elif found.maintenance:
            job = Job(plan_releasing(name, host, observation))
        else:
            return None
        for silent in sorted(job.plan.unreached):
            run.reporter.warn(f"{silent} is unreachable; once it is back, run `s3fleet heal {name}`.")
        return job

    return _change(run, request, bring_back)
