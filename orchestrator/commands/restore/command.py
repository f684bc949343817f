"""`restore`: choose a backup, compare it with the tenant, ask, write the difference, and read it back."""

import pickle
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import IO

from orchestrator.backup.job import readable
from orchestrator.backup.rclone import StoreError
from orchestrator.backup.repository import Repository
from orchestrator.commands.restore.buckets import BucketRestore
from orchestrator.commands.restore.identities import IdentityPlan, plan_identities
from orchestrator.commands.restore.objects import Writer, WrittenMeanwhile
from orchestrator.copier.versions import Table
from orchestrator.engines import engine_named
from orchestrator.model.backup import Entry, Snapshot, as_listed
from orchestrator.model.errors import Failure, Problem, Refusal, refuse_if
from orchestrator.model.migration import Tally
from orchestrator.model.provisioning import BucketStep, ProvisioningPlan
from orchestrator.model.results import Result, TenantRestore
from orchestrator.model.stored import named
from orchestrator.model.wording import format_size, listed, plural, progress_bar
from orchestrator.phases import backups
from orchestrator.phases.clients import clients_for
from orchestrator.phases.consent import ask
from orchestrator.planning.migration import key_fits, parents
from orchestrator.planning.restoring import LOSSES, KeyPlan, plan_key
from orchestrator.run import Run
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.probe import ENCRYPTED
from orchestrator.threads import as_finished

_FAILURES_IN_A_ROW = 40


@dataclass(frozen=True)
class Restore:
    tenant: str
    source: str | None = None
    at: str | datetime | None = None
    buckets: tuple[str, ...] = ()
    prefix: str = ""
    overwrite: bool = False
    leave_behind: bool = False


def restore(run: Run, request: Restore) -> Result[TenantRestore]:
    name, source = request.tenant, request.source or request.tenant
    if name not in run.project.spec.tenants:
        raise Refusal(run.project.unknown(name, run.project.spec.tenants))
    backups.backup_key(run.project, source)
    with backups.explained(source), ExitStack() as opened:
        places = opened.enter_context(backups.all_backups(run, source))
        snapshot = _choose(run, request, source, places)
        target = opened.enter_context(backups.live_tenant(run, name, writable=True))
        entry = TenantRestore(source, backups.summary(snapshot, places[snapshot.id].remote.store))
        result = run.reporter.so_far(Result({name: entry}))
        work = opened.enter_context(tempfile.TemporaryFile())
        restoring = _Restoring(run, request, snapshot, places[snapshot.id], target, entry, work)
        restoring.examine()
        if not (request.buckets or request.prefix):
            restoring.identities = plan_identities(run, source, snapshot, places, target)
        restoring.get_consent()
        restoring.write()
    return result


def _choose(run: Run, request: Restore, source: str, places: dict[str, Repository]) -> Snapshot:
    chosen = backups.choose(run, source, list(places), request.at)
    snapshot = places[chosen].snapshot(chosen)

    def has_objects(each: Snapshot) -> bool:
        return any(
            each.buckets[name].objects for name in request.buckets or each.buckets if name in each.buckets
        )

    # After a disaster, the timer goes on taking backups of what is left.
    if request.at is None and not has_objects(snapshot):
        older = (each for i in reversed(places) for each in readable(places[i], [i]))
        if better := next(filter(has_objects, older), None):
            problem = f"its newest backup, {chosen}, holds no object{' there' * bool(request.buckets)}"
            raise Refusal.at(source, problem, f"the last that does is --at {better.id}", "not-found")
    fix = f"it has {listed(sorted(snapshot.buckets)) or 'none'}; --at chooses another backup"
    refuse_if(
        Problem("--bucket", f"backup {chosen} has no bucket {name}", fix, "not-found")
        for name in request.buckets
        if name not in snapshot.buckets
    )
    return snapshot


