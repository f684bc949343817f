"""`migrate`: examine both servers, ask, copy the difference, and read it back."""

import sqlite3
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from orchestrator.commands.migrate.consent import TO_COPY, get_consent, show_findings, some
from orchestrator.commands.migrate.ends import is_url, tenant_store, url_store
from orchestrator.commands.migrate.run import Run
from orchestrator.commands.migrate.survey import choose_buckets, survey
from orchestrator.copier.objects import Copier
from orchestrator.copier.worklist import Job, Worklist
from orchestrator.engines import engine_named
from orchestrator.model.errors import Failure, Problem, Refusal
from orchestrator.model.migration import Tally
from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.model.units import format_size, plural, progress_bar
from orchestrator.planning.migration import unlisted
from orchestrator.probes.drive_search import DriveSearch, searchable
from orchestrator.run import Fleet
from orchestrator.s3.errors import ProbeError


@dataclass(frozen=True)
class Request:
    source: str
    destination: str
    buckets: tuple[str, ...] = ()
    ca_bundle: Path | None = None
    leave_behind: bool = False
    overwrite: bool = False
    quick: bool = False


def migrate(fleet: Fleet, request: Request, environment: Mapping[str, str]) -> None:
    with closing(_copier(fleet, request, environment)) as copier, closing(Worklist()) as worklist:
        tenant = fleet.spec.tenants[request.destination]
        run = Run(tenant, copier, worklist, fleet.reporter, fleet.options.forks, _search(fleet, request))
        try:
            _steps(fleet, request, run)
        except ProbeError as error:
            fix = "see `s3fleet status`, then run the command again"
            if is_url(request.source) and str(error).startswith(f"{copier.source.name}: "):
                fix = "check the URL, the CA bundle, AWS_REGION and the keys"
            where, _, problem = str(error).partition(": ")
            raise Failure(Problem(where, problem, fix, "usage")) from None
        except sqlite3.OperationalError as error:
            fix = "point TMPDIR at a folder with more room"
            raise Failure(Problem("the temporary list of objects", str(error), fix, "usage")) from None
        finally:
            fleet.outcome.tenants[tenant.name] = run.as_json()
            fleet.outcome.fail(*run.problems)


def _search(fleet: Fleet, request: Request) -> DriveSearch | None:
    layout = None if is_url(request.source) else fleet.lock.get(request.source)
    if not (layout and searchable(layout)):
        return None
    gone = set(layout.nodes) - set(fleet.inventory.names)
    # Leaving a tenant whose hosts are failing must stay possible.
    return DriveSearch(request.source, layout, fleet.hosts, fleet.reporter.tick, gone, tolerant=True)


def _steps(fleet: Fleet, request: Request, run: Run) -> None:
    layout = fleet.lock.get(request.source)
    source_can = engine_named(layout.engine).capabilities if layout else None
    with run.timed("examine"):
        choose_buckets(run, request.buckets, is_url(request.source))
        survey(run, source_can)
    searched = run.search is not None and not run.search.skipped
    show_findings(run, (not source_can or source_can.keys_are_paths) and not searched)
    get_consent(run, fleet.options.yes, request.leave_behind, request.overwrite)
    with run.timed("copy"):
        for bucket in run.missing_buckets:
            run.copier.destination.create_bucket(bucket)
        _copy(run)
    with run.timed("verify"):
        _verify(run, ["copied"] if request.quick else ["copied", "same"])
        _look_for_changes(run, request)
    _conclude(run)


def _copier(fleet: Fleet, request: Request, environment: Mapping[str, str]) -> Copier:
    if is_url(request.destination):
        raise Refusal(
            Problem("DEST", "it must be a tenant", "declare one in the spec, and deploy it", "usage")
        )
    if request.destination not in fleet.spec.tenants:
        raise Refusal(fleet.unknown(request.destination, fleet.spec.tenants))
    if request.source == request.destination:
        raise Refusal(Problem("SOURCE", "it is the same tenant as DEST", "name two tenants", "usage"))
    if is_url(request.source):
        source = url_store(fleet, request.source, request.ca_bundle, environment)
    elif request.ca_bundle:
        raise Refusal(
            Problem("--ca-bundle", "a tenant's own CA is known already", "use it with a URL only", "usage")
        )
    else:
        source = tenant_store(fleet, request.source, writable=False)
    return Copier(source, tenant_store(fleet, request.destination, writable=True), fleet.options.forks)


