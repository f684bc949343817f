"""The decisions of `restore`: what a tenant can hold of a backup, and what to do about each key."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestrator.model.backup import NULL, Entry
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.migration import part_count
from orchestrator.planning.migration import LOSSES as _OF_OBJECTS
from orchestrator.planning.migration import carry

LOSSES = {
    **_OF_OBJECTS,
    "settings": "bucket settings",
    "users": "keys that the spec does not declare",
    "unsaved": "what the backup could not take",
}
_MODE, _UNTIL, _HOLD = (f"x-amz-object-lock-{name}" for name in ("mode", "retain-until-date", "legal-hold"))
_ENCRYPTION = "x-amz-server-side-encryption"


@dataclass(frozen=True)
class Room:
    """What one bucket of the tenant can hold."""

    can: Capabilities
    history: bool
    locks: bool
    encryption: bool


class Put(NamedTuple):
    entry: Entry
    version: str = ""  # empty where the server is to choose
    keeps_time: bool = True
    replaces: str | None = None  # the ETag that must still be there; empty if nothing must, None if any may


@dataclass
class KeyPlan:
    key: str
    puts: list[Put] = field(default_factory=list)  # newest first, so that no old version shows meanwhile
    retags: list[Entry] = field(default_factory=list)
    markers: list[str] = field(default_factory=list)  # later delete markers, to remove
    present: list[Put] = field(default_factory=list)  # that are there already
    newer: bool = False  # the tenant has something newer, which stays
    lost: list[tuple[str, int]] = field(default_factory=list)  # each kind of loss, with a size

    @property
    def has_work(self) -> bool:
        return bool(self.puts or self.retags or self.markers)

    @property
    def size(self) -> int:
        return sum(put.entry.size for put in self.puts)


def fitted(entry: Entry, room: Room, now: str) -> tuple[Entry | None, list[str]]:
    """With the headers to send, if the bucket can hold it at all; and the LOSSES."""
    wanted, lost = carry(entry.described, room.can)
    if wanted is None:
        return None, lost
    had, headers = entry.headers, dict(wanted.headers)
    locks = {name: had[name] for name in (_MODE, _UNTIL) if had.get(_MODE) and had.get(_UNTIL, "") > now}
    locks |= {_HOLD: "ON"} if had.get(_HOLD) == "ON" else {}
    if room.locks or not locks:
        headers, lost = headers | locks, [kind for kind in lost if kind != "locks"]
    if room.encryption and "encryption" in lost:
        headers[_ENCRYPTION] = had[_ENCRYPTION]
        lost.remove("encryption")
    return entry._replace(headers=headers, tags=wanted.tags), lost


def same_bytes(entry: Entry, found: Entry) -> bool:
    """An ETag that came from encryption does not come back, so that of the plain bytes counts too."""
    digests = [piece.md5 for piece in entry.pieces]
    plain = digests[0] if len(digests) == 1 else ""
    if part_count(entry.etag):
        joined = hashlib.md5(bytes.fromhex("".join(digests)), usedforsecurity=False)
        plain = f"{joined.hexdigest()}-{len(digests)}"
    return entry.size == found.size and found.etag in (entry.etag, plain)


def plan_key(
    saved: Sequence[Entry],
    there: Sequence[Entry],
    room: Room,
    now: str,
    overwrite: bool,
    same_headers: Callable[[Entry, Entry], bool],
) -> KeyPlan:
    """`saved` is what the backup has of the key, and `there` what the tenant has, both oldest first."""
    plan, by_id = KeyPlan(saved[0].key), {found.version: found for found in there}

    def is_alike(entry: Entry, found: Entry) -> bool:
        if entry.deleted or found.deleted:
            return entry.deleted == found.deleted
        if (entry.version, entry.modified, entry.size) == (found.version, found.modified, found.size):
            return True
        return same_bytes(entry, found) and same_headers(entry, found)

    def may_replace(entry: Entry, *victims: Entry | None) -> bool:
        is_newer = any(v and not v.deleted and v.modified >= entry.modified for v in victims)
        plan.newer |= is_newer and not overwrite
        return overwrite or not is_newer

    def keep(entry: Entry, found: Entry) -> None:
        if not entry.deleted:
            plan.present.append(Put(entry, found.version if room.can.versioning else ""))
        if entry.tags != found.tags and not entry.deleted:
            plan.retags += [entry._replace(version=found.version)] * overwrite
            plan.newer |= not overwrite

    for original in reversed(saved):
        is_top, found = original is saved[-1], by_id.get(original.version)
        if not room.history and (not is_top or original.deleted):
            plan.lost += [("history", original.size)] * (not found or original.version == NULL)
            continue
        entry, lost = fitted(original, room, now)
        if entry is None:
            plan.lost += [(kind, original.size) for kind in lost]
            continue
        before = len(plan.puts)
        if not room.history:
            current = there[-1] if there and not there[-1].deleted else None
            if current and is_alike(entry, current):
                keep(entry, current)
            elif may_replace(entry, current, by_id.get(NULL)):
                on_top = all(each.modified < entry.modified for each in there if each.version != NULL)
                plan.puts.append(Put(entry, "", on_top, current.etag if current else ""))
        elif found and (
            entry.version != NULL or (found.modified >= entry.modified and is_alike(entry, found))
        ):
            keep(entry, found)
        elif not (found and entry.deleted) and may_replace(entry, found):  # no object gives way to a marker
            plan.puts.append(Put(entry, entry.version))
        plan.lost += [(kind, entry.size) for kind in lost if len(plan.puts) > before]
    if room.history and not saved[-1].deleted and (top := fitted(saved[-1], room, now)[0]):
        known = {each[:3] for each in saved}
        later = [each for each in there if each.modified >= top.modified and each[:3] not in known]
        later = [each for each in later if all(put.version != each.version for put in plan.puts)]
        if all(each.deleted for each in later):
            plan.markers = [each.version for each in later]
        elif not is_alike(top, later[-1]) and may_replace(top, later[-1]):
            plan.puts.insert(0, Put(top, keeps_time=False))  # what came later stays in the history
    return plan
