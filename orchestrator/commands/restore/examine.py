"""Compares a backup with the tenant, and decides about every key. Writes nothing."""

import pickle
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO

from orchestrator.backup.repository import Repository
from orchestrator.commands.restore.buckets import BucketRestore
from orchestrator.commands.restore.choice import Restore
from orchestrator.commands.restore.identities import IdentityPlan
from orchestrator.commands.restore.objects import Writer
from orchestrator.copier.versions import Table
from orchestrator.engines import engine_named
from orchestrator.model.backup import Entry, Snapshot, as_listed
from orchestrator.model.errors import Refusal
from orchestrator.model.migration import Tally
from orchestrator.model.results import TenantRestore
from orchestrator.model.stored import named
from orchestrator.model.wording import format_size, listed, plural
from orchestrator.phases import backups
from orchestrator.planning.migration import key_fits, parents
from orchestrator.planning.restoring import LOSSES, KeyPlan, plan_key
from orchestrator.run import Run
from orchestrator.s3.probe import ENCRYPTED
from orchestrator.threads import as_finished


@dataclass
class Examination:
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
    tasks: int = 0  # in `work`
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
            bucket.examine(there.is_empty, self.snapshot.life == backups.life_of(self.target.served.layout))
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
                if found.has_work or (found.present and bucket.was_begun):  # perhaps never read back
                    pickle.dump((name, found if bucket.was_begun else replace(found, present=[])), self.work)
                    self.tasks += 1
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

    def lines(self) -> Iterator[str]:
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

    def plans(self) -> Iterator[tuple[str, KeyPlan]]:
        self.work.seek(0)
        return (pickle.load(self.work) for _ in range(self.tasks))
