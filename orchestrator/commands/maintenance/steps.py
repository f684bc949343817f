"""`maintenance`: takes a host out for all its tenants and the edge, and brings it back."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from orchestrator.commands.maintenance.edge import edge_return, edge_risk, prove_routes
from orchestrator.model.errors import Failure, Faults, Problem, Refusal, refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE, SERVER, is_shared
from orchestrator.model.results import ChangeResult, Result, Safety, TenantChange
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.clients import deployed_probe
from orchestrator.phases.observe import host_refusals, observe, observe_for_change
from orchestrator.phases.plan import as_plans, plan_goal, plan_unproved
from orchestrator.phases.secrets import required_secrets
from orchestrator.planning.checks.tenants import renamed_hosts
from orchestrator.planning.goals import Goal
from orchestrator.planning.maintenance import (
    plan_releasing,
    plan_taking_out,
    residents,
    returning,
    why_not_now,
)
from orchestrator.planning.records import standing_record
from orchestrator.probes.probe import Probe, degraded_nodes
from orchestrator.project import is_selected
from orchestrator.rollout.steps import Job
from orchestrator.run import ChangeRequest, Run, Selection
from orchestrator.s3.errors import ProbeError

T = TypeVar("T")
Risks = Mapping[str, str | None]  # why each would stop serving


@dataclass(frozen=True, kw_only=True)
class Maintenance(Selection, ChangeRequest):
    host: str
    step: Literal["check", "begin", "end"]
    playbook: str | None = None  # of the round that this is a step of, which has consent already

    @property
    def words(self) -> list[str]:
        return ["maintenance", f"--{self.step}", *([f"(for {self.playbook})"] if self.playbook else [])]


def observe_hosts(run: Run, hosts: Collection[str], globs: Collection[str], changing: bool) -> Observation:
    """The hosts themselves say which tenants they have, so that one that left the spec is not forgotten."""

    def answered(seen: Observation) -> Observation:
        if silent := seen.missing(hosts):
            raise Failure(*(seen.unreachable[host] for host in silent))
        return seen

    first = answered(observe(run, [], strict=True, also=hosts))
    found = {name for h in hosts for name in (*residents(first.hosts[h]), *first.hosts[h].damaged)}
    found = {name for name in found if not is_shared(name) and is_selected(name, globs)}
    routed = {name for host in hosts for name in first.hosts[host].routes if name in run.project.lock}
    seen = answered((observe_for_change if changing else observe)(run, sorted(found | routed), also=hosts))
    refuse_if(fault for name in sorted(found) for fault in renamed_hosts(name, seen))
    return seen


def _residents(run: Run, request: Maintenance) -> tuple[Observation, list[str]]:
    host = request.host
    if host not in run.connections.inventory.names:
        raise Refusal.at(host, "it is not in the inventory", "name a host as the inventory does", "inventory")
    run.connections.include_hosts([host])
    observation = observe_hosts(run, [host], request.tenants, request.step != "check")
    facts = observation.hosts[host]
    names = [
        name for name in (*residents(facts), *sorted(facts.damaged)) if is_selected(name, request.tenants)
    ]
    if others := sorted({claim.fleet for claim in facts.claims} - {run.project.spec.name}):
        run.reporter.warn(
            f"{host} also has tenants of fleet {', '.join(others)}, which this spec does not cover."
        )
    if EDGE in residents(facts) and EDGE not in names:
        if request.step == "check":
            names.append(EDGE)
        else:
            run.reporter.warn(f"{host} runs the edge, which is left as it is because of -t.")
    if not names and not request.playbook:
        run.reporter.notice(f"No tenant runs on {host}.")
    return observation, names


def _each(
    run: Run, request: Maintenance, work: Callable[[str, Observation], T]
) -> tuple[Observation, dict[str, T], Faults]:
    """A tenant that is at fault is left out, and fails the command. A playbook cannot go on without one."""
    observation, names = _residents(run, request)
    done, faults = {}, Faults()
    for name in names:
        seen = observation.seen_by(name)
        with faults.of(name):
            refuse_if([seen.unreachable[request.host]] if request.host in seen.unread else [])
            refuse_if(host_refusals(run, name, seen))
            done[name] = work(name, seen)
    refuse_if(faults.problems if request.playbook and request.step != "end" else ())
    run.reporter.fail(*faults.problems)
    return observation, done, faults


def _change(
    run: Run, request: Maintenance, seen: Observation, jobs: Mapping[str, Job | None], faults: Faults
) -> ChangeResult:
    skipped = {name: TenantChange(result="skipped") for name in faults}
    run.reporter.so_far(ChangeResult({name: each for name, each in skipped.items() if not is_shared(name)}))
    faults.refuse_if_all(jobs)
    plans = as_plans(seen, *filter(None, jobs.values()))
    return carry_out(run, request, replace(plans, described=skipped, agreed=bool(request.playbook)))


def _probe(run: Run, name: str, host: str, observation: Observation) -> Probe:
    layout = standing_record(name, observation).layout
    probe = deployed_probe(run, name, layout, observation)
    return probe.without(observation.in_maintenance(name) - {host})


def _risk(run: Run, name: str, host: str, observation: Observation) -> str | None:
    if name == EDGE:
        return edge_risk(run, host, observation)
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


def assess(run: Run, request: Maintenance) -> tuple[Observation, dict[str, str | None], Faults]:
    return _each(run, request, lambda name, seen: _risk(run, name, request.host, seen))


def check(run: Run, request: Maintenance) -> Result[Safety]:
    observation, risks, faults = assess(run, request)
    at_the_edge = risks.pop(EDGE, None)
    for name in observation.hosts[request.host].routes:
        if is_selected(name, request.tenants) and name not in faults:
            risks[name] = risks.get(name) or at_the_edge
    reasons = risks | {name: found[0].problem for name, found in faults.items() if not is_shared(name)}
    result = run.reporter.so_far(Result({n: Safety(not why, why) for n, why in sorted(reasons.items())}))
    faults.refuse_if_all(risks)
    fix = "see to that first, or accept an outage with --begin --allow-downtime"
    for name in filter(risks.get, risks):
        problem = f"it is not safe to take {request.host} down: {risks[name]}"
        run.reporter.fail(Problem(name, problem, fix, "unsafe"))
    return result


def take_out(
    run: Run, request: Maintenance, observation: Observation, risks: Risks, faults: Faults
) -> ChangeResult:
    host, jobs = request.host, dict[str, Job]()
    for name, risk in risks.items():
        with faults.of(name):
            plan = plan_taking_out(name, host, seen := observation.seen_by(name), risk)
            is_probed = plan.disruption == "rolling" and name != EDGE
            jobs[name] = Job(plan, _probe(run, name, host, seen) if is_probed else None)
    run.reporter.fail(*faults.problems)
    return _change(run, request, observation, jobs, faults)


def way_back(run: Run, name: str, host: str, observation: Observation) -> Goal | None:
    """None where it is for `start` or `deploy` to bring the tenant back."""
    goal = returning(name, host, observation, name in run.project.accepting_holes)
    return goal if goal and not required_secrets(run.project, name, observation).rotating else None


def bring_back(run: Run, request: Maintenance) -> ChangeResult:
    host = request.host

    def job_for(name: str, observation: Observation) -> Job | None:
        found = observation.installed(name)[host]
        if not (found.maintenance or found.pending):  # pending: an earlier --end was cut short
            return None
        if name == EDGE and host in observation.members(EDGE):
            return edge_return(run, host, observation)
        if not run.project.vault.has(name) and (goal := returning(name, host, observation)):
            # Its servers must answer before its secrets can be rebuilt.
            problem = "it is started, but without its secrets nothing proves that it serves"
            run.reporter.fail(
                Problem(name, problem, f"run `s3fleet recover {name}`, then deploy", "unproved")
            )
            job = plan_unproved(run, goal, observation)
        elif goal := way_back(run, name, host, observation):
            job = plan_goal(run, goal, observation)
            if job.plan.disruption == "none":  # it needs no canary, so none waits while another heals
                job.plan = replace(job.plan, live=False)
        elif found.maintenance:
            job = Job(plan_releasing(name, host, observation))
        else:
            return None
        for silent in sorted(job.plan.unreached):
            run.reporter.warn(f"{silent} is unreachable; once it is back, run `s3fleet heal {name}`.")
        return job

    result = _change(run, request, *_each(run, request, job_for))
    # Only now, since the edge starts before the host's own tenants.
    if any(entry.succeeded for entry in (result.services or {}).values()):
        seen = observe_hosts(run, [host], request.tenants, changing=False)
        if host in seen.members(EDGE):
            prove_routes(run, host, seen)
    return result


def begin(run: Run, request: Maintenance) -> ChangeResult:
    run.project.claim_folder()
    result = take_out(run, request, *assess(run, request))
    # Or a playbook's round that was given up here would seem to have stopped here.
    run.connections.hosts.ask("played", {request.host: {"note": None}})
    return result


def end(run: Run, request: Maintenance) -> ChangeResult:
    run.project.claim_folder()
    return bring_back(run, request)
