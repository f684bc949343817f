"""The one way in which tenants and shared services are changed."""

import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from orchestrator.model import ACCESS_SUFFIX
from orchestrator.model.errors import Failure, Faults, FleetError, Problem, Refusal, refuse_if
from orchestrator.model.events import Reporter
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation
from orchestrator.model.paths import EDGE, is_shared
from orchestrator.model.plan import Plan
from orchestrator.model.results import ChangeResult
from orchestrator.model.wording import listed
from orchestrator.phases.access import late_access_faults, provision_access, with_buckets
from orchestrator.phases.binaries import Pins
from orchestrator.phases.consent import consent, show
from orchestrator.phases.edge import warn_if_unresolved
from orchestrator.phases.observe import observe
from orchestrator.phases.plans import Plans
from orchestrator.phases.save import (
    announce_new_authorities,
    check_savable,
    save,
    save_edge_hosts,
    save_success,
)
from orchestrator.phases.takeover import recover_binary
from orchestrator.phases.undo import undo_failures
from orchestrator.planning.batches import next_batch
from orchestrator.planning.checks.drives import lacks_room
from orchestrator.planning.records import record_for
from orchestrator.probes.public import PublicProbe
from orchestrator.rollout.lease import Leases
from orchestrator.rollout.steps import Job, roll_out
from orchestrator.rollout.writer import Verdict, Writer
from orchestrator.run import ChangeRequest, Run
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel, results, start_each

_MEANWHILE_AT_ONCE = 2  # more would slow the rollout itself


def carry_out(run: Run, request: ChangeRequest, plans: Plans) -> ChangeResult:
    if plans.decisions:
        check_savable(run.project, plans.decisions)
    result = show(run, plans)
    binaries = _fetch_binaries(run, plans)
    consent(run.reporter, request, plans)
    elsewhere = cache(partial(_verify_meanwhile, run, plans))
    with _leases(run, request, plans) as writer:
        _save(run, plans, result)
        for batch in _batches(run, request, plans):
            ready = _upload(run, writer, batch, binaries, plans)
            roll_out(writer, ready, run.reporter, after_a_write=elsewhere)
            _provision(plans, ready)
            undo_failures(run, writer, ready)
            _record(run.reporter, writer, ready, plans)
    _verify_unchanged(run, plans, elsewhere())
    _verify_published(run, plans)
    return _conclude(run, plans, result)


def _fetch_binaries(run: Run, plans: Plans) -> dict[str, Path]:
    """By digest. A tenant whose binary cannot be had is skipped."""
    files, faults, decisions = {}, Faults(), plans.decisions
    for name, job in plans.changing.items():
        with faults.of(name):
            for program, build in (each for builds in job.plan.uploads.values() for each in builds.items()):
                if build.sha256 not in files:
                    recover_binary(run, job.plan, build, plans.observation)
                    pins = decisions.pins if decisions else Pins(run.project, plans.observation)
                    files[build.sha256] = pins.fetch(name, program, build)
    if decisions and EDGE not in faults:
        decisions.set_aside(run, faults)
    else:
        refuse_if(faults.problems)
    for name in faults:
        del plans.jobs[name]
        plans.described[name].result = "skipped"
    return files


@contextmanager
def _leases(run: Run, request: ChangeRequest, plans: Plans) -> Iterator[Writer]:
    platforms, changing = run.connections.platforms, [job.plan for job in plans.changing.values()]
    with Leases(platforms, plans.observation, changing, request.command) as leases:
        yield Writer(platforms, leases, plans.observation, run.project.spec.name, request.command)


def _save(run: Run, plans: Plans, result: ChangeResult) -> None:
    if plans.decisions:
        result.wrote = save(run.project, plans.decisions) or None
        announce_new_authorities(run, plans.decisions)
    if plans.changing and run.connections.inventory.local:
        run.project.scratch()


def _batches(run: Run, request: ChangeRequest, plans: Plans) -> Iterator[list[Job]]:
    """Ends early after a batch in which a change failed."""
    jobs, waiting = plans.changing, set(plans.changing)
    for name in waiting:
        plans.described[name].result = "not-attempted"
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
    run: Run, writer: Writer, jobs: list[Job], binaries: Mapping[str, Path], plans: Plans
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
        plans.described[job.plan.name].result = "interrupted"  # until it is overwritten
        if not job.began:
            _report(run.reporter, job, plans)
    return [job for job in jobs if job.began]


def _provision(plans: Plans, jobs: list[Job]) -> None:
    """Notes whose servers have passed, and sets up their buckets and users."""

    def provision(job: Job) -> None:
        name, record = job.plan.name, job.plan.record
        origin = record.layout.origin and replace(record.layout.origin, pending=False)
        layout = replace(record.layout, deployment_id=job.deployment_id, origin=origin)
        job.verified = replace(record, layout=layout, since=record.since or int(time.time()))
        if plans.decisions and job.probe:
            instance = plans.decisions.tenants[name].instance
            # The new record no longer names the keys that are to be revoked.
            standing = record_for(name, record.layout, plans.observation.seen_by(name))
            try:
                buckets = provision_access(job.probe, instance.tenant, instance.secrets, standing)
                job.verified = with_buckets(job.verified, buckets)
            except ProbeError as error:
                problem = f"its buckets and users could not be set up: {error}"
                fix = "correct the spec if that is the cause, then deploy again"
                job.problems.append(Problem(name, problem, fix, "unhealthy"))
            except Refusal as refusal:
                job.problems += refusal.problems

    in_parallel(provision, [job for job in jobs if (job.probe or job.prove) and not job.problems], limit=8)


