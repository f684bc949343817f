"""`migrate`: examine both servers, ask, copy the difference, and read it back."""

import sqlite3
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.commands.migrate.consent import TO_COPY, get_consent, show_findings, some
from orchestrator.commands.migrate.ends import is_url, tenant_store, url_store
from orchestrator.commands.migrate.examine import choose_buckets, examine
from orchestrator.commands.migrate.migration import Migration
from orchestrator.copier.objects import Copier
from orchestrator.copier.worklist import Job, Worklist
from orchestrator.engines import engine_named
from orchestrator.model.errors import Failure, Problem, Refusal
from orchestrator.model.migration import Tally
from orchestrator.model.results import Result, TenantMigration
from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.model.wording import format_size, plural, progress_bar
from orchestrator.planning.migration import unlisted
from orchestrator.probes.drive_search import DriveSearch, searchable
from orchestrator.run import Run
from orchestrator.s3.errors import ProbeError


@dataclass(frozen=True)
class Migrate:
    source: str
    destination: str
    buckets: tuple[str, ...] = ()
    ca_bundle: Path | None = None
    leave_behind: bool = False
    overwrite: bool = False
    quick: bool = False
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)  # with the keys of a URL


def migrate(run: Run, request: Migrate) -> Result[TenantMigration]:
    with closing(_copier(run, request)) as copier, closing(Worklist()) as worklist:
        tenant = run.project.spec.tenants[request.destination]
        migration = Migration(
            tenant, copier, worklist, run.reporter, run.connections.forks, _search(run, request)
        )
        try:
            _steps(run, request, migration)
        except ProbeError as error:
            fix = "see `s3fleet status`, then run the command again"
            if is_url(request.source) and str(error).startswith(f"{copier.source.name}: "):
                fix = "check the URL, the CA bundle, AWS_REGION and the keys"
            where, _, problem = str(error).partition(": ")
            raise Failure.at(where, problem, fix, "usage") from None
        except sqlite3.OperationalError as error:
            fix = "point TMPDIR at a folder with more room"
            raise Failure.at("the temporary list of objects", str(error), fix, "usage") from None
        finally:
            result = run.reporter.so_far(Result({tenant.name: migration.report()}))
            run.reporter.fail(*migration.problems)
    return result


def _search(run: Run, request: Migrate) -> DriveSearch | None:
    layout = None if is_url(request.source) else run.project.lock.get(request.source)
    if not (layout and searchable(layout)):
        return None
    gone = set(layout.nodes) - set(run.connections.inventory.names)
    # Leaving a tenant whose hosts are failing must stay possible.
    return DriveSearch(request.source, layout, run.connections.hosts, run.reporter.tick, gone, tolerant=True)


def _steps(run: Run, request: Migrate, migration: Migration) -> None:
    layout = run.project.lock.get(request.source)
    source_can = engine_named(layout.engine).capabilities if layout else None
    with migration.timed("examine"):
        choose_buckets(migration, request.buckets, is_url(request.source))
        examine(migration, source_can)
    searched = migration.search is not None and not migration.search.skipped
    show_findings(migration, (not source_can or source_can.keys_are_paths) and not searched)
    get_consent(migration, request.leave_behind, request.overwrite)
    with migration.timed("copy"):
        for bucket in migration.missing_buckets:
            migration.copier.destination.create_bucket(bucket)
        _copy(migration)
    with migration.timed("verify"):
        _verify(migration, ["copied"] if request.quick else ["copied", "same"])
        _look_for_changes(migration, request)
    _conclude(migration)


def _copier(run: Run, request: Migrate) -> Copier:
    if is_url(request.destination):
        raise Refusal.at("DEST", "it must be a tenant", "declare one in the spec, and deploy it", "usage")
    if request.destination not in run.project.spec.tenants:
        raise Refusal(run.project.unknown(request.destination, run.project.spec.tenants))
    if request.source == request.destination:
        raise Refusal.at("SOURCE", "it is the same tenant as DEST", "name two tenants", "usage")
    if is_url(request.source):
        source = url_store(run, request.source, request.ca_bundle, request.environment)
    elif request.ca_bundle:
        raise Refusal.at(
            "--ca-bundle", "a tenant's own CA is known already", "use it with a URL only", "usage"
        )
    else:
        source = tenant_store(run, request.source, writable=False)
    return Copier(source, tenant_store(run, request.destination, writable=True), run.connections.forks)


