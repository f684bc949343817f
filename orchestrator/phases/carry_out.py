"""Carries out plans: consent, leases, batches, rollback and the record of it all."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.model.errors import Failure, FleetError, Problem, Refusal, refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Record, SetGatewayTraffic, TenantPlan
from orchestrator.phases.access import with_buckets
from orchestrator.phases.clients import aimed_at
from orchestrator.phases.consent import get_consent
from orchestrator.phases.observe import survey
from orchestrator.phases.plan import Proposal
from orchestrator.phases.report import report_plan
from orchestrator.phases.takeover import give_back
from orchestrator.planning.batches import next_batch
from orchestrator.planning.checks.drives import lacks_room
from orchestrator.planning.checks.tenants import steering_faults
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.goals import going_back
from orchestrator.rollout.lease import Leases
from orchestrator.rollout.steering import steer
from orchestrator.rollout.steps import Job, roll_out
from orchestrator.rollout.writer import Verdict, Writer
from orchestrator.run import Fleet
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel


def carry_out(fleet: Fleet, observation: Observation, *proposals: Proposal, typed: str | None = None) -> bool:
    """Shows the plans, asks, and applies them. Says whether all succeeded."""
    refuse_if([fault for proposal in proposals for fault in steering_faults(proposal.plan, observation)])
    for proposal in proposals:
        report_plan(fleet, proposal.plan)
    fleet.reporter.show_plan(fleet.outcome.tenants)
    changing = {}
    for proposal in proposals:
        name = proposal.plan.name
        if proposal.plan.changes:
            changing[name] = proposal
            continue
        if proposal.probe:
            proposal.probe.verify_unchanged(None, observation.youngest(name))
        fleet.outcome.tenant(name)["result"] = "unchanged"
    if not changing:
        return True
    get_consent(fleet, [proposal.plan for proposal in changing.values()], typed)
    return apply(fleet, observation, changing).keys() == changing.keys()


def apply(
    fleet: Fleet,
    observation: Observation,
    proposals: Mapping[str, Proposal],
    binaries: Mapping[str, Path] | None = None,
    before_writing: Callable[[], object] = lambda: None,
) -> dict[str, Record]:
    """Sets each tenant's `result`. Returns the records of those that succeeded."""
    plans = [proposal.plan for proposal in proposals.values()]
    command = fleet.options.command
    done: dict[str, Record] = {}
    with Leases(fleet.hosts, observation, plans, command) as leases:
        before_writing()
        if fleet.inventory.local:
            fleet.scratch()
        writer = Writer(fleet.hosts, leases, observation, fleet.spec.name, command)
        for plan in plans:
            fleet.outcome.tenant(plan.name)["result"] = "not-attempted"
        # Those whose hosts are at fault say nothing about the change, so the next becomes the canary.
        excused: set[str] = set()
        while batch := next_batch(plans, fleet.options.batch, done, excused):
            ready = _prepare(fleet, writer, batch, binaries or {})
            done.update(_apply_batch(fleet, writer, [proposals[plan.name] for plan in ready]))
            excused.update({plan.name for plan in batch} - {plan.name for plan in ready})
            failed = [plan for plan in ready if plan.name not in done]
            left = [p.name for p in plans if fleet.outcome.tenant(p.name)["result"] == "not-attempted"]
            if failed and left and not _all_lack_room(fleet, failed):
                fleet.reporter.warn(f"The rollout stopped. Left as they were: {', '.join(left)}.")
                break
            excused.update(plan.name for plan in failed)
    return done


def _all_lack_room(fleet: Fleet, plans: list[TenantPlan]) -> bool:
    try:
        observation = survey(fleet, [plan.name for plan in plans])
    except FleetError:
        return False
    return all(lacks_room(plan.record.layout, observation) for plan in plans)


def _prepare(
    fleet: Fleet, writer: Writer, plans: list[TenantPlan], binaries: Mapping[str, Path]
) -> list[TenantPlan]:
    """Begins each one's history, and sends its binaries. Returns those for which the hosts did both."""
    faults = {plan.name: found for plan in plans if (found := writer.leases.faults(plan))}
    leased = [plan for plan in plans if plan.name not in faults]
    faults |= writer.record([Verdict(plan, "interrupted") for plan in leased])  # until it is overwritten
    if uploading := [plan for plan in plans if plan.uploads and plan.name not in faults]:
        fleet.reporter.step("Sending binaries")
        faults |= writer.upload(uploading, binaries, fleet.options.forks)
    writer.record([Verdict(plan, "failed") for plan in leased if plan.name in faults])
    for name, problems in faults.items():
        fleet.outcome.tenant(name)["result"] = "failed"
        fleet.outcome.fail(*problems)
        fleet.reporter.finished("failed", name, ok=False)
    return [plan for plan in plans if plan.name not in faults]