def _record(reporter: Reporter, writer: Writer, jobs: list[Job], plans: Plans) -> None:
    faults = writer.record([Verdict(job.plan, job.outcome, job.verified) for job in jobs])
    for job in jobs:
        job.problems = job.problems or faults.get(job.plan.name, [])
        _report(reporter, job, plans)


def _report(reporter: Reporter, job: Job, plans: Plans) -> None:
    plans.described[job.plan.name].result = job.outcome
    reporter.fail(*job.problems, *job.aside)
    ending = "done in part" if job.aside and not job.problems else job.outcome.replace("-", " ")
    reporter.finished(ending, job.plan.name, ok=not (job.problems or job.aside))


def _unchanged(plans: Plans) -> dict[str, Job]:
    return {name: job for name, job in plans.jobs.items() if not job.plan.changes}


def _verify(plans: Plans, job: Job, observation: Observation) -> None:
    name = job.plan.name
    try:
        if job.prove:
            job.prove()
        elif job.probe:
            job.probe.verify_unchanged(job.certificate, observation.youngest(name))
    except Failure as failure:
        job.problems += failure.problems
    if plans.decisions and job.probe and name in plans.unread and not job.problems:
        instance = plans.decisions.tenants[name].instance
        job.problems += late_access_faults(job.probe, instance.tenant, instance.secrets)


def _verify_meanwhile(run: Run, plans: Plans) -> dict[str, Future[None]]:
    """Begins with the unchanged tenants that the rollout cannot disturb, while its servers start."""
    seen, changing = plans.observation, [job.plan for job in plans.changing.values()]
    jobs = {
        name: partial(_verify, plans, job, seen)
        for name, job in _unchanged(plans).items()
        if changing and is_apart(job.plan.record.layout, changing, seen)
    }
    return start_each(jobs, _MEANWHILE_AT_ONCE)


def is_apart(layout: Layout, changing: Iterable[Plan], seen: Observation) -> bool:
    """A cluster may put any two tenants' pods on one machine."""
    touched = {seen.hosts[host].machine for plan in changing for host in plan.hosts if host in seen.hosts}
    own = (seen.hosts[host].machine for host in layout.hosts if host in seen.hosts)
    return not layout.cluster and touched.isdisjoint(own)


def _verify_unchanged(run: Run, plans: Plans, begun: Mapping[str, Future[None]]) -> None:
    # After a rollout, what the hosts said before it proves nothing.
    observation, unchanged = Observation() if plans.changing else plans.observation, _unchanged(plans)
    if any(job.probe or job.prove for job in unchanged.values()):
        run.reporter.step("Proving S3 through every node")
    rest = [job for name, job in unchanged.items() if name not in begun or begun[name].cancel()]
    in_parallel(lambda job: _verify(plans, job, observation), rest, run.connections.forks)
    results({name: future for name, future in begun.items() if not future.cancelled()})
    for name, job in unchanged.items():
        run.reporter.fail(*job.problems)
        plans.described[name].result = "failed" if job.problems else "unchanged"


def _verify_published(run: Run, plans: Plans) -> None:
    probes = [
        job.public for name, job in plans.jobs.items() if job.public and plans.described[name].succeeded
    ]

    def verify(probe: PublicProbe, host: str) -> None:
        if problems := probe.prove(
            host, run.connections.timeout, partial(run.reporter.tick, tenant=probe.name)
        ):
            run.reporter.fail(*problems)
            plans.jobs[probe.name].unpublished = True

    if pairs := [(probe, host) for probe in probes for host in probe.clients]:
        run.reporter.step("Proving S3 through the edge")
        in_parallel(lambda pair: verify(*pair), pairs, run.connections.forks)
        warn_if_unresolved(run, [probe.public.name for probe in probes])


def _conclude(run: Run, plans: Plans, result: ChangeResult) -> ChangeResult:
    full = {problem.where for problem in run.reporter.errors if problem.code == "full"}
    done = {name: job for name, job in plans.jobs.items() if plans.described[name].succeeded}
    for name, job in plans.jobs.items():
        clients = job.probe.clients.values() if job.probe and name in done else ()
        plans.described[name].tunnelled = any(client.tunnelled for client in clients)
        plans.described[name].full = name in full
        if job.unpublished:  # its servers are well, and are recorded as such
            plans.described[name].result = "failed"
    _warn_of_readers(run, [job.plan.record.layout for job in done.values()])
    if plans.decisions:
        records = {n: job.verified or job.plan.record for n, job in done.items() if not is_shared(n)}
        save_success(run.project, plans.decisions, records)
        if EDGE in done or EDGE not in plans.jobs:
            save_edge_hosts(run, plans.decisions)
        if not (plans.changing or result.wrote):
            plans.decisions.refuse_if_only_refused(run)
    return result


def _warn_of_readers(run: Run, layouts: list[Layout]) -> None:
    """Their files cannot know of a host that has joined."""
    hosts = {host for layout in layouts if not layout.cluster for host in layout.hosts}
    for reader, covered in run.project.readers.items():
        if beyond := sorted(hosts.difference(covered)):
            again = f"s3fleet share {reader} --out ~/{reader}{ACCESS_SUFFIX}"
            run.reporter.warn(f"{reader}'s read-only file does not cover {listed(beyond)}; run `{again}`.")
