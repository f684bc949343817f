"""Keeps a drain or rebalance from losing what the server's own moves drop, and proves that it has not."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from orchestrator.adapters.s3.client import Client, parse_xml
from orchestrator.model.errors import Problem
from orchestrator.model.layout import Pool
from orchestrator.model.migration import Tally
from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.model.stored import EXPIRES, TAGS, StoredVersion, named
from orchestrator.state.move_record import Entry, MoveRecord
from orchestrator.targets.drive_search import BATCH, Versions
from orchestrator.targets.parallel import in_parallel
from orchestrator.targets.probing import Probe

Answer = TypeVar("Answer")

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


def _ask(probe: Probe, question: Callable[[Client], Answer], complaint: str) -> Answer:
    answers: list[Answer] = []
    probe.until(probe.nodes[:1], lambda client: answers.append(question(client)), complaint)
    return answers[-1]


def obstacles(probe: Probe, pools: Sequence[Pool], record: MoveRecord | None = None) -> list[Problem]:
    """Why these pools' objects cannot be moved. Notes every version in `record`."""
    moves, unread = probe.admin.path_keys, "its buckets' settings cannot be read"
    assert moves is not None
    guarded = cache(lambda bucket: _ask(probe, lambda c: moves.tags_guard(c, bucket), unread))
    in_place = cache(lambda bucket: _ask(probe, lambda c: moves.rewrites_in_place(c, bucket), unread))
    tallies: dict[str, Tally] = defaultdict(Tally)
    for found, hidden in probe.search.find(pools, hidden_only=False):
        for name, versions in found.items():
            bucket = versions[0].bucket
            if name in hidden:
                tallies["hidden"].add(name)
            if any(TAGS in version.fragile for version in versions) and guarded(bucket):
                tallies["guarded"].add(name)
            expiring = [version for version in versions if EXPIRES in version.fragile]
            if expiring and not (all(map(moves.is_plain, expiring)) and in_place(bucket)):
                tallies["expires"].add(name)
            if record:
                record.note(versions, hidden)
    if record:
        record.save()
    return [
        Problem(probe.name, f"{problem}: {named(tallies[kind])}", fix)
        for kind, (problem, fix) in _OBSTACLES.items()
        if kind in tallies
    ]


def unsearched_obstacles(probe: Probe) -> list[Problem]:
    """Without the drives, tags cannot be put back, so no policy may depend on them."""
    moves = probe.admin.path_keys
    assert moves is not None

    def guarded(client: Client) -> list[str]:
        with client.attempt():
            buckets = [node.text or "" for node in parse_xml(client.fetch("GET", "/")).iter("Name")]
        return [bucket for bucket in buckets if bucket != PROBE_BUCKET and moves.tags_guard(client, bucket)]

    buckets = _ask(probe, guarded, "its policies cannot be read")
    problem = f"a policy depends on tags, which moved objects would lose in: {', '.join(buckets)}"
    fix = "replace the policies' s3:ExistingObjectTag conditions by rules on keys"
    return [Problem(probe.name, problem, fix)] if buckets else []


def _copies(entry: Entry, found: Versions) -> list[StoredVersion]:
    return [v for v in found.get(entry.name, ()) if (v.id, v.modified) == (entry.id, entry.modified)]


def _lost(entry: Entry, version: StoredVersion) -> dict[str, str]:
    """Tags that a client has set since the move stay."""
    return {name: value for name, value in entry.fragile.items() if name not in version.fragile}


def put_back(probe: Probe, record: MoveRecord) -> None:
    """Gives the versions that have moved their tags and Expires again."""
    moves = probe.admin.path_keys
    assert moves is not None

    unread = "its buckets' settings cannot be read"
    in_place = cache(lambda bucket: _ask(probe, lambda c: moves.rewrites_in_place(c, bucket), unread))

    def restorable(entry: Entry, version: StoredVersion) -> dict[str, str]:
        lost = _lost(entry, version)
        if EXPIRES in lost and not (moves.is_plain(version) and in_place(version.bucket)):
            del lost[EXPIRES]  # something has changed since the check, and the proof will name it
        return lost

    def restore(pair: tuple[Entry, StoredVersion]) -> None:
        entry, version = pair

        def attempt(client: Client) -> None:
            # Also on a retry, the version may have been deleted or overwritten since the last look.
            for now in _copies(entry, probe.search.inspect([entry.name])) if tried else [version]:
                tried.append(now)
                moves.put_back(client, now, restorable(entry, now))

        tried: list[StoredVersion] = []
        _ask(probe, attempt, "it does not take tags or Expires back")

    for entries in record.batches(BATCH, fragile_only=True):
        probe.tick(f"restoring tags and Expires at {entries[0].name!r}")
        found = probe.search.inspect(list({entry.name for entry in entries}))
        moved = [
            (entry, copies[0])
            for entry in entries
            if (copies := _copies(entry, found)) and all(copy.pool != entry.pool for copy in copies)
        ]
        in_parallel(restore, [pair for pair in moved if restorable(*pair)], limit=8)
        found = probe.search.inspect(list({entry.name for entry, _ in moved})) if moved else {}
        for entry, _ in moved:
            if not any(_lost(entry, copy) for copy in _copies(entry, found)):
                record.settle(entry)
        record.save()


@dataclass(frozen=True)
class Proof:
    kept: int
    deleted: Tally  # by clients or lifecycle rules, as far as anyone can tell
    destroyed: Tally
    unfinished: Tally  # only in the drained pool, or without their tags or Expires


def prove(probe: Probe, record: MoveRecord, drained: str | None) -> Proof:
    """Looks on the drives for every version that was there before."""
    kept, deleted, destroyed, unfinished = 0, Tally(), Tally(), Tally()
    for entries in record.batches(BATCH, fragile_only=False):
        probe.tick(f"checking the result at {entries[0].name!r}")
        found = probe.search.inspect(list({entry.name for entry in entries}))
        for entry in entries:
            copies = _copies(entry, found)
            safe = [copy for copy in copies if copy.pool != drained]
            others = [version for version in found.get(entry.name, ()) if version.pool != drained]
            if any(copy.pool == entry.pool or not _lost(entry, copy) for copy in safe):
                kept += 1
            elif safe:
                unfinished.add(entry.name)
            elif entry.id == "null" and any(v.id == "null" and v.modified > entry.modified for v in others):
                continue  # overwritten
            elif entry.deleted and not others:
                continue  # the server drops a delete marker that has nothing behind it
            else:
                (unfinished if copies else destroyed if entry.hidden else deleted).add(entry.name)
    return Proof(kept, deleted, destroyed, unfinished)
