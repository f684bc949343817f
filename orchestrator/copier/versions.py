"""Lists every version of a bucket's objects, and holds any number of them on disk."""

from __future__ import annotations

import hashlib
import re
import sqlite3
from collections.abc import Iterable, Iterator
from email.utils import parsedate_to_datetime
from itertools import count, groupby
from urllib.parse import parse_qsl
from xml.etree.ElementTree import Element

from orchestrator.copier.store import Store, bare_etag, key_in
from orchestrator.model import Json
from orchestrator.model.backup import NULL, Entry, as_listed
from orchestrator.model.migration import Headers, seconds_at

_METADATA = re.compile(rb"(?s)<UserMetadata>(.*?)</UserMetadata>")


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"<".join(sorted(parts))).hexdigest()[:16]


def _summed_up(metadata: re.Match[bytes]) -> bytes:
    """MinIO writes each name as a tag, legal or not, and in no fixed order."""
    pairs = (part for part in metadata[1].split(b"<") if not part.startswith(b"/"))
    return f"<State>{_digest(pairs)}</State>".encode()


def _entry(page: Element, node: Element) -> Entry:
    return Entry(
        key_in(page, node),
        node.findtext("VersionId") or NULL,
        as_listed(seconds_at(node.findtext("LastModified", ""))),
        node.tag == "DeleteMarker",
        int(node.findtext("Size") or 0),
        bare_etag(node.findtext("ETag", "")),
        dict(parse_qsl(node.findtext("UserTags", ""), keep_blank_values=True)),
        node.findtext("State", ""),
    )


def list_versions(store: Store, bucket: str, prefix: str = "") -> Iterator[Entry]:
    """Each key's newest first. `metadata` is MinIO's own, and the only sign of a change of tags or locks.

    As in `Store.objects`, the end is believed only when nothing follows the last key.
    """
    query = {"versions": "", "encoding-type": "url", "metadata": "true", "prefix": prefix}
    place: dict[str, str] = {}
    while True:
        body = store.call("GET", f"/{bucket}", {**query, **place})[1]
        page = store.parse(_METADATA.sub(_summed_up, body), "List")
        found = [_entry(page, node) for node in page if node.tag in ("Version", "DeleteMarker")]
        following = {"key-marker": found[-1].key, "version-id-marker": found[-1].version} if found else place
        if truncated := page.findtext("IsTruncated") == "true":
            following = {
                "key-marker": key_in(page, page, "NextKeyMarker"),
                "version-id-marker": page.findtext("NextVersionIdMarker") or NULL,
            }
        if following == place:
            if truncated:
                raise store.stops_short()
            return
        yield from found
        place = following


def list_entries(store: Store, bucket: str, has_versions: bool) -> Iterator[Entry]:
    if has_versions:
        return list_versions(store, bucket)
    return (Entry(o.key, NULL, as_listed(o.modified), False, o.size, o.etag) for o in store.objects(bucket))


def from_drive(key: str, version: Json) -> Entry:
    """As the host code's xl_meta.py reads it."""
    headers = version["headers"]
    return Entry(
        key,
        version["id"],
        as_listed(version["modified"] // 10**6 / 1000),
        version["deleted"],
        version["size"],
        headers.get("etag", ""),
        dict(parse_qsl(headers.get("x-amz-tagging", ""), keep_blank_values=True)),
        _digest(repr(pair).encode() for pair in headers.items()),
    )


def as_served(listed: Entry, headers: Headers) -> Entry:
    """The object may have been replaced since it was listed."""
    size, etag = int(headers.get("content-length", 0)), bare_etag(headers.get("etag", ""))
    seconds = parsedate_to_datetime(headers["last-modified"]).timestamp()
    modified = listed.modified if seconds == int(seconds_at(listed.modified)) else as_listed(seconds)
    if (size, etag, modified) == (listed.size, listed.etag, listed.modified):
        return listed
    return listed._replace(size=size, etag=etag, modified=modified, tags={}, state="")


class Table:
    """Entries of one bucket, by key and oldest first. For one thread. SQLite unlinks its file at once."""

    def __init__(self) -> None:
        self._db, self._places = sqlite3.connect(""), count()
        self._db.execute("PRAGMA journal_mode = OFF")
        columns = "key, version, modified, place, line, PRIMARY KEY (key, version)"
        self._db.execute(f"CREATE TABLE entries ({columns}) WITHOUT ROWID")

    def close(self) -> None:
        self._db.close()

    def add(self, entries: Iterable[Entry], newest_first: bool = False) -> None:
        """Their order settles which of two versions of the same millisecond is the newer."""
        way = -1 if newest_first else 1
        self._db.executemany(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?) ON CONFLICT (key, version) DO UPDATE "
            "SET modified = excluded.modified, line = excluded.line WHERE excluded.modified > modified",
            ((e.key, e.version, e.modified, way * next(self._places), e.line()) for e in entries),
        )

    @property
    def is_empty(self) -> bool:
        return not self._db.execute("SELECT 1 FROM entries LIMIT 1").fetchone()

    def get(self, key: str, version: str) -> Entry | None:
        query = "SELECT line FROM entries WHERE key = ? AND version = ?"
        row = self._db.execute(query, (key, version)).fetchone()
        return Entry.from_line(row[0]) if row else None

    def of(self, key: str) -> list[Entry]:
        query = "SELECT line FROM entries WHERE key = ? ORDER BY modified, place"
        return [Entry.from_line(line) for (line,) in self._db.execute(query, (key,))]

    def below(self, key: str) -> Iterator[Entry]:
        query = "SELECT line FROM entries WHERE key > ? AND key < ? ORDER BY key, modified, place"
        rows = self._db.execute(query, (f"{key}/", f"{key}0"))  # 0 follows /
        return (Entry.from_line(line) for (line,) in rows)

    def __iter__(self) -> Iterator[Entry]:
        rows = self._db.execute("SELECT line FROM entries ORDER BY key, modified, place")
        return (Entry.from_line(line) for (line,) in rows)

    def by_key(self) -> Iterator[list[Entry]]:
        return (list(versions) for _, versions in groupby(self, lambda entry: entry.key))
