"""`backup`: takes one now, lists them, or reads one back."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime

from orchestrator.backup import rclone
from orchestrator.backup.job import Job
from orchestrator.backup.repository import Damaged, Repository, digest_of
from orchestrator.backup.state import State
from orchestrator.model.backup import Entry, Snapshot
from orchestrator.model.errors import Failure, Problem, Refusal
from orchestrator.model.layout import Layout
from orchestrator.model.migration import Tally
from orchestrator.model.observation import Observation
from orchestrator.model.plan import Plan
from orchestrator.model.results import BackupAccess, Result, TenantBackups
from orchestrator.model.spec import BackupSpec
from orchestrator.model.wording import format_size, progress_bar
from orchestrator.phases import backups
from orchestrator.phases.observe import observe, observe_for_change
from orchestrator.planning.backups import runs_on_hosts
from orchestrator.planning.lifecycle import require_state
from orchestrator.planning.records import standing_record
from orchestrator.rollout.lease import Leases
from orchestrator.run import Run
from orchestrator.threads import as_finished, in_background, in_parallel

_WAITING = "waiting for the backup that is running"
_HELPERS_WAIT = 20  # less than they wait to be asked


@dataclass(frozen=True)
class Backup:
    tenant: str
    repair: bool = False
    at: str | datetime | None = None


def backup(run: Run, request: Backup) -> Result[TenantBackups]:
    name, project = request.tenant, run.project
    if name not in project.spec.tenants:
        raise Refusal(project.unknown(name, project.spec.tenants))
    if not (spec := project.spec.tenants[name].backup):
        fix = "give it `backup: {to: STORE}`, and deploy"
        raise Refusal.at(project.spec.tenants[name].where(), "it has no `backup`", fix, "not-found")
    if not (layout := project.lock.get(name)):
        raise Refusal.at(name, "it is not deployed", f"run `s3fleet deploy -t {name}`", "not-deployed")
    entry = TenantBackups()
    result = run.reporter.so_far(Result({name: entry}))
    if runs_on_hosts(layout, run.connections.inventory):
        _on_its_host(run, request, layout, entry)
    else:
        with backups.explained(name):
            _here(run, request, spec, layout, entry)
    return result


def _note(run: Run, name: str, snapshot: Snapshot, store: str, entry: TenantBackups) -> None:
    entry.backups.append(backups.summary(snapshot, store))
    fix = "repair or delete that, then run the command again; all else is in the backup"
    run.reporter.fail(
        *(Problem(name, f"it could not take {what}", fix, "backup") for what in snapshot.missing)
    )


def _on_its_host(run: Run, request: Backup, layout: Layout, entry: TenantBackups) -> None:
    """The job goes on there if this command ends."""
    name, hosts, (first, *others) = request.tenant, run.connections.hosts, layout.nodes
    facts = hosts.observe({first: ()}).complete()[first]
    require_state(name, Observation({first: facts}), "active", in_maintenance_too=True)
    if not (name in facts.backups and (store := facts.backups[name].store)):
        raise Refusal.at(
            name, "its backups are not set up", f"run `s3fleet deploy -t {name}`", "not-deployed"
        )
    asked = {"tenant": name, "instance": f"{'repair' if request.repair else 'now'}-{secrets.token_hex(4)}"}
    run.reporter.step(f"Backing up {name} on {first}")
    start, helped = True, 0.0
    while True:
        if others and time.monotonic() - helped > _HELPERS_WAIT:  # a dead one must not hold up the rest
            helped = time.monotonic()
            in_background(lambda: hosts.ask("backup", {host: {**asked, "start": True} for host in others}))
        report = hosts.ask("backup", {first: {**asked, "start": start}}).complete()[first]
        if report.get("ended") or not report["active"]:
            break
        run.reporter.tick(report.get("progress") or "starting")
        run.reporter.pause(0.2)
        start = False
    if report.get("snapshot"):
        _note(run, name, Snapshot.from_json(report["snapshot"]), store, entry)
    if report.get("failure") or not report.get("ended"):
        doing = "pruning older backups" if report.get("snapshot") else "the backup"
        problem = f"{doing} failed: {report.get('failure') or 'it was cut short'}"
        raise Failure.at(f"{name} on {first}", problem, "repair that, then run the command again", "backup")


@contextmanager
def _sole_controller(run: Run, name: str) -> Iterator[None]:
    """No host takes a cloud-scale tenant's turns, so its namespace's lease does."""
    with ExitStack() as held:
        while True:
            try:
                seen = observe_for_change(run, [name])
                plan = Plan(name, standing_record(name, seen))
                held.enter_context(Leases(run.connections.platforms, seen, [plan], "backup"))
                break
            except Refusal as refusal:
                if refusal.problems[0].code != "busy":
                    raise
            run.reporter.tick("waiting for another run")
            run.reporter.pause(2)
        yield


def _here(run: Run, request: Backup, spec: BackupSpec, layout: Layout, entry: TenantBackups) -> None:
    name, reporter = request.tenant, run.reporter
    key, store = backups.backup_key(run.project, name), run.project.spec.stores[spec.store]
    if spec.store != key.stores[0]:  # a deploy checks that a store is fit
        raise Refusal.at(
            name, f"store {spec.store} is new", f"run `s3fleet deploy -t {name}`", "not-deployed"
        )
    require_state(name, observe(run, [name]), "active", in_maintenance_too=True)
    run.project.scratch()
    state = State(backups.state_folder(run.project, name), spec.every)

    def committed(snapshot: Snapshot) -> None:
        state.committed(snapshot)
        _note(run, name, snapshot, store.name, entry)

    with ExitStack() as opened:
        opened.enter_context(state.turn(lambda: reporter.tick(_WAITING)))
        if layout.cluster:
            opened.enter_context(_sole_controller(run, name))
        opened.enter_context(state.attempt())
        live = opened.enter_context(backups.live_tenant(run, name))
        repository = opened.enter_context(backups.repository(run, name, store, key.key, spec.keep))
        repository.take_over(layout.id)
        reporter.step(f"Backing up {name}")
        life, streams = backups.life_of(layout), run.connections.forks
        job = Job(
            live.source, repository, life, spec.keep, streams, reporter.tick, live.unsearched, request.repair
        )
        job.run(committed)


def list_backups(run: Run, request: Backup) -> Result[TenantBackups]:
    name, entry = request.tenant, TenantBackups()
    with backups.explained(name), backups.all_backups(run, name) as places:

        def read(backup_id: str) -> None:
            try:
                snapshot = places[backup_id].snapshot(backup_id)
                entry.backups.append(backups.summary(snapshot, places[backup_id].remote.store))
            except Damaged as error:
                fix = "the others are listed; this one goes when it is pruned"
                run.reporter.fail(Problem(f"backup {backup_id}", str(error), fix, "backup"))

        in_parallel(read, places, 8)
    entry.backups.sort(key=lambda each: each.id)
    return Result({name: entry})


def verify(run: Run, request: Backup) -> Result[TenantBackups]:
    name = request.tenant
    with backups.explained(name), backups.all_backups(run, name) as places:
        chosen = backups.choose(run, name, list(places), request.at)
        repository = places[chosen]
        snapshot = repository.snapshot(chosen)
        entry = TenantBackups([backups.summary(snapshot, repository.remote.store)], verified=False)
        result = run.reporter.so_far(Result({name: entry}))
        damaged = _read_back(run, repository, snapshot)
    fix = f"`s3fleet backup {name} --repair` copies again what the tenant still has"
    more = damaged.count - len(damaged.examples)
    problems = [*damaged.examples, *[f"{more:,} more versions are damaged"] * bool(more)]
    problems += [f"it lacks {what}" for what in snapshot.missing]
    run.reporter.fail(*(Problem(f"backup {chosen}", problem, fix, "backup") for problem in problems))
    entry.verified = not problems
    return result


def _read_back(run: Run, repository: Repository, snapshot: Snapshot) -> Tally:
    total, read, damaged = backups.summary(snapshot, ""), Tally(), Tally()

    def read_one(item: tuple[str, Entry]) -> None:
        for piece in item[1].pieces:
            repository.with_piece(piece, digest_of)

    def tick(done: int) -> None:
        bar = progress_bar(read.bytes + done, total.bytes + total.versions)
        run.reporter.tick(f"Reading back {bar} {done:,} of {total.versions:,} versions")

    run.reporter.step(f"Reading back {snapshot.id}, {format_size(total.bytes)}")
    if snapshot.identities:
        digest_of(repository.lines(snapshot.identities))
    items = (
        (name, e) for name, saved in snapshot.buckets.items() for e in repository.entries(saved.catalogue)
    )
    for (bucket, entry), outcome in as_finished(read_one, items, run.connections.forks, tick):
        read.bytes += entry.size
        try:
            outcome.result()
        except Damaged as error:
            damaged.add(f"{f'{bucket}/{entry.key}'!r}: {error}")
    return damaged


def access(run: Run, request: Backup) -> Result[BackupAccess]:
    """What rclone needs to read the backups by itself."""
    key = backups.backup_key(run.project, request.tenant)
    remote = backups.remote_for(run, backups.stores_of(run.project, request.tenant, key)[0], key.key)
    files = {rclone.CA_FILE: remote.ca, rclone.KNOWN_HOSTS_FILE: remote.known_hosts}
    found = BackupAccess(rclone.sections(remote), {name: text for name, text in files.items() if text})
    return Result({request.tenant: found})
