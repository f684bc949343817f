"""Objects as a tenant's drives hold them, whatever its listings say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl

from orchestrator.model import Json
from orchestrator.model.migration import Tally

TAGS, EXPIRES = "x-amz-tagging", "expires"
LEGAL_HOLD = "x-amz-object-lock-legal-hold"
RETENTION_MODE, RETAIN_UNTIL = "x-amz-object-lock-mode", "x-amz-object-lock-retain-until-date"
SECOND = 10**9
_DAY = 86_400 * SECOND


@dataclass(frozen=True)
class StoredVersion:
    name: str  # BUCKET/KEY
    id: str  # "null" without versioning
    modified: int  # in nanoseconds; a move between pools keeps it
    deleted: bool  # a delete marker
    size: int
    headers: Mapping[str, str]  # with its tags and ETag
    internal: tuple[str, ...]  # names of the server's own notes, as on encryption
    pool: str
    whole: bool  # every drive of its erasure set has it, of those that were read

    @property
    def bucket(self) -> str:
        return self.name.partition("/")[0]

    @property
    def fragile(self) -> dict[str, str]:
        """What a move between pools drops."""
        return {name: self.headers[name] for name in (TAGS, EXPIRES) if self.headers.get(name)}


class Folder(NamedTuple):
    """What one drive has under a key."""

    is_object: bool
    versions: list[Json] | None  # None if they cannot be read
    inner: frozenset[str]  # the folders in it, but for those that hold its data


Folders = dict[tuple[str | None, str], Folder]  # by each drive's address, if it has one, and path


class Happening(NamedTuple):
    """What a client did to a version, or to a whole bucket; or that some of that was not heard."""

    kind: Literal["written", "deleted", "tagged", "emptied", "missed"]
    name: str
    id: str | None  # None for all of its versions
    at: int
    tags: str | None = None  # None if they could not be read


@dataclass(frozen=True)
class ExpiryRule:
    prefix: str  # with the bucket
    tags: frozenset[tuple[str, str]]
    larger_than: int | None
    smaller_than: int | None
    date: int | None
    days: int | None
    noncurrent_days: int | None
    newer_kept: int

    def _covers(self, version: StoredVersion) -> bool:
        tags = parse_qsl(version.headers.get(TAGS, ""), keep_blank_values=True)
        fits = (self.larger_than or -1) < version.size < (self.smaller_than or version.size + 1)
        return version.name.startswith(self.prefix) and self.tags <= set(tags) and fits

    def expires(self, current: StoredVersion, now: int) -> bool:
        due = self.date or (self.days and current.modified + self.days * _DAY)
        return bool(due and due <= now) and self._covers(current)

    def drops(self, old: StoredVersion, newer: Sequence[int], now: int) -> bool:
        """`newer` has the times of the versions after it, in order."""
        if self.noncurrent_days is None or len(newer) <= self.newer_kept:
            return False
        return newer[0] + self.noncurrent_days * _DAY <= now and self._covers(old)


def move_name(pool: str | None) -> str:
    return f"drain-{pool}" if pool else "rebalance"


def named(tally: Tally) -> str:
    shown = ", ".join(name if name.isprintable() else repr(name) for name in tally.examples)
    more = tally.count - len(tally.examples)
    return f"{shown} and {more:,} more" if more else shown