def _apply_batch(fleet: Fleet, writer: Writer, batch: list[Proposal]) -> dict[str, Record]:
    jobs = [Job(proposal.plan, proposal.probe, proposal.certificate) for proposal in batch]
    roll_out(writer, jobs, fleet.reporter)

    def conclude(pair: tuple[Job, Proposal]) -> Verdict:
        job, proposal = pair
        if job.problems:
            return Verdict(job.plan, "failed")
        if job.probe is None:
            return Verdict(job.plan, "done")
        record = job.plan.record
        origin = record.layout.origin and replace(record.layout.origin, pending=False)
        record = replace(
            record, layout=replace(record.layout, deployment_id=job.deployment_id, origin=origin)
        )
        if proposal.provision:
            try:
                record = with_buckets(record, proposal.provision())
            except ProbeError as error:
                problem = f"its buckets and users could not be set up: {error}"
                fix = "correct the spec if that is the cause, then deploy again"
                job.problems.append(Problem(job.plan.name, problem, fix, "unhealthy"))
            except Refusal as refusal:
                job.problems += refusal.problems
        return Verdict(job.plan, "failed" if job.problems else "done", record)

    verdicts = in_parallel(conclude, zip(jobs, batch, strict=True), limit=8)
    for index, job in enumerate(jobs):
        if job.problems and verdicts[index].verified is None:
            verdicts[index] = _contain(fleet, writer, job)
        elif job.problems and _can_be_undone(job):
            # Its servers passed, so if they stay as they are, they count as verified.
            verdicts[index] = _roll_back(fleet, writer, job) or verdicts[index]
    faults = writer.record(verdicts)
    for job, verdict in zip(jobs, verdicts, strict=True):
        job.problems = job.problems or faults.get(job.plan.name, [])
        result = "failed" if job.problems and verdict.outcome == "done" else verdict.outcome
        fleet.outcome.tenant(job.plan.name)["result"] = result
        fleet.outcome.fail(*job.problems, *job.unhealed)
        fleet.reporter.finished(result.replace("-", " "), job.plan.name, ok=not job.problems)
    pairs = zip(jobs, verdicts, strict=True)
    return {job.plan.name: verdict.verified or job.plan.record for job, verdict in pairs if not job.problems}


def _can_be_undone(job: Job) -> bool:
    reversible = all(change.reversible for change in job.plan.changes if change.host)
    return job.switched and reversible and job.plan.record.layout.deployment_id is not None


def _contain(fleet: Fleet, writer: Writer, job: Job) -> Verdict:
    """Undoes a failed change where that is safe, and in any case lets the gateways' clients go on."""
    verdict = Verdict(job.plan, "failed")
    if job.plan.record.layout.awaits_takeover and job.probe:
        return verdict if job.deployment_id else give_back(fleet, writer, job)  # if it serves, it stays
    if job.change_at_fault and job.plan.record.layout.deployment_id:
        verdict = _roll_back(fleet, writer, job) or verdict
    if any(isinstance(step, SetGatewayTraffic) for step in job.plan.steps):
        with suppress(Failure):  # an unreachable gateway has been reported, and its hold ends by itself
            steer(writer, job.plan, SetGatewayTraffic(held=True), lambda _: None)
    return verdict


def _roll_back(fleet: Fleet, writer: Writer, job: Job) -> Verdict | None:
    """None if it left the servers as they were."""
    name = job.plan.name
    assert job.probe is not None
    try:
        observation = survey(fleet, [name])
        if missing := observation.missing(job.plan.record.layout.hosts):
            raise Failure(
                Problem(
                    name, f"{', '.join(missing)} is unreachable", "bring it back, then deploy", "unreachable"
                )
            )
        goal = going_back(name, observation, unverified_only=True)
        probe = replace(aimed_at(fleet, job.probe, goal), guarded=False)  # it may go back to having no front
        undo = Job(converge(goal, observation, job.suspects | job.probe.idle_nodes()), probe)
    except FleetError as error:
        job.problems += [
            Problem(name, f"it was not rolled back: {p.problem}", p.fix, p.code) for p in error.problems
        ]
        return None
    services = (each for found in observation.members(name).values() for each in found.services.values())
    if all(service.verified in (None, service.active) for service in services):
        return None  # it runs what it ran before, so there is nothing to undo
    fleet.reporter.step("rolling back", name)
    writer.refresh(observation)
    roll_out(writer, [undo], fleet.reporter)
    if undo.problems:
        job.problems += [
            Problem(p.where, f"after rolling back, {p.problem}", p.fix, p.code) for p in undo.problems
        ]
        return Verdict(job.plan, "failed")
    job.problems.append(
        Problem(name, "the change was rolled back, and the tenant serves", "correct the spec", "rolled-back")
    )
    return Verdict(job.plan, "rolled-back", undo.plan.record)
