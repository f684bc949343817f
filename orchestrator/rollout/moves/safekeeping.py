"""Keeps a drain or rebalance from losing what the server's own moves drop."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache

from orchestrator.model.errors import Problem
from orchestrator.model.layout import Pool
from orchestrator.model.migration import Tally
from orchestrator.model.stored import EXPIRES, TAGS, Happening, StoredVersion, named
from orchestrator.planning.migration import parents
from orchestrator.probes.drive_search import BATCH, Versions, batched
from orchestrator.probes.probe import Probe
from orchestrator.rollout.moves.overwrites import tend
from orchestrator.state.move_record import Entry, MoveRecord
from orchestrator.threads import in_parallel

_UNREAD = "its settings cannot be read"
_OBSTACLES = {
    "hidden": (
        "these keys lie below another object, as `a/b` does below `a`, and moving that would destroy them",
        "copy the object above each to another name, then delete all its versions and delete markers",
    ),
    "guarded": (
        "a policy depends on tags, which these objects would lack for a while after they move",
        "until the move is over, replace the policies' s3:ExistingObjectTag conditions by rules on keys",
    ),
    "expires": (
        "these objects would lose their Expires header, which cannot be put back on them",
        "upload each again without it, and delete the versions that have it",
    ),
}


def copies_of(entry: Entry, found: Versions) -> list[StoredVersion]:
    return [v for v in found.get(entry.name, ()) if (v.id, v.modified) == (entry.id, entry.modified)]


def lost(entry: Entry, copy: StoredVersion) -> dict[str, str]:
    """Tags that a client has set since the move stay. So does their removal, which leaves an empty value."""
    return {name: value for name, value in entry.fragile.items() if name not in copy.headers}


class Keeper:
    """Keeps `record` true to what the pools hold, and to what `news` says that clients do."""

    def __init__(
        self,
        probe: Probe,
        pools: Sequence[Pool],
        record: MoveRecord | None = None,
        news: Callable[[], list[Happening]] = list,
    ) -> None:
        self.probe, self._pools, self._record, self._news = probe, pools, record, news
        self._keys = probe.path_keys
        self._search = replace(probe.search, tick=self._tick)
        self._obstacles: dict[str, Tally] = defaultdict(Tally)
        self._forget_settings()

    @property
    def record(self) -> MoveRecord:
        assert self._record is not None
        return self._record

    def _forget_settings(self) -> None:
        ask, keys = self.probe.ask, self._keys
        identities = cache(lambda: ask(keys.tags_guard_identities, _UNREAD))
        self._guarded = cache(lambda b: ask(lambda c: keys.tags_guard(c, b), _UNREAD) or identities())
        self._in_place = cache(lambda b: ask(lambda c: keys.rewrites_in_place(c, b), _UNREAD))
        self.expiry_rules = cache(lambda b: ask(lambda c: keys.expiry_rules(c, b), _UNREAD))

    def _tick(self, text: str) -> None:
        self.probe.tick(text)
        self.hear()

    def hear(self) -> None:
        """Never between reading a version and noting it, or the older word would win."""
        news = self._news()
        for happening in news:
            self.record.hear(happening)
        written = [each.name for each in news if each.kind == "written" and each.id]
        for batch in batched(written):
            self._take(self._search.inspect(batch), ())
        if news:
            self._tend(list({each.name for each in news if each.kind in ("tagged", "deleted")}))
            self.record.save()

    def _tend(self, names: Sequence[str]) -> None:
        for batch in batched(names):
            tend(self.probe, self.record, self._search, batch)

    def keep_overwrites(self) -> None:
        for batch in batched(self.record.overwritten()):
            self.hear()
            self._tend(batch)

    def search(self) -> None:
        self._forget_settings()
        for found, hidden in self._search.find(self._pools, hidden_only=False):
            self._take(found, hidden)
        if self._record:
            self._record.save()

    def obstacles(self) -> list[Problem]:
        """Why the objects that were searched or heard of cannot be moved."""
        return [
            Problem(self.probe.name, f"{problem}: {named(self._obstacles[kind])}", fix, "unsafe")
            for kind, (problem, fix) in _OBSTACLES.items()
            if kind in self._obstacles
        ]

    def _take(self, found: Versions, hidden: Collection[str]) -> None:
        in_the_way = [above for name in hidden for above in parents(name)]
        sources = {pool.name for pool in self._pools}
        for name, everywhere in found.items():
            versions = [version for version in everywhere if version.pool in sources]
            if name in hidden:
                self._object_to("hidden", name)
            if any(TAGS in v.fragile and self._guarded(v.bucket) for v in versions):
                self._object_to("guarded", name)
            if any(EXPIRES in v.fragile and not self._takes_expires(v) for v in versions):
                self._object_to("expires", name)
                in_the_way.append(name)
            if self._record and versions:
                self._record.note(versions)
                self._expire_if_due(everywhere[0])
                for version in (v for v in everywhere if v.id == "null" and not v.deleted):
                    self._record.note_write(name, version.modified)
        if self._record:
            self._record.excuse(in_the_way)
            self._tend(list(found))

    def _object_to(self, kind: str, name: str) -> None:
        if name not in self._obstacles[kind].examples:  # it may be heard of, and then found
            self._obstacles[kind].add(name)

    def _takes_expires(self, version: StoredVersion) -> bool:
        return self._keys.is_plain(version) and self._in_place(version.bucket)

    def _expire_if_due(self, current: StoredVersion) -> None:
        """A move destroys a version that is due for a delete marker. A read makes the server add that."""
        rules, now = self.expiry_rules(current.bucket), time.time_ns()
        if current.id != "null" and not current.deleted and any(r.expires(current, now) for r in rules):
            self.probe.ask(lambda client: self._keys.touch(client, current.name), "it does not answer")

    def batches(self, doing: str, pending_only: bool) -> Iterator[tuple[list[Entry], Versions]]:
        """The record, with the versions that are there now."""
        for names in self.record.names(BATCH, pending_only):
            self._tick(f"{doing} at {names[0]!r}")
            entries = self.record.entries(names)
            yield entries, self._search.inspect(entry.name for entry in entries)
            self.record.save()

    def put_back(self) -> None:
        """Gives the versions that have moved their tags and Expires again."""
        self._forget_settings()
        for entries, found in self.batches("restoring tags and Expires", pending_only=True):
            self.hear()  # of tags that were removed before they were looked for
            moved = [
                (entry, copies[0])
                for entry in self.record.entries(dict.fromkeys(entry.name for entry in entries))
                if entry.pending and (copies := copies_of(entry, found))
                if all(copy.pool != entry.pool for copy in copies)
            ]
            in_parallel(self._restore, [pair for pair in moved if lost(*pair)], limit=8)
            now = self._search.inspect(entry.name for entry, _ in moved) if moved else {}
            for entry, _ in moved:
                if not any(lost(entry, copy) for copy in copies_of(entry, now)):
                    self.record.settle(entry)

    def _restore(self, pair: tuple[Entry, StoredVersion]) -> None:
        entry, version = pair
        wanted = lost(entry, version)
        if EXPIRES in wanted and not self._takes_expires(version):
            del wanted[EXPIRES]  # something has changed since the check, and the proof will name it
        complaint = "it does not take tags or Expires back"
        self.probe.ask(lambda client: self._keys.put_back(client, version, wanted), complaint)


def obstacles(probe: Probe, pools: Sequence[Pool]) -> list[Problem]:
    keeper = Keeper(probe, pools)
    keeper.search()
    return keeper.obstacles()