def _identify(job: Job) -> tuple[str, int]:
    return f"{job.bucket}/{job.key}", job.wanted.size


def _begin(run: Run, doing: str, states: Collection[str]) -> Callable[[int], str]:
    """Announces a step, and returns its progress line."""
    count, size = run.worklist.total(states)
    began, before = time.monotonic(), run.copier.bytes_read
    if count:
        run.reporter.step(f"{doing} {plural(count, 'object')}, {format_size(size)}")

    def progress(done: int) -> str:
        moved = run.copier.bytes_read - before
        bar = progress_bar(min(moved, size) + done, size + count)
        amount = f"{format_size(min(moved, size))} of {format_size(size)}"
        speed = format_size(moved / (time.monotonic() - began))
        return f"{doing} {bar} {done:,} of {count:,} objects, {amount}, {speed}/s"

    return progress


def _copy(run: Run) -> None:
    progress = _begin(run, "Copying", TO_COPY)
    jobs = run.worklist.jobs(TO_COPY)
    for job, _ in run.each(lambda job: run.copier.copy(*job), jobs, _identify, progress):
        run.count("copied", *_identify(job))
        run.worklist.add("copied", job)


def _verify(run: Run, states: Collection[str]) -> None:
    progress, jobs = _begin(run, "Reading back", states), run.worklist.jobs(states)
    for bucket in run.buckets:
        run.take_listing("destination", bucket)
    for job, (wrong, etag) in run.each(
        lambda job: run.copier.verify(job.bucket, job.key, job.wanted), jobs, _identify, progress
    ):
        if wrong:
            run.fail(*_identify(job), f"the copy differs from the source in: {', '.join(wrong)}")
        elif not run.worklist.lists_any("destination", job.bucket, [job.key]):
            run.fail(*_identify(job), f"{run.tenant.name} holds the copy, but leaves it out of listings")
        else:
            run.count("verified", *_identify(job))
            if etag != job.wanted.etag:
                run.count("new_etag", *_identify(job))


def _look_for_changes(run: Run, request: Request) -> None:
    """Success must mean that nothing was written to the source behind the copy's back."""
    noticed, run.counts["changed"] = run.counts["changed"], Tally()
    for bucket in run.buckets:
        run.take_listing("again", bucket)
        for key in run.worklist.changed(bucket, time.time()):
            run.count("changed", f"{bucket}/{key}")
        _look_for_new_tags(run, bucket)
    if not request.buckets:
        for bucket in sorted(run.copier.source.buckets().keys() - {*run.buckets, PROBE_BUCKET}):
            run.count("changed", bucket)
    if not run.counts["changed"].count:  # what came and went is in neither listing
        run.counts["changed"] = noticed


def _look_for_new_tags(run: Run, bucket: str) -> None:
    for (key, before), now in run.each(
        lambda noted: run.copier.source.describe(bucket, noted[0]),
        run.worklist.unlisted(bucket),
        lambda noted: (f"{bucket}/{noted[0]}", 0),
        lambda done: f"Looking again at {bucket}: {done:,} objects",
    ):
        if now and unlisted(now) != before:
            run.count("changed", f"{bucket}/{key}")


def _conclude(run: Run) -> None:
    changed, failed, new_etag = (run.counts[name] for name in ("changed", "failed", "new_etag"))
    if new_etag.count:
        run.reporter.warn(f"The same bytes have another ETag in {some(new_etag)}.")
    if failed.count > len(run.problems):
        problem = f"{failed.count:,} objects failed in all"
        run.problems.append(Problem("migrate", problem, "-v names every one", "migration"))
    if changed.count:
        problem = f"it changed during the run, in {some(changed)}"
        fix = "run the command again; for the last run, stop its writers first"
        run.problems.append(Problem(run.copier.source.name, problem, fix, "unproved"))
