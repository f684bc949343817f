"""Proves the result of a drain or rebalance against the list that was taken before."""

import time
from collections import defaultdict

from orchestrator.model.errors import Problem
from orchestrator.model.events import Reporter
from orchestrator.model.migration import Tally
from orchestrator.model.stored import TAGS, StoredVersion, named
from orchestrator.probes.drive_search import Versions
from orchestrator.rollout.moves.safekeeping import Keeper, copies_of, lost
from orchestrator.state.move_record import Entry

_NEWS_DELAY = 1.0  # a delete takes effect before it is reported
_FAULTS = {
    "unfinished": (
        "these have not moved, or lack their tags or Expires",
        "keep the pool, upload them again or delete them, and run the command again",
    ),
    "missing": (
        "these are gone, and no client was seen to delete them",
        "restore from a backup any that clients did not delete, then add --accept-unproved (-v names all)",
    ),
    "undone": (
        "clients overwrote these during the move, and what they wrote is gone",
        "upload them again and run the command again, or add --accept-unproved (-v names all)",
    ),
    "retagged": (
        "a client changed the tags of these just as they moved, and now they have none",
        "tag them again and run the command again, or add --accept-unproved (-v names all)",
    ),
}
_UNWATCHED = (
    "objects moved while no command was watching, so the servers may have undone overwrites in buckets "
    "without versioning, and changes of tags",
    "have clients repeat any that they made in that time, then add --accept-unproved",
)


def prove(keeper: Keeper, drained: str | None, reporter: Reporter) -> tuple[int, list[Problem]]:
    """Looks for every version in the record. Returns how many are in order, and what is not."""
    kept, record = 0, keeper.record
    unwatched = bool(record["unwatched"])
    for entries, found in keeper.batches("checking the result", pending_only=False):
        listed = defaultdict(list)
        for entry in entries:
            listed[entry.name].append(entry)
        for entry in entries:
            fault = _fault(entry, found, drained)
            if fault and _rightly_gone(keeper, entry, listed[entry.name], found, drained):
                fault = ""
            else:
                kept += not fault
            record.judge(entry, fault)
    keeper.keep_overwrites()
    if any(record.faults()):
        time.sleep(_NEWS_DELAY)
        keeper.hear()
    tallies: dict[str, Tally] = defaultdict(Tally)
    for fault, name, version in record.faults():
        tallies[fault].add(name)
        reporter.detail(f"{fault}: {name!r}, version {version}")
    return kept, [
        Problem(keeper.probe.name, f"{problem}: {named(tallies[fault])}", fix, "unproved")
        for fault, (problem, fix) in _FAULTS.items()
        if fault in tallies
    ] + [Problem(keeper.probe.name, *_UNWATCHED, code="unproved")] * unwatched


def _fault(entry: Entry, found: Versions, drained: str | None) -> str:
    copies = copies_of(entry, found)
    safe = [copy for copy in copies if copy.pool != drained]
    if not safe:
        return "unfinished" if copies else "missing"
    if any(copy.pool == entry.pool for copy in safe):
        return ""
    if entry.pending and lost(entry, safe[0]):
        return "unfinished"
    return "retagged" if entry.retagged and TAGS not in safe[0].headers else ""


def _rightly_gone(
    keeper: Keeper, entry: Entry, listed: list[Entry], found: Versions, drained: str | None
) -> bool:
    others = [version for version in found.get(entry.name, ()) if version.pool != drained]
    if copies_of(entry, {entry.name: others}):
        return False
    if entry.excused and not copies_of(entry, found):
        return True
    if entry.id == "null" and any(v.id == "null" and v.modified > entry.modified for v in others):
        return True  # overwritten
    if entry.deleted and all(v.modified > entry.modified for v in others):
        return True  # the server drops a delete marker that has nothing behind it
    was = StoredVersion(*entry[:3], entry.deleted, entry.size, entry.fragile, (), entry.pool, whole=True)
    times = {(v.id, v.modified) for v in others} | {(each.id, each.modified) for each in listed}
    newer = sorted(modified for id, modified in times if modified >= entry.modified and id != entry.id)
    rules, now = keeper.expiry_rules(was.bucket), time.time_ns()
    # With versioning, a current version that expires must stay, behind a delete marker.
    return any(r.drops(was, newer, now) or (entry.id == "null" and r.expires(was, now)) for r in rules)
