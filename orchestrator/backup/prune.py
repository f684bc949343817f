"""Removes old backups, and the files that no other needs."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress

from orchestrator.backup.repository import FOLDERS, Damaged, Repository
from orchestrator.model.backup import Snapshot, time_of
from orchestrator.threads import as_finished

_STREAMS = 8


def expired(ids: Sequence[str], newest_good: str | None, since: str, now: float, keep: int) -> list[str]:
    """A tenant that was made anew gets a whole period to restore from the one before it."""
    if time_of(since).timestamp() > now - keep:
        return []
    return [each for each in ids[:-1] if each != newest_good and time_of(each).timestamp() < now - keep]


def files_of(
    repository: Repository, snapshots: Sequence[Snapshot], sound_only: bool = False
) -> Iterator[str]:
    yield from filter(None, {snapshot.identities for snapshot in snapshots})
    for catalogue in {name for snapshot in snapshots for name in snapshot.catalogues}:
        yield catalogue
        with suppress(*[Damaged] * sound_only):
            yield from (piece.file for entry in repository.entries(catalogue) for piece in entry.pieces)


def distinct(names: Iterable[str]) -> Iterator[str]:
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE names (name PRIMARY KEY) WITHOUT ROWID")
        db.executemany("INSERT OR IGNORE INTO names VALUES (?)", ((name,) for name in names))
        yield from (name for (name,) in db.execute("SELECT name FROM names"))


def for_each(work: Callable[[str], object], names: Iterable[str], tick: Callable[[int], object]) -> None:
    for _, outcome in as_finished(work, names, _STREAMS, tick):
        outcome.result()


class Inventory:
    """The files that the store had when this was made."""

    def __init__(self, repository: Repository, tick: Callable[[str], object]) -> None:
        self._repository, self._tick, self._db = repository, tick, sqlite3.connect("")
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("CREATE TABLE files (name PRIMARY KEY) WITHOUT ROWID")
        for folder in FOLDERS:
            tick("listing the store")
            names = ((f"{folder}/{name}",) for name in repository.names(folder))
            self._db.executemany("INSERT INTO files VALUES (?)", names)

    def close(self) -> None:
        self._db.close()

    def has_all(self, names: Iterable[str]) -> bool:
        query = "SELECT 1 FROM files WHERE name = ?"
        return all(self._db.execute(query, (name,)).fetchone() for name in names)

    def delete_all_but(self, needed: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM files WHERE name = ?", ((name,) for name in needed))
        names = (name for (name,) in self._db.execute("SELECT name FROM files"))
        for_each(self._repository.delete, names, lambda done: self._tick(f"pruning: {done:,} files"))
