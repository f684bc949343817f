"""The one way in which tenants are changed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from orchestrator.model.errors import Failure, Faults, FleetError, Problem, Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.observation import Observation
from orchestrator.model.results import ChangeResult
from orchestrator.phases.access import late_access_faults, provision_access, with_buckets
from orchestrator.phases.consent import consent, show
from orchestrator.phases.observe import observe
from orchestrator.phases.plan import Plans
from orchestrator.phases.save import announce_new_authorities, check_savable, save, save_success
from orchestrator.phases.takeover import recover_binary
from orchestrator.phases.undo import undo_failures
from orchestrator.planning.batches import next_batch
from orchestrator.planning.checks.drives import lacks_room
from orchestrator.rollout.lease import Leases
from orchestrator.rollout.steps import Job, roll_out
from orchestrator.rollout.writer import Verdict, Writer
from orchestrator.run import ChangeRequest, Run
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel


def carry_out(run: Run, request: ChangeRequest, plans: Plans) -> ChangeResult:
    if plans.decisions:
        check_savable(run.project, plans.decisions)
    result = show(run, plans)
    binaries = _fetch_binaries(run, plans, result)
    consent(run.reporter, request, plans)
    with _leases(run, request, plans) as writer:
        _save(run, plans, result)
        for batch in _batches(run, request, plans, result):
            ready = _upload(run, writer, batch, binaries, result)
            roll_out(writer, ready, run.reporter)
            _provision(plans, ready)
            undo_failures(run, writer, ready)
            _record(run.reporter, writer, ready, result)
    _verify_unchanged(run, plans, result)
    return _conclude(run, plans, result)


def _fetch_binaries(run: Run, plans: Plans, result: ChangeResult) -> dict[str, Path]:
    """By digest. A tenant whose binary cannot be had is skipped."""
    files: dict[str, Path] = {}
    if not (decisions := plans.decisions):
        return files
    faults = Faults()
    for name, job in plans.changing.items():
        instance = decisions.tenants[name].instance
        with faults.of(name):
            for program, build in (each for builds in job.plan.uploads.values() for each in builds.items()):
                if build.sha256 not in files:
                    recover_binary(run, instance, build, plans.observation)
                    files[build.sha256] = decisions.pins.fetch(instance.tenant, program, build)
    decisions.set_aside(run, faults)
    for name in faults:
        del plans.jobs[name]
        result.tenants[name].result = "skipped"
    return files


@contextmanager
def _leases(run: Run, request: ChangeRequest, plans: Plans) -> Iterator[Writer]:
    hosts, changing = run.connections.hosts, [job.plan for job in plans.changing.values()]
    with Leases(hosts, plans.observation, changing, request.command) as leases:
        yield Writer(hosts, leases, plans.observation, run.project.spec.name, request.command)


def _save(run: Run, plans: Plans, result: ChangeResult) -> None:
    if plans.decisions:
        result.wrote = save(run.project, plans.decisions) or None
        announce_new_authorities(run, plans.decisions)
    if plans.changing and run.connections.inventory.local:
        run.project.scratch()


def _batches(run: Run, request: ChangeRequest, plans: Plans, result: ChangeResult) -> Iterator[list[Job]]:
    """Ends early after a batch in which a change failed."""
    jobs, waiting = plans.changing, set(plans.changing)
    for name in waiting:
        result.tenants[name].result = "not-attempted"
    done: set[str] = set()
    # Those whose hosts are at fault say nothing about the change, so the next becomes the canary.
    excused: set[str] = set()
    while batch := next_batch([job.plan for job in jobs.values()], request.batch, done, excused):
        yield [jobs[plan.name] for plan in batch]
        for plan in batch:
            waiting.remove(plan.name)
            (excused if jobs[plan.name].problems else done).add(plan.name)
        failed = [plan.name for plan in batch if plan.name in excused and jobs[plan.name].began]
        if failed and waiting and not _all_lack_room(run, [jobs[name] for name in failed]):
            run.reporter.warn(f"The rollout stopped. Left as they were: {', '.join(sorted(waiting))}.")
            return


def _all_lack_room(run: Run, jobs: list[Job]) -> bool:
    try:
        observation = observe(run, [job.plan.name for job in jobs])
    except FleetError:
        return False
    return all(lacks_room(job.plan.record.layout, observation) for job in jobs)


def _upload(
    run: Run, writer: Writer, jobs: list[Job], binaries: Mapping[str, Path], result: ChangeResult
) -> list[Job]:
    """Begins each one's history, and sends its binaries. Returns those for which the hosts did both."""
    faults = {job.plan.name: found for job in jobs if (found := writer.leases.faults(job.plan))}
    leased = [job.plan for job in jobs if job.plan.name not in faults]
    faults |= writer.record([Verdict(plan, "interrupted") for plan in leased])  # until it is overwritten
    if uploading := [plan for plan in leased if plan.uploads and plan.name not in faults]:
        run.reporter.step("Sending binaries")
        faults |= writer.upload(uploading, binaries, run.connections.forks)
    writer.record([Verdict(plan, "failed") for plan in leased if plan.name in faults])
    for job in jobs:
        job.problems, job.began = faults.get(job.plan.name, []), job.plan.name not in faults
        if not job.began:
            _report(run.reporter, job, result)
    return [job for job in jobs if job.began]


