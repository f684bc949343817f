"""Takes back a change that failed, where that is safe."""

from contextlib import suppress
from dataclasses import replace

from orchestrator.model.errors import Failure, FleetError, Problem
from orchestrator.model.plan import SetGatewayTraffic
from orchestrator.phases.clients import aimed_at
from orchestrator.phases.observe import observe
from orchestrator.phases.takeover import give_back
from orchestrator.planning.converge.steps import converge
from orchestrator.planning.goals import going_back
from orchestrator.rollout.steps import Job, roll_out, steer
from orchestrator.rollout.writer import Writer
from orchestrator.run import Run


def undo_failures(run: Run, writer: Writer, jobs: list[Job]) -> None:
    for job in (job for job in jobs if job.problems):
        layout = job.plan.record.layout
        if job.verified:  # its servers passed, so if they stay as they are, they count as verified
            reversible = all(change.reversible for change in job.plan.changes if change.host)
            if job.switched and reversible and layout.deployment_id:
                _roll_back(run, writer, job)
        elif layout.awaits_takeover and job.probe:
            if not job.deployment_id:  # if it serves, it stays
                give_back(run, writer, job)
        else:
            if job.change_at_fault and (layout.deployment_id or (job.prove and job.plan.live)):
                _roll_back(run, writer, job)
            if any(isinstance(step, SetGatewayTraffic) for step in job.plan.steps):
                with suppress(Failure):  # an unreachable gateway has been reported; its hold ends by itself
                    steer(writer, job.plan, SetGatewayTraffic(held=True), lambda _: None)


def _roll_back(run: Run, writer: Writer, job: Job) -> None:
    name = job.plan.name
    try:
        observation = observe(run, [name], also=job.plan.record.layout.hosts)
        if missing := observation.missing(job.plan.record.layout.hosts):
            problem = f"{', '.join(missing)} is unreachable"
            raise Failure.at(name, problem, "bring it back, then deploy", "unreachable")
        goal = going_back(name, observation, unverified_only=True)
        # Unguarded, since it may go back to having no front.
        probe = job.probe and replace(aimed_at(run.connections, job.probe, goal), guarded=False)
        idle = job.suspects | (job.probe.idle_nodes() if job.probe else set())
        undo = Job(converge(goal, observation, idle), probe, prove=job.prove)
    except FleetError as error:
        job.problems += [
            replace(p, where=name, problem=f"it was not rolled back: {p.problem}") for p in error.problems
        ]
        return
    services = (each for found in observation.members(name).values() for each in found.services.values())
    if all(service.verified in (None, service.active) for service in services):
        return  # it runs what it ran before, so there is nothing to undo
    run.reporter.step("rolling back", name)
    writer.refresh(observation)
    roll_out(writer, [undo], run.reporter)
    if undo.problems:
        job.problems += [replace(p, problem=f"after rolling back, {p.problem}") for p in undo.problems]
        job.verified = None
    else:
        problem = f"the change was rolled back, and the {'service' if job.prove else 'tenant'} serves"
        job.problems.append(Problem(name, problem, "correct the spec", "rolled-back"))
        job.verified, job.rolled_back = undo.plan.record, True
