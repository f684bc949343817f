"""Keeps hourly traffic and the audit trail in SQLite. The host code's metering.py reads it."""

from __future__ import annotations

import shutil
import sqlite3
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from .access_log import Event, Request

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA journal_size_limit = 8000000;
PRAGMA user_version = 2;
CREATE TABLE IF NOT EXISTS tenants (id PRIMARY KEY, name, since, trimmed DEFAULT 0);
CREATE TABLE IF NOT EXISTS traffic (
    tenant, hour, bucket, sent, received, requests, PRIMARY KEY (tenant, hour, bucket)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS events (
    tenant, changes, number, time, user, address, method, bucket, key, status, detail,
    PRIMARY KEY (tenant, changes, number)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS gaps (what, began, ended);
CREATE TABLE IF NOT EXISTS running (seen);
CREATE TABLE IF NOT EXISTS created (time);
"""
_ADD = """
INSERT INTO traffic VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, hour, bucket) DO UPDATE
SET sent = sent + excluded.sent, received = received + excluded.received,
    requests = requests + excluded.requests
"""
TRAFFIC_DAYS, AUDIT_DAYS = 400, 90
# For each tenant's changes, and as many for the rest, so that no flood of reads or refusals pushes those out.
MOST_EVENTS = 500_000
_MOST_BUCKETS = 1000  # of a tenant in an hour; any more count under ""
_MOST_WAITING = 200_000
_ROOM_FOR_EVENTS = 256 << 20
_PAUSE, _HEARTBEAT, _PRUNING = 0.1, 30, 3600


class Ledger:
    """Requests wait in memory for a thread that commits them, so a slow or full disk holds none up."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._lock, self._writing, self._due = threading.Lock(), threading.Lock(), threading.Event()
        self._traffic: dict[tuple[str, int, str], list[int]] = {}
        self._events: list[tuple[str, Event]] = []
        self._tenants: dict[str, tuple[str, float]] = {}
        self._buckets: dict[str, tuple[int, set[str]]] = {}  # by tenant: an hour, and those that it has seen
        self._dropped: list[float] = []  # the times of the first and last events that were not kept
        self._began, self._pruned, self._fault, self._closed = time.time(), 0.0, "", False
        threading.Thread(target=self._run, daemon=True).start()

    def enrol(self, names: Mapping[str, str]) -> None:
        """By id."""
        with self._lock:
            self._tenants = {**{key: (name, time.time()) for key, name in names.items()}, **self._tenants}
        self._due.set()

    def add(self, request: Request) -> None:
        with self._lock:
            if request.billed:
                hour = int(request.time // 3600)
                key = request.tenant, hour, self._bucket(request, hour)
                self._count(key, request.sent, request.received, 1)
            self._queue([(request.tenant, event) for event in request.events])
        self._due.set()

    def _bucket(self, request: Request, hour: int) -> str:
        if self._buckets.get(request.tenant, (0,))[0] < hour:
            self._buckets[request.tenant] = hour, set()
        seen = self._buckets[request.tenant][1]
        if request.succeeded and len(seen) < _MOST_BUCKETS:  # only success shows that it exists
            seen.add(request.bucket)
        return request.bucket if request.bucket in seen else ""

    def _count(self, key: tuple[str, int, str], *amounts: int) -> None:
        self._traffic[key] = [a + b for a, b in zip(self._traffic.get(key, (0, 0, 0)), amounts)]

    def _queue(self, events: list[tuple[str, Event]]) -> None:
        if len(self._events) < _MOST_WAITING:
            self._events += events
        else:
            self._drop(events)

    def _drop(self, events: list[tuple[str, Event]]) -> None:
        if times := [*self._dropped, *(event.time for _, event in events)]:
            self._dropped = [min(times), max(times)]

    def _run(self) -> None:
        while True:
            self._due.wait(_HEARTBEAT)
            self._due.clear()
            self.flush()
            time.sleep(_PAUSE)

    def _open(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
        db.executescript(_SCHEMA)
        with db:
            # A row left there means that the last run ended without writing all that it had counted.
            for (seen,) in db.execute("SELECT seen FROM running").fetchall():
                _note_gap(db, "all", seen, self._began)
            db.execute("DELETE FROM running")
            db.execute("INSERT INTO running VALUES (?)", (self._began,))
            db.execute(
                "INSERT INTO created SELECT ? WHERE NOT EXISTS (SELECT 1 FROM created)", (self._began,)
            )
        return db

    def flush(self) -> None:
        with self._writing:
            if self._closed:
                return
            with self._lock:
                traffic, events, tenants = self._traffic, self._events, self._tenants
                self._traffic, self._events, self._tenants = {}, [], {}
            try:
                self._commit(traffic, events, tenants)
                self._fault = ""
            except (sqlite3.Error, OSError) as error:
                if self._fault != str(error):
                    print(
                        f"s3fleet: usage waits in memory, since {self._path} fails: {error}", file=sys.stderr
                    )
                self._fault = str(error)
                with self._lock:
                    for key, amounts in traffic.items():
                        self._count(key, *amounts)
                    later, self._events, self._tenants = self._events, events, {**self._tenants, **tenants}
                    self._queue(later)

    def _commit(
        self,
        traffic: dict[tuple[str, int, str], list[int]],
        events: list[tuple[str, Event]],
        tenants: Mapping[str, tuple[str, float]],
    ) -> None:
        db, now = self._db or self._open(), time.time()
        self._db = db
        with self._lock:
            if events and shutil.disk_usage(self._path).free < _ROOM_FOR_EVENTS:
                self._drop(events)
                events.clear()
            dropped = self._dropped
        with db:
            db.execute("UPDATE running SET seen = ?", (now,))
            rows = [(key, *pair) for key, pair in tenants.items()]
            db.executemany("INSERT OR IGNORE INTO tenants (id, name, since) VALUES (?, ?, ?)", rows)
            db.executemany(_ADD, [(*key, *amounts) for key, amounts in traffic.items()])
            _append(db, events)
            if dropped:
                _note_gap(db, "audit", *dropped)
            if now - self._pruned > _PRUNING:
                _prune(db, now)
                self._pruned = now
        with self._lock:
            self._dropped = [] if self._dropped is dropped else self._dropped

    def close(self, whole: bool) -> None:
        self.flush()
        with self._writing:
            self._closed = True
            if self._db and whole and not self._fault:
                with self._db:
                    self._db.execute("DELETE FROM running")
                self._db.close()


def _note_gap(db: sqlite3.Connection, what: str, began: float, ended: float) -> None:
    """One that follows another closely joins it, so that a service that keeps crashing adds no rows."""
    joining = "UPDATE gaps SET ended = max(ended, ?) WHERE what = ? AND began <= ? AND ended > ? - 60"
    if not db.execute(joining, (ended, what, began, began)).rowcount:
        db.execute("INSERT INTO gaps VALUES (?, ?, ?)", (what, began, ended))


def _append(db: sqlite3.Connection, events: list[tuple[str, Event]]) -> None:
    kinds: dict[tuple[str, bool], list[Event]] = {}
    for tenant, event in events:
        changes = event.method not in ("GET", "HEAD", "OPTIONS") and not 400 <= event.status < 500
        kinds.setdefault((tenant, changes), []).append(event)
    own = "FROM events WHERE tenant = ? AND changes = ?"
    for kind, added in kinds.items():
        last = db.execute(f"SELECT max(number) {own}", kind).fetchone()[0] or 0
        rows = [(*kind, number, *event) for number, event in enumerate(added, last + 1)]
        db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        surplus = (*kind, last + len(added) - MOST_EVENTS)
        if trimmed := db.execute(f"SELECT max(time) {own} AND number <= ?", surplus).fetchone()[0]:
            db.execute(f"DELETE {own} AND number <= ?", surplus)
            db.execute("UPDATE tenants SET trimmed = max(trimmed, ?) WHERE id = ?", (trimmed, kind[0]))


def _prune(db: sqlite3.Connection, now: float) -> None:
    oldest = now - TRAFFIC_DAYS * 86400
    db.execute("DELETE FROM gaps WHERE ended < ?", (oldest,))
    for (tenant,) in db.execute("SELECT id FROM tenants").fetchall():
        db.execute("DELETE FROM traffic WHERE tenant = ? AND hour < ?", (tenant, oldest // 3600))
        for changes in (False, True):
            # By the key's order, which reads only the rows that go.
            own = "FROM events WHERE tenant = :tenant AND changes = :changes"
            first_kept = f"SELECT number {own} AND time >= :since ORDER BY number LIMIT 1"
            values = {"tenant": tenant, "changes": changes, "since": now - AUDIT_DAYS * 86400}
            db.execute(f"DELETE {own} AND number < coalesce(({first_kept}), 1e18)", values)