def _provision(plans: Plans, jobs: list[Job]) -> None:
    """Notes whose servers have passed, and sets up their buckets and users."""

    def provision(job: Job) -> None:
        name, record = job.plan.name, job.plan.record
        assert job.probe
        origin = record.layout.origin and replace(record.layout.origin, pending=False)
        layout = replace(record.layout, deployment_id=job.deployment_id, origin=origin)
        job.verified = replace(record, layout=layout)
        if plans.decisions:
            instance = plans.decisions.tenants[name].instance
            try:
                buckets = provision_access(job.probe, instance.tenant, instance.secrets, record)
                job.verified = with_buckets(job.verified, buckets)
            except ProbeError as error:
                problem = f"its buckets and users could not be set up: {error}"
                fix = "correct the spec if that is the cause, then deploy again"
                job.problems.append(Problem(name, problem, fix, "unhealthy"))
            except Refusal as refusal:
                job.problems += refusal.problems

    in_parallel(provision, [job for job in jobs if job.probe and not job.problems], limit=8)


def _record(reporter: Reporter, writer: Writer, jobs: list[Job], result: ChangeResult) -> None:
    faults = writer.record([Verdict(job.plan, job.outcome, job.verified) for job in jobs])
    for job in jobs:
        job.problems = job.problems or faults.get(job.plan.name, [])
        _report(reporter, job, result)


def _report(reporter: Reporter, job: Job, result: ChangeResult) -> None:
    result.tenants[job.plan.name].result = job.outcome
    reporter.fail(*job.problems, *job.unhealed)
    reporter.finished(job.outcome.replace("-", " "), job.plan.name, ok=not job.problems)


def _verify_unchanged(run: Run, plans: Plans, result: ChangeResult) -> None:
    # After a rollout, what the hosts said before it proves nothing.
    observation = Observation() if plans.changing else plans.observation
    unchanged = {name: job for name, job in plans.jobs.items() if not job.plan.changes}

    def verify(job: Job) -> None:
        name = job.plan.name
        assert job.probe
        try:
            job.probe.verify_unchanged(job.certificate, observation.youngest(name))
        except Failure as failure:
            job.problems += failure.problems
        if plans.decisions and name in plans.unread and not job.problems:
            instance = plans.decisions.tenants[name].instance
            job.problems += late_access_faults(job.probe, instance.tenant, instance.secrets)

    if serving := [job for job in unchanged.values() if job.probe]:
        run.reporter.step("Proving S3 through every node")
        in_parallel(verify, serving, run.connections.forks)
    for name, job in unchanged.items():
        run.reporter.fail(*job.problems)
        result.tenants[name].result = "failed" if job.problems else "unchanged"


def _conclude(run: Run, plans: Plans, result: ChangeResult) -> ChangeResult:
    full = {problem.where for problem in run.reporter.errors if problem.code == "full"}
    done = {name: job for name, job in plans.jobs.items() if result.tenants[name].succeeded}
    for name, job in plans.jobs.items():
        clients = job.probe.clients.values() if job.probe and name in done else ()
        result.tenants[name].tunnelled = any(client.tunnelled for client in clients)
        result.tenants[name].full = name in full
    if plans.decisions:
        save_success(
            run.project, plans.decisions, {n: job.verified or job.plan.record for n, job in done.items()}
        )
        if not (plans.changing or result.wrote):
            plans.decisions.refuse_if_only_refused(run)
    return result
