"""`restore`: choose a backup, compare it with the tenant, ask, write the difference, and read it back."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from orchestrator.backup.rclone import StoreError
from orchestrator.commands.restore import notes
from orchestrator.commands.restore.choice import BEGUN, Restore, choose
from orchestrator.commands.restore.examine import Examination
from orchestrator.commands.restore.identities import plan_identities, restore_identities
from orchestrator.commands.restore.objects import WrittenMeanwhile
from orchestrator.model.errors import Failure, Problem, Refusal
from orchestrator.model.migration import Tally
from orchestrator.model.paths import SERVER
from orchestrator.model.provisioning import BucketStep, ProvisioningPlan
from orchestrator.model.results import Result, TenantRestore
from orchestrator.model.stored import named
from orchestrator.model.wording import format_size, listed, plural, progress_bar
from orchestrator.phases import backups
from orchestrator.phases.clients import clients_for
from orchestrator.phases.consent import ask
from orchestrator.planning.restoring import LOSSES
from orchestrator.run import Run
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import as_finished

_FAILURES_IN_A_ROW = 40


def restore(run: Run, request: Restore) -> Result[TenantRestore]:
    name, source = request.tenant, request.source or request.tenant
    if name not in run.project.spec.tenants:
        raise Refusal(run.project.unknown(name, run.project.spec.tenants))
    backups.backup_key(run.project, source)
    with backups.explained(source), ExitStack() as opened:
        places = opened.enter_context(backups.all_backups(run, source))
        target = opened.enter_context(backups.live_tenant(run, name, writable=True))
        snapshot = choose(run, request, places, target.source.store)
        entry = TenantRestore(source, backups.summary(snapshot, places[snapshot.id].remote.store))
        result = run.reporter.so_far(Result({name: entry}))
        work = opened.enter_context(tempfile.TemporaryFile())
        seen = Examination(run, request, snapshot, places[snapshot.id], target, entry, work)
        seen.examine()
        if not (request.buckets or request.prefix):
            seen.identities = plan_identities(run, source, snapshot, places, target)
        _get_consent(seen)
        if seen.buckets or seen.identities.lacking or notes.read(seen.store, BEGUN).get("id") == snapshot.id:
            _write(seen)
    if entry.newer.count:
        kept = f"{plural(entry.newer.count, 'object')} ({named(entry.newer)})"
        run.reporter.warn(f"{name} has newer versions of {kept}, which were kept. --overwrite replaces them.")
    return result


def _get_consent(seen: Examination) -> None:
    name, result, identities = seen.request.tenant, seen.result, seen.identities
    for what in seen.snapshot.missing:
        seen.lost["unsaved"].add(what)
    if identities.lost:
        seen.lost["users"] = Tally(identities.lost, examples=[f"of {seen.snapshot.engine}"])
    result.left_behind = dict(seen.lost)
    seen.run.reporter.notice("\n".join(seen.lines()))
    if seen.snapshot.tenant == name and seen.snapshot.life != backups.life_of(seen.target.served.layout):
        seen.run.reporter.warn(f"This backup is of an earlier tenant that was also called {name}.")
    grave = []
    if seen.lost and not seen.request.leave_behind:
        kinds = ", ".join(kind.replace("_", " ") for kind in LOSSES if kind in seen.lost)
        grave.append(Problem(name, f"this would leave behind: {kinds}", "add --leave-behind", "consent"))
    if (writes := bool(seen.buckets or identities.lacking)) or grave:
        question = "Go ahead, with the losses above?" if grave else "Go ahead?"
        doing = f"write to {name}" if writes else None
        ask(seen.run.reporter, "restore", question, name if grave else None, grave, doing)


def _provisioner(seen: Examination) -> tuple[Client, Callable[[BucketStep], None]]:
    served = seen.target.served
    clients = clients_for(seen.run.connections, served.layout, served.as_root)
    nodes = {host: client for (host, role), client in clients.items() if role == SERVER}
    admin = seen.engine.admin(served.layout, nodes)
    for client in nodes.values():
        with suppress(ProbeError):
            if admin.service(client) == "read-write":
                break
    else:
        raise Failure.at(seen.request.tenant, "no node takes writes", "see `s3fleet status`", "unhealthy")
    return client, lambda step: admin.provision(client, ProvisioningPlan(steps=(step,)), served.secrets)


def _write(seen: Examination) -> None:
    """The notes stay until all is proved, so that the next run reads back what this one could not."""
    reporter, name, (client, provision) = seen.run.reporter, seen.request.tenant, _provisioner(seen)
    if remade := [bucket.name for bucket in seen.buckets if bucket.declared and not bucket.exists]:
        reporter.warn(f"Run `s3fleet deploy -t {name}` to give {listed(remade)} the rest of the spec.")
    notes.write(seen.store, BEGUN, {"request": seen.request.identity, "id": seen.snapshot.id})
    for bucket in seen.buckets:
        bucket.begin(provision)
    _write_objects(seen)
    for bucket in seen.buckets:
        bucket.finish(provision)
    restore_identities(seen.identities, seen.target, client)
    seen.result.identities = seen.identities.lacking
    if not reporter.errors:
        for note in (*(bucket.name for bucket in seen.buckets), BEGUN):
            notes.delete(seen.store, note)


def _write_objects(seen: Examination) -> None:
    reporter, planned, result, began = seen.run.reporter, seen.planned, seen.result, time.monotonic()

    def tick(done: int) -> None:
        moved = min(seen.writer.bytes_written, planned.bytes)
        bar = progress_bar(moved + done, planned.bytes + seen.tasks)
        speed = moved / (time.monotonic() - began)
        amount = f"{format_size(moved)} of {format_size(planned.bytes)}, {format_size(speed)}/s"
        reporter.tick(f"Restoring {bar} {done:,} of {seen.tasks:,} objects, {amount}")

    reporter.step(f"Restoring {plural(planned.count, 'object')}, {format_size(planned.bytes)}")
    failed, in_a_row, fix = Tally(), 0, "repair that, then run the command again"
    jobs = as_finished(lambda job: seen.writer.restore(*job), seen.plans(), seen.run.connections.forks, tick)
    try:
        for (bucket, plan), outcome in jobs:
            try:
                outcome.result()
            except WrittenMeanwhile:
                result.newer.add(f"{bucket}/{plan.key}")
            except ProbeError as error:
                failed.add(f"{f'{bucket}/{plan.key}'!r}: {error}")
                reporter.detail(f"failed: {f'{bucket}/{plan.key}'!r}: {error}")
                in_a_row += isinstance(error, StoreError) or error.kind != "server" or error.status >= 500
                if in_a_row == _FAILURES_IN_A_ROW:
                    raise
            else:
                in_a_row = 0
                result.objects += plan.has_work
                result.bytes += plan.size
                result.versions += len(plan.puts)
    finally:
        more = [f"{failed.count:,} objects in all; -v names each"] * (failed.count > len(failed.examples))
        problems = (f"it could not restore {what}" for what in (*failed.examples, *more))
        reporter.fail(*(Problem(seen.request.tenant, problem, fix, "backup") for problem in problems))