@dataclass
class _Restoring:
    run: Run
    request: Restore
    snapshot: Snapshot
    repository: Repository
    target: backups.LiveTenant
    result: TenantRestore
    work: IO[bytes]  # each key's plan, since there may be millions
    buckets: list[BucketRestore] = field(default_factory=list)  # those with something to do
    identities: IdentityPlan = field(default_factory=IdentityPlan)
    planned: Tally = field(default_factory=Tally)
    lost: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))

    def __post_init__(self) -> None:
        self.store, self.engine = self.target.source.store, engine_named(self.target.served.layout.engine)
        self.writer = Writer(self.repository, self.target.source)

    def examine(self) -> None:
        present, declared = self.store.buckets(), self.run.project.spec.tenants[self.request.tenant].buckets
        has_kms = bool(self.store.describe(*ENCRYPTED.split("/", 1))) and self.engine.capabilities.encryption
        matched = 0
        for name in sorted(self.request.buckets or self.snapshot.buckets):
            self.run.reporter.step(f"Examining {name}")
            saved, can = self.snapshot.buckets[name], self.engine.capabilities
            bucket = BucketRestore(self.store, name, saved, declared.get(name), name in present, can, has_kms)
            before = self.planned.count
            matched += (count := self._examine_objects(bucket))
            if self.planned.count > before or (bucket.has_work and (count or not self.request.prefix)):
                self.buckets.append(bucket)
                for setting in bucket.lost_settings():
                    self.lost["settings"].add(f"{name}: {setting}")
                for note in bucket.notes():
                    self.run.reporter.warn(f"Bucket {name}: {note}.")
        if self.request.prefix and not matched:
            problem = f"no key in backup {self.snapshot.id} begins with {self.request.prefix!r}"
            raise Refusal.at("--prefix", problem, "give the start of a key, without its bucket", "not-found")

    def _examine_objects(self, bucket: BucketRestore) -> int:
        """Returns how many keys of the backup were meant."""
        name, now, keys = bucket.name, as_listed(time.time() + 60), 0

        def plan(pair: tuple[list[Entry], list[Entry]]) -> KeyPlan:
            return plan_key(
                *pair, bucket.room, now, self.request.overwrite, partial(self.writer.same_headers, name)
            )

        def tick(done: int) -> None:
            self.run.reporter.tick(f"Examining {name}: {done:,} objects")

        with closing(Table()) as saved, closing(Table()) as there:
            entries = self.repository.entries(bucket.saved.catalogue)
            saved.add(entry for entry in entries if entry.key.startswith(self.request.prefix))
            there.add(self.target.source.listing(name) if bucket.exists else (), newest_first=True)
            bucket.examine(is_empty=there.is_empty)
            pairs = ((versions, there.of(versions[0].key)) for versions in self._fitting(name, saved, there))
            # Without anything to compare with, no question goes to the server.
            asking = (
                outcome.result() for _, outcome in as_finished(plan, pairs, self.run.connections.forks, tick)
            )
            for found in map(plan, pairs) if there.is_empty else asking:
                keys, path = keys + 1, f"{name}/{found.key}"
                for kind, size in found.lost:
                    self.lost[kind].add(path, size)
                if found.newer:
                    self.result.newer.add(path)
                if found.has_work:
                    self.planned.add(path, found.size)
                    pickle.dump((name, found), self.work)
                self.result.unchanged += not (found.has_work or found.newer or found.lost)
        return keys

    def _fitting(self, bucket: str, saved: Table, there: Table) -> Iterator[list[Entry]]:
        """The same engine holds whatever it held. Where keys are paths, `a` would hide another's `a/b`."""
        can, is_other = self.engine.capabilities, self.snapshot.engine != self.target.served.layout.engine
        for versions in saved.by_key():
            key = versions[0].key
            above = parents(key) if is_other and can.keys_are_paths else []
            if is_other and (not key_fits(key, can) or any(saved.of(k) or there.of(k) for k in above)):
                self.lost["unfit_objects"].add(f"{bucket}/{key}", versions[-1].size)
            else:
                yield versions

    def get_consent(self) -> None:
        name, result, identities = self.request.tenant, self.result, self.identities
        for what in self.snapshot.missing:
            self.lost["unsaved"].add(what)
        if identities.lost:
            self.lost["users"] = Tally(identities.lost, examples=[f"of {self.snapshot.engine}"])
        result.left_behind = dict(self.lost)
        self.run.reporter.notice("\n".join(self._plan()))
        if self.snapshot.tenant == name and self.snapshot.life != backups.life_of(self.target.served.layout):
            self.run.reporter.warn(f"This backup is of an earlier tenant that was also called {name}.")
        grave = []
        if self.lost and not self.request.leave_behind:
            kinds = ", ".join(kind.replace("_", " ") for kind in LOSSES if kind in self.lost)
            grave.append(Problem(name, f"this would leave behind: {kinds}", "add --leave-behind", "consent"))
        if (writes := bool(self.buckets or identities.lacking)) or grave:
            question = "Go ahead, with the losses above?" if grave else "Go ahead?"
            doing = f"write to {name}" if writes else None
            ask(self.run.reporter, "restore", question, name if grave else None, grave, doing)

    def _plan(self) -> Iterator[str]:
        result, planned, identities = self.result, self.planned, self.identities
        taken = f"backup {self.snapshot.id} of {result.source}, taken at {result.backup.time:%F %T} UTC"
        yield f"From {taken}, to {self.request.tenant}:"
        if new := [bucket.name for bucket in self.buckets if not bucket.exists]:
            yield f"  buckets to create: {listed(new)}"
        if versioned := [bucket.name for bucket in self.buckets if bucket.turns_versioning_on]:
            yield f"  versioning to turn on: {listed(versioned)}"
        yield f"  to restore: {plural(planned.count, 'object')}, {format_size(planned.bytes)}"
        if result.unchanged:
            yield f"  already there: {result.unchanged}"
        if result.newer.count:
            yield f"  newer in the tenant, and kept: {result.newer.count} ({named(result.newer)})"
        for kind, count in identities.lacking.items():
            yield f"  {kind} to restore: {count}"
        if identities.revoked:
            yield f"  keys that were revoked since, and come back disabled: {len(identities.revoked)}"
        if self.lost:
            yield "Left behind:"
            yield from (f"  {LOSSES[k]}: {t.count} ({named(t)})" for k in LOSSES if (t := self.lost.get(k)))

    def _admin_client(self) -> Client:
        served = self.target.served
        clients = clients_for(self.run.connections, served.layout, served.as_root)
        nodes = {host: client for (host, role), client in clients.items() if role == "server"}
        self.admin = self.engine.admin(served.layout, nodes)
        for client in nodes.values():
            try:
                if self.admin.service(client) == "read-write":
                    return client
            except ProbeError:
                continue
        raise Failure.at(self.request.tenant, "no node takes writes", "see `s3fleet status`", "unhealthy")

    def write(self) -> None:
        reporter, name, secrets = self.run.reporter, self.request.tenant, self.target.served.secrets
        client = self._admin_client() if self.buckets or self.identities.lacking else None
        if client:

            def provision(step: BucketStep) -> None:
                self.admin.provision(client, ProvisioningPlan(steps=(step,)), secrets)

            if remade := [bucket.name for bucket in self.buckets if bucket.declared and not bucket.exists]:
                reporter.warn(
                    f"Run `s3fleet deploy -t {name}` to give {listed(remade)} the rest of the spec."
                )
            for bucket in self.buckets:
                bucket.begin(provision)
            self._write_objects()
            for bucket in self.buckets:
                bucket.finish(provision)
            if (plan := self.identities).lacking:
                reporter.step("Restoring users and policies")
                with client.attempt(f"{name}: users"):
                    self.engine.identities().restore(client, plan.saved, plan.present, plan.revoked, secrets)
                self.result.identities = plan.lacking
        if self.result.newer.count:
            kept = f"{plural(self.result.newer.count, 'object')} ({named(self.result.newer)})"
            reporter.warn(f"{name} has newer versions of {kept}, which were kept. --overwrite replaces them.")

    def _plans(self) -> Iterator[tuple[str, KeyPlan]]:
        self.work.seek(0)
        return (pickle.load(self.work) for _ in range(self.planned.count))

    def _write_objects(self) -> None:
        reporter, planned, result, began = self.run.reporter, self.planned, self.result, time.monotonic()

        def tick(done: int) -> None:
            moved = min(self.writer.bytes_written, planned.bytes)
            bar, speed = (
                progress_bar(moved + done, planned.bytes + planned.count),
                moved / (time.monotonic() - began),
            )
            amount = f"{format_size(moved)} of {format_size(planned.bytes)}, {format_size(speed)}/s"
            reporter.tick(f"Restoring {bar} {done:,} of {planned.count:,} objects, {amount}")

        reporter.step(f"Restoring {plural(planned.count, 'object')}, {format_size(planned.bytes)}")
        failed, in_a_row, fix = Tally(), 0, "repair that, then run the command again"
        jobs = as_finished(
            lambda job: self.writer.restore(*job), self._plans(), self.run.connections.forks, tick
        )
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
                    in_a_row, result.objects, result.bytes = 0, result.objects + 1, result.bytes + plan.size
                    result.versions += len(plan.puts)
        finally:
            more = [f"{failed.count:,} objects in all; -v names each"] * (failed.count > len(failed.examples))
            problems = (f"it could not restore {what}" for what in (*failed.examples, *more))
            reporter.fail(*(Problem(self.request.tenant, problem, fix, "backup") for problem in problems))
