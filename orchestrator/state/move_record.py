"""What a pool held before a drain or rebalance, on disk: the servers go on if the controller is killed."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from orchestrator.model.errors import Failure, Problem
from orchestrator.model.stored import StoredVersion


class Entry(NamedTuple):
    name: str
    id: str
    modified: int
    pool: str
    deleted: bool
    hidden: bool
    fragile: Mapping[str, str]  # tags and Expires that are yet to be seen in their new place


class MoveRecord:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        database.execute(
            "CREATE TABLE IF NOT EXISTS versions (name, id, modified, pool, deleted, hidden, fragile, "
            "PRIMARY KEY (name, id, modified, pool)) WITHOUT ROWID"
        )

    def note(self, versions: Iterable[StoredVersion], hidden: Iterable[str]) -> None:
        covered = set(hidden)
        rows = (
            (v.name, v.id, v.modified, v.pool, v.deleted, v.name in covered, json.dumps(v.fragile))
            for v in versions
        )
        self._db.executemany("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def settle(self, entry: Entry) -> None:
        query = "UPDATE versions SET fragile = '{}' WHERE (name, id, modified, pool) = (?, ?, ?, ?)"
        self._db.execute(query, entry[:4])

    def forget_hidden(self) -> None:
        self._db.execute("DELETE FROM versions WHERE hidden")
        self.save()

    def save(self) -> None:
        self._db.commit()

    def batches(self, size: int, fragile_only: bool) -> Iterator[list[Entry]]:
        query = """SELECT * FROM versions WHERE (name, id, modified, pool) > (?, ?, ?, ?)
            AND (fragile != '{}' OR NOT ?) ORDER BY name, id, modified, pool LIMIT ?"""
        after = ("", "", 0, "")
        while rows := self._db.execute(query, (*after, fragile_only, size)).fetchall():
            yield [Entry._make((*row[:-1], json.loads(row[-1]))) for row in rows]
            after = rows[-1][:4]


@contextmanager
def open_record(path: Path) -> Iterator[MoveRecord]:
    try:
        path.touch(0o600)
        with closing(sqlite3.connect(path)) as database:
            yield MoveRecord(database)
    except (OSError, sqlite3.DatabaseError) as error:
        fix = "check that its folder is writable and has room, then run the command again"
        raise Failure(Problem(str(path), f"the list of objects cannot be kept: {error}", fix)) from None
