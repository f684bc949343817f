"""One backup of one tenant, from its listing to the pruning of older ones."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import chain, count

from orchestrator.backup.prune import Inventory, distinct, expired, files_of, for_each
from orchestrator.backup.rclone import StoreError
from orchestrator.backup.repository import Damaged, Repository
from orchestrator.backup.source import Source
from orchestrator.backup.take import Taker
from orchestrator.model.backup import ID_FORM, Snapshot, time_of, until
from orchestrator.s3.errors import ProbeError

_SWEEPS_PER_PERIOD = 8  # a sweep reads every catalogue, so not every run makes one


def readable(repository: Repository, ids: Sequence[str]) -> Iterator[Snapshot]:
    """Newest first."""
    for each in reversed(ids):
        with suppress(Damaged):
            yield repository.snapshot(each)


@dataclass
class Job:
    source: Source
    repository: Repository
    life: str
    keep: int
    streams: int
    tick: Callable[[str], object]
    unsearched: Callable[[], list[str]] = list  # asked at the end: why hidden keys may have been missed
    repair: bool = False

    def run(self, committed: Callable[[Snapshot], object]) -> None:
        now, ids = time.time(), self.repository.ids()
        last = next(readable(self.repository, until(ids, now)), None)
        snapshot = Snapshot("", self.source.store.name, self.source.engine, self.life, "", now, now)
        earlier, inventory = None if self.repair else last, None
        with ExitStack() as opened:
            if last and last.life == self.life:
                snapshot.since = last.since
            if last and now - last.swept < self.keep / _SWEEPS_PER_PERIOD:
                snapshot.swept = last.swept
            elif last:
                inventory = opened.enter_context(closing(Inventory(self.repository, self.tick)))
                earlier = earlier if earlier and self._is_whole(earlier, inventory) else None
            try:
                self._take(snapshot, earlier, is_first=not ids)
            except StoreError:
                with suppress(ProbeError):
                    self._make_room(last, ids)
                raise
            self._renew_locks(snapshot, last, ids)
            self._commit(snapshot, ids)
            committed(snapshot)
            kept = self._prune(snapshot, [*ids, snapshot.id])
            if inventory:
                self._sweep(inventory, kept)

    def _is_whole(self, snapshot: Snapshot, inventory: Inventory) -> bool:
        with suppress(Damaged):
            return inventory.has_all(files_of(self.repository, [snapshot]))
        return False

    def _take(self, snapshot: Snapshot, earlier: Snapshot | None, is_first: bool) -> None:
        taker = Taker(self.source, self.repository, self.streams, self.tick)
        taker.store_is_empty = is_first and not self.repository.names("begun")
        if taker.store_is_empty:  # so that the run after a kill looks for what this one has copied
            self.repository.write("begun/first", b"\n", 1)
        catalogues = {f"catalogues/{name}" for name in self.repository.names("catalogues")}
        for name in self.source.buckets():
            self.tick(f"listing {name}")
            before = earlier.buckets.get(name) if earlier else None
            try:
                snapshot.buckets[name] = taker.bucket(
                    name, before if before and before.catalogue in catalogues else None
                )
            except ProbeError as error:
                if isinstance(error, StoreError) or error.kind != "server":
                    raise
                if name in self.source.buckets():
                    snapshot.missing.append(f"bucket {name}: {error}")
        self.tick("reading users and policies")
        snapshot.missing += [f"bucket {name}: root may not read it" for name in self.source.closed_buckets()]
        try:
            identities = json.dumps(self.source.identities(), sort_keys=True).encode() + b"\n"
        except ProbeError as error:
            snapshot.missing.append(f"users and policies: {error}")
        else:
            snapshot.identities = self.repository.save_catalogue([identities])
        snapshot.copied_bytes, missed = taker.copied_bytes, taker.missing
        snapshot.missing += [*missed.examples, *self.unsearched()]
        if rest := missed.count - len(missed.examples):
            snapshot.missing.append(f"{rest:,} more objects")

    def _renew_locks(self, snapshot: Snapshot, last: Snapshot | None, ids: Sequence[str]) -> None:
        """Or a file would lose its lock while a backup that is kept still needs it."""
        bucket, repository = self.repository.versioned, self.repository
        if not (bucket and bucket.has_lock):
            snapshot.locked = 0
        elif last and snapshot.locked - last.locked < bucket.period(self.keep) / 2:
            snapshot.locked = last.locked
        elif last:
            young = [
                each for each in ids if each == last.id or time_of(each).timestamp() > time.time() - self.keep
            ]
            kept = list(readable(repository, young))
            files = chain(
                (f"runs/{each.id}" for each in kept), files_of(repository, [snapshot, *kept], sound_only=True)
            )
            for_each(
                repository.renew_lock, distinct(files), lambda n: self.tick(f"renewing locks: {n:,} files")
            )

    def _commit(self, snapshot: Snapshot, ids: Sequence[str]) -> None:
        """Its time is a whole second, after its last read and before it returns. So `--at` is exact."""
        for moment in count(math.ceil(time.time())):
            snapshot.id = time.strftime(ID_FORM, time.gmtime(moment))
            if snapshot.id not in ids:
                break
        snapshot.since = snapshot.since or snapshot.id
        self.repository.commit(snapshot)
        time.sleep(min(max(moment - time.time(), 0), 1))

    def _prune(self, newest: Snapshot, ids: Sequence[str]) -> list[str]:
        """Returns those that stay."""
        past = sorted(each for each in ids if each <= newest.id)
        good = next((each.id for each in readable(self.repository, past) if not each.missing), None)
        old = expired(past, good, newest.since, time.time(), self.keep)
        return [each for each in ids if not (each in old and self.repository.delete(f"runs/{each}"))]

    def _sweep(self, inventory: Inventory, kept: Sequence[str]) -> None:
        with suppress(Damaged):  # nobody knows what a damaged backup needs, so all stays
            inventory.delete_all_but(files_of(self.repository, list(map(self.repository.snapshot, kept))))

    def _make_room(self, last: Snapshot | None, ids: list[str]) -> None:
        """A store that is full would otherwise stay so, since no run would get as far as pruning."""
        if last and (kept := self._prune(last, ids)) != ids:
            with closing(Inventory(self.repository, self.tick)) as inventory:
                self._sweep(inventory, kept)
