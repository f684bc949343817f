"""What a backup holds. docs/backup.md describes these as a stored format, so fields are only ever added."""

from __future__ import annotations

import hmac
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import NamedTuple

from orchestrator.model import Json
from orchestrator.model.migration import Described, Headers

FORMAT = 1
RCLONE = "rclone"
NULL = "null"  # the version of an object that was written without versioning
ID_FORM = "%Y%m%dT%H%M%SZ"
_NONE: Mapping[str, str] = {}

Call = Callable[[str, str, Mapping[str, str], Headers], tuple[Headers, bytes]]  # method, path, query, headers


def derived(key: str, *purpose: object) -> str:
    return hmac.digest(key.encode(), json.dumps(purpose).encode(), "sha256").hex()


def time_of(backup_id: str) -> datetime:
    return datetime.strptime(backup_id, ID_FORM).replace(tzinfo=timezone.utc)


def until(ids: Iterable[str], now: float) -> list[str]:
    """Without those that a wrong clock has put in the future, where they would pass for the newest."""
    return [each for each in ids if time_of(each).timestamp() < now + 3600]


def as_listed(seconds: float) -> str:
    """Such times sort as text."""
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds")[:-6] + "Z"


class Piece(NamedTuple):
    file: str
    size: int
    md5: str


class Entry(NamedTuple):
    """One version of an object, or a delete marker. A listing gives no headers and no pieces."""

    key: str
    version: str
    modified: str
    deleted: bool = False
    size: int = 0
    etag: str = ""
    tags: Mapping[str, str] = _NONE
    state: str = ""  # a digest of its metadata and locks, which can change while all the above stays
    headers: Headers = _NONE
    pieces: Sequence[Piece] = ()
    current: bool = False

    @property
    def described(self) -> Described:
        return Described(self.size, self.etag, self.headers, self.tags)

    def line(self) -> bytes:
        fields = self._asdict()
        fields["pieces"] = [piece._asdict() for piece in self.pieces]
        return json.dumps(fields, separators=(",", ":")).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Entry:
        fields = json.loads(line)
        fields["pieces"] = [Piece(**piece) for piece in fields["pieces"]]
        return cls(**fields)


@dataclass
class SavedBucket:
    settings: Mapping[str, str]  # S3's documents, by the name of their sub-resource
    quota: int | None = None
    catalogue: str = ""  # the file that lists its entries, by key and oldest first
    listing: str = ""  # a digest of what the server listed; empty if some of that could not be taken
    objects: int = 0
    versions: int = 0
    bytes: int = 0


@dataclass
class Snapshot:
    """One backup. It exists once this is stored, which comes last."""

    id: str
    tenant: str
    engine: str
    life: str  # changes when a tenant of this name is made anew
    since: str  # the id of that life's first backup
    swept: float  # when files that no backup needs were last deleted
    locked: float  # all its files were under the store's lock for a whole period from then on
    identities: str = ""  # the file with its users and policies
    buckets: dict[str, SavedBucket] = field(default_factory=dict)
    copied_bytes: int = 0
    missing: list[str] = field(default_factory=list)  # what it could not take, and why
    format: int = FORMAT

    @classmethod
    def from_json(cls, fields: Json) -> Snapshot:
        buckets = {name: SavedBucket(**each) for name, each in fields["buckets"].items()}
        return cls(**{**fields, "buckets": buckets})

    @property
    def catalogues(self) -> set[str]:
        return {bucket.catalogue for bucket in self.buckets.values()}


@dataclass(frozen=True)
class Remote:
    """A tenant's folder in a store, as rclone is told of it."""

    store: str
    key: str = field(repr=False)
    options: Mapping[str, str] = field(repr=False)
    path: str
    ca: str | None = None
    known_hosts: str | None = None