def _identify(job: Job) -> tuple[str, int]:
    return f"{job.bucket}/{job.key}", job.wanted.size


def _begin(migration: Migration, doing: str, states: Collection[str]) -> Callable[[int], str]:
    """Announces a step, and returns its progress line."""
    count, size = migration.worklist.total(states)
    began, before = time.monotonic(), migration.copier.bytes_read
    if count:
        migration.reporter.step(f"{doing} {plural(count, 'object')}, {format_size(size)}")

    def progress(done: int) -> str:
        moved = migration.copier.bytes_read - before
        bar = progress_bar(min(moved, size) + done, size + count)
        amount = f"{format_size(min(moved, size))} of {format_size(size)}"
        speed = format_size(moved / (time.monotonic() - began))
        return f"{doing} {bar} {done:,} of {count:,} objects, {amount}, {speed}/s"

    return progress


def _copy(migration: Migration) -> None:
    progress = _begin(migration, "Copying", TO_COPY)
    jobs = migration.worklist.jobs(TO_COPY)
    for job, _ in migration.each(lambda job: migration.copier.copy(*job), jobs, _identify, progress):
        migration.count("copied", *_identify(job))
        migration.worklist.add("copied", job)


def _verify(migration: Migration, states: Collection[str]) -> None:
    progress, jobs = _begin(migration, "Reading back", states), migration.worklist.jobs(states)
    for bucket in migration.buckets:
        migration.take_listing("destination", bucket)
    for job, (wrong, etag) in migration.each(
        lambda job: migration.copier.verify(job.bucket, job.key, job.wanted), jobs, _identify, progress
    ):
        if wrong:
            migration.fail(*_identify(job), f"the copy differs from the source in: {', '.join(wrong)}")
        elif not migration.worklist.lists_any("destination", job.bucket, [job.key]):
            migration.fail(
                *_identify(job), f"{migration.tenant.name} holds the copy, but leaves it out of listings"
            )
        else:
            migration.count("verified", *_identify(job))
            if etag != job.wanted.etag:
                migration.count("new_etag", *_identify(job))


def _look_for_changes(migration: Migration, request: Migrate) -> None:
    """Success must mean that nothing was written to the source behind the copy's back."""
    noticed, migration.counts["changed"] = migration.counts["changed"], Tally()
    for bucket in migration.buckets:
        migration.take_listing("again", bucket)
        for key in migration.worklist.changed(bucket, time.time()):
            migration.count("changed", f"{bucket}/{key}")
        _look_for_new_tags(migration, bucket)
    if not request.buckets:
        for bucket in sorted(migration.copier.source.buckets().keys() - {*migration.buckets, PROBE_BUCKET}):
            migration.count("changed", bucket)
    if not migration.counts["changed"].count:  # what came and went is in neither listing
        migration.counts["changed"] = noticed


def _look_for_new_tags(migration: Migration, bucket: str) -> None:
    for (key, before), now in migration.each(
        lambda noted: migration.copier.source.describe(bucket, noted[0]),
        migration.worklist.unlisted(bucket),
        lambda noted: (f"{bucket}/{noted[0]}", 0),
        lambda done: f"Looking again at {bucket}: {done:,} objects",
    ):
        if now and unlisted(now) != before:
            migration.count("changed", f"{bucket}/{key}")


def _conclude(migration: Migration) -> None:
    changed, failed, new_etag = (migration.counts[name] for name in ("changed", "failed", "new_etag"))
    if new_etag.count:
        migration.reporter.warn(f"The same bytes have another ETag in {some(new_etag)}.")
    if failed.count > len(migration.problems):
        problem = f"{failed.count:,} objects failed in all"
        migration.problems.append(Problem("migrate", problem, "-v names every one", "migration"))
    if changed.count:
        problem = f"it changed during the run, in {some(changed)}"
        fix = "run the command again; for the last run, stop its writers first"
        migration.problems.append(Problem(migration.copier.source.name, problem, fix, "unproved"))
