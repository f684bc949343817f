"""One run's listings and decisions, on disk so that memory does not grow with the number of keys.

It is no journal: SQLite unlinks the file at once, and the next run asks the servers again.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from orchestrator.model.migration import Described, Listed

Side = Literal["source", "destination", "again"]

EXPIRED = 0.0  # when an object was due that is listed, but served no longer
_LISTING = "(bucket, key, size, etag, modified, PRIMARY KEY (bucket, key)) WITHOUT ROWID"


class Job(NamedTuple):
    bucket: str
    key: str
    wanted: Described
    replaces: str | None = None  # the ETag that the destination had when it was examined


class Worklist:
    """For one thread."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("PRAGMA journal_mode = OFF")
        for side in ("source", "destination", "again"):
            self._db.execute(f"CREATE TABLE {side} {_LISTING}")
        self._db.execute("CREATE TABLE jobs (state, bucket, key, size, wanted, replaces)")
        self._db.execute("CREATE TABLE expiries (name PRIMARY KEY, due) WITHOUT ROWID")
        self._db.execute("CREATE TABLE unlisted (bucket, key, state)")

    def close(self) -> None:
        self._db.close()

    def record(self, side: Side, bucket: str, listing: Iterable[Listed]) -> None:
        self._db.execute(f"DELETE FROM {side} WHERE bucket = ?", (bucket,))
        rows = ((bucket, *listed) for listed in listing)
        self._db.executemany(f"INSERT OR REPLACE INTO {side} VALUES (?, ?, ?, ?, ?)", rows)

    def pairs(self, bucket: str) -> Iterator[tuple[Listed, Listed | None]]:
        """Each object of the source, with the destination's of that key."""
        query = """SELECT key, s.size, s.etag, s.modified, d.size, d.etag, d.modified
            FROM source s LEFT JOIN destination d USING (bucket, key) WHERE bucket = ?"""
        for row in self._db.execute(query, (bucket,)):
            yield Listed(*row[:4]), None if row[4] is None else Listed(row[0], *row[4:])

    def note_unlisted(self, bucket: str, key: str, state: str) -> None:
        self._db.execute("INSERT INTO unlisted VALUES (?, ?, ?)", (bucket, key, state))

    def unlisted(self, bucket: str) -> Iterator[tuple[str, str]]:
        """What was noted of each object that both listings of the source show alike."""
        query = """SELECT key, state FROM unlisted JOIN source USING (bucket, key)
            JOIN again USING (bucket, key, size, etag, modified) WHERE bucket = ?"""
        return self._db.execute(query, (bucket,))

    def note_expiry(self, name: str, due: float) -> None:
        """`name` is BUCKET/KEY."""
        self._db.execute("INSERT OR REPLACE INTO expiries VALUES (?, ?)", (name, due))

    def has_expired(self, name: str, now: float = EXPIRED) -> bool:
        """Without `now`: whether it had when it was examined."""
        query = "SELECT 1 FROM expiries WHERE name = ? AND due <= ?"
        return bool(self._db.execute(query, (name, now)).fetchone())

    def only_at_destination(self, bucket: str) -> Iterator[tuple[str, int]]:
        query = """SELECT key, d.size FROM destination d LEFT JOIN source s USING (bucket, key)
            LEFT JOIN expiries ON name = bucket || '/' || key
            WHERE bucket = ? AND (s.size IS NULL OR due = ?)"""
        return self._db.execute(query, (bucket, EXPIRED))

    def lists_any(self, side: Side, bucket: str, keys: Sequence[str]) -> bool:
        query = f"SELECT 1 FROM {side} WHERE bucket = ? AND key = ?"
        return any(self._db.execute(query, (bucket, key)).fetchone() for key in keys)

    def lists_below(self, side: Side, bucket: str, key: str) -> bool:
        query = f"SELECT 1 FROM {side} WHERE bucket = ? AND key > ? AND key < ? LIMIT 1"
        return bool(self._db.execute(query, (bucket, f"{key}/", f"{key}0")).fetchone())  # 0 follows /

    def changed(self, bucket: str, now: float) -> Iterator[str]:
        """The keys that were written or deleted between the two listings of the source, but not by expiry."""
        query = """SELECT key FROM again a LEFT JOIN source s USING (bucket, key) WHERE bucket = ?1
                AND (a.size, a.etag, a.modified) IS NOT (s.size, s.etag, s.modified)
            UNION ALL SELECT key FROM source s LEFT JOIN again a USING (bucket, key)
                LEFT JOIN expiries ON name = bucket || '/' || key
                WHERE bucket = ?1 AND a.size IS NULL AND (due IS NULL OR due > ?2)"""
        return (key for (key,) in self._db.execute(query, (bucket, now)))

    def add(self, state: str, job: Job) -> None:
        row = (state, job.bucket, job.key, job.wanted.size, json.dumps(job.wanted), job.replaces)
        self._db.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?)", row)

    def total(self, states: Collection[str]) -> tuple[int, int]:
        """Objects and bytes."""
        query = f"SELECT count(*), total(size) FROM jobs WHERE state IN ({','.join('?' * len(states))})"
        count, size = self._db.execute(query, tuple(states)).fetchone()
        return count, int(size)

    def jobs(self, states: Collection[str]) -> Iterator[Job]:
        query = (
            f"SELECT bucket, key, wanted, replaces FROM jobs WHERE state IN ({','.join('?' * len(states))})"
        )
        for bucket, key, wanted, replaces in self._db.execute(query, tuple(states)):
            yield Job(bucket, key, Described(*json.loads(wanted)), replaces)
