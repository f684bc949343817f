"""`migrate`: examine both servers, ask, copy the difference, and read it back."""

import functools
import sqlite3
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.commands.migrate.consent import TO_COPY, get_consent, show_findings, some
from orchestrator.commands.migrate.examine import choose_buckets, examine
from orchestrator.commands.migrate.migration import Migration
from orchestrator.copier.objects import Copier
from orchestrator.copier.store import Store
from orchestrator.copier.wire import Wire
from orchestrator.copier.worklist import Job, Worklist
from orchestrator.engines import engine_named
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Failure, Problem, Refusal
from orchestrator.model.migration import Tally
from orchestrator.model.results import Result, TenantMigration
from orchestrator.model.wording import format_size, plural, progress_bar
from orchestrator.phases.copying import drive_search, host_header, tenant_store
from orchestrator.phases.external_endpoint import USUAL_PORTS, access_in, parse_url
from orchestrator.phases.in_use import as_deployed
from orchestrator.planning.migration import unlisted
from orchestrator.run import Run
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.sockets import connect_unencrypted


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
        tenant, layout = run.project.spec.tenants[request.destination], run.project.lock.get(request.source)
        source_can = engine_named(layout.engine).capabilities if layout else None
        search = drive_search(run, request.source, layout) if layout else None
        migration = Migration(
            tenant, copier, worklist, run.reporter, run.connections.forks, source_can, search
        )
        try:
            _steps(request, migration)
        except ProbeError as error:
            fix = "see `s3fleet status`, then run the command again"
            if _is_url(request.source) and str(error).startswith(f"{copier.source.name}: "):
                fix = "check the URL, the CA bundle, AWS_REGION and the keys"
            where, _, problem = str(error).partition(": ")
            is_silent = error.kind == "connection"
            raise Failure.at(where, problem, fix, "unreachable" if is_silent else "migration") from None
        except sqlite3.OperationalError as error:
            fix = "point TMPDIR at a folder with more room"
            raise Failure.at("the temporary list of objects", str(error), fix, "file") from None
        finally:
            result = run.reporter.so_far(Result({tenant.name: migration.report()}))
            run.reporter.fail(*migration.problems)
    return result


def _steps(request: Migrate, migration: Migration) -> None:
    with migration.timed("examine"):
        choose_buckets(migration, request.buckets, _is_url(request.source))
        examine(migration)
    show_findings(migration)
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
    """The source's connection cannot write."""
    if _is_url(request.destination):
        raise Refusal.at("DEST", "it must be a tenant", "declare one in the spec, and deploy it", "usage")
    if request.destination not in run.project.spec.tenants:
        raise Refusal(run.project.unknown(request.destination, run.project.spec.tenants))
    if request.source == request.destination:
        raise Refusal.at("SOURCE", "it is the same tenant as DEST", "name two tenants", "usage")
    if _is_url(request.source):
        source = _url_store(run, request)
    elif request.ca_bundle:
        problem = "a tenant's own CA is known already"
        raise Refusal.at("--ca-bundle", problem, "use it with a URL only", "usage")
    else:
        source = _tenant_store(run, request.source, writable=False)
    return Copier(source, _tenant_store(run, request.destination, writable=True), run.connections.forks)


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
            problem = f"{migration.tenant.name} holds the copy, but leaves it out of listings"
            migration.fail(*_identify(job), problem)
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


def _is_url(source: str) -> bool:
    return any(char in source for char in ":/@.")


def _tenant_store(run: Run, name: str, *, writable: bool) -> Store:
    run.project.require(name)
    return tenant_store(run, name, as_deployed(run, name), writable=writable)


def _url_store(run: Run, request: Migrate) -> Store:
    fix = "give a tenant, or https://HOST[:PORT] and choose buckets with --bucket"
    scheme, endpoint = parse_url(request.source, "SOURCE", USUAL_PORTS, fix)
    access, token = access_in(request.environment, request.ca_bundle, "export the source's keys")
    host, connect = host_header(endpoint, scheme), run.connections.network.client(endpoint, access).connect
    name = f"{scheme}://{host}"
    if scheme == "https":
        return Store(Wire(name, [(host, connect)], access, writable=False, token=token))
    if request.ca_bundle:
        raise Refusal.at("--ca-bundle", "an http:// source has no certificate", "use https://", "usage")
    run.reporter.warn(f"{name} is not encrypted: its objects and the access key cross the network openly.")
    plain = functools.partial(connect_unencrypted, endpoint.address, endpoint.port)
    return Store(Wire(name, [(host, plain)], access, writable=False, token=token))
