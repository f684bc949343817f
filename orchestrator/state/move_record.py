"""What a pool held before a drain or rebalance, on disk: the servers go on if the controller is killed."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from orchestrator.model.errors import Failure
from orchestrator.model.stored import TAGS, Happening, StoredVersion

Note = Literal["token", "left", "unwatched"]

DELETED = -1
_KEY = "(name, id, modified, pool)"


class Entry(NamedTuple):
    name: str
    id: str
    modified: int
    pool: str
    deleted: bool
    size: int
    fragile: Mapping[str, str]  # its tags and Expires
    pending: bool  # they are yet to be seen in their new place
    retagged: bool  # a client gave it tags that could not be read in time
    excused: bool  # the operator was told to delete it
    fault: str  # what the last proof held against it


class Overwrite(NamedTuple):
    """A key without versions whose old object may still move over its new one."""

    name: str
    at: int  # the time of the newest write or delete, or 0 once it is given up
    saved: int  # that of its spare copy, 0 if that is not the newest, or DELETED
    undone: bool


class MoveRecord:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        columns = ", ".join(Entry._fields)
        database.execute(f"CREATE TABLE IF NOT EXISTS versions ({columns}, PRIMARY KEY {_KEY}) WITHOUT ROWID")
        database.execute("CREATE TABLE IF NOT EXISTS overwrites (name PRIMARY KEY, at, saved, undone)")
        database.execute("CREATE TABLE IF NOT EXISTS notes (name PRIMARY KEY, value)")
        if not self["token"]:  # tells this list from that of any other run of the same move
            self["token"] = secrets.token_hex(8)

    def __getitem__(self, note: Note) -> str:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", (note,)).fetchone()
        return str(row[0]) if row else ""

    def __setitem__(self, note: Note, value: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (note, value))
        self.save()

    def note(self, versions: Iterable[StoredVersion]) -> None:
        for v in versions:
            query = "INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, 0, '')"
            row = (
                v.name,
                v.id,
                v.modified,
                v.pool,
                v.deleted,
                v.size,
                json.dumps(v.fragile),
                bool(v.fragile),
            )
            self._db.execute(query, row)

    def hear(self, news: Happening) -> None:
        """A version that a client has deleted or replaced is no longer expected."""
        if news.kind == "missed":
            self["unwatched"] = "yes"
            return
        names, which = "name = :name", "id = coalesce(:id, id)"
        if news.kind == "emptied":
            names = "name >= :name AND name < rtrim(:name, '/') || '0'"
        if news.id in ("null", None):
            change = "saved = 0"
            if news.kind in ("deleted", "emptied"):
                change = f"saved = {DELETED}, at = :at, undone = 0"
            query = f"UPDATE overwrites SET {change} WHERE {names} AND at <= :at"
            self._db.execute(query, news._asdict())
            if news.kind == "written":
                self.note_write(news.name, news.at)
        where = f"{names} AND {which} AND modified <= :at"
        query = f"DELETE FROM versions WHERE {where}"
        if news.kind == "tagged":
            tags = f"json_patch(fragile, json_object('{TAGS}', nullif(:tags, '')))"
            query = (
                f"UPDATE versions SET fragile = {tags}, pending = 1, retagged = :tags IS NULL WHERE {where}"
            )
        self._db.execute(query, news._asdict())

    def note_write(self, name: str, at: int) -> None:
        """Of an object without versions. It counts as an overwrite if an older one is listed."""
        self._db.execute("UPDATE overwrites SET at = ?, saved = 0 WHERE name = ? AND at < ?", (at, name, at))
        self._db.execute(
            "INSERT OR IGNORE INTO overwrites SELECT name, :at, 0, 0 FROM versions "
            "WHERE name = :name AND id = 'null' AND modified < :at",
            {"name": name, "at": at},
        )

    def overwritten(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM overwrites")]

    def overwrites(self, names: Iterable[str]) -> list[Overwrite]:
        query = "SELECT * FROM overwrites WHERE name = ?"
        return [Overwrite._make(row) for name in names for row in self._db.execute(query, (name,))]

    def update_overwrite(self, overwrite: Overwrite) -> None:
        self._db.execute("INSERT OR REPLACE INTO overwrites VALUES (?, ?, ?, ?)", overwrite)

    def forget_overwrite(self, name: str) -> None:
        self._db.execute("DELETE FROM overwrites WHERE name = ?", (name,))

    def settle(self, entry: Entry) -> None:
        self._db.execute(f"UPDATE versions SET pending = 0 WHERE {_KEY} = (?, ?, ?, ?)", entry[:4])

    def excuse(self, names: Iterable[str]) -> None:
        self._db.executemany("UPDATE versions SET excused = 1 WHERE name = ?", ((name,) for name in names))

    def judge(self, entry: Entry, fault: str) -> None:
        if fault != entry.fault:
            query = f"UPDATE versions SET fault = ? WHERE {_KEY} = (?, ?, ?, ?)"
            self._db.execute(query, (fault, *entry[:4]))

    def faults(self) -> Iterator[tuple[str, str, str]]:
        """The fault, name and id of each version that has one."""
        return self._db.execute(
            "SELECT fault, name, id FROM versions WHERE fault != '' "
            "UNION SELECT 'undone', name, 'null' FROM overwrites WHERE undone AND at ORDER BY name"
        )

    def accept_faults(self) -> None:
        """Those that the last proof named, and that nothing can mend."""
        self._db.execute("DELETE FROM versions WHERE fault IN ('missing', 'retagged')")
        self._db.execute("UPDATE overwrites SET at = 0 WHERE undone")
        self["unwatched"] = ""

    def save(self) -> None:
        self._db.commit()

    def names(self, size: int, pending_only: bool) -> Iterator[list[str]]:
        query = (
            "SELECT DISTINCT name FROM versions WHERE name > ? AND (pending OR NOT ?) ORDER BY name LIMIT ?"
        )
        after = ""
        while names := [name for (name,) in self._db.execute(query, (after, pending_only, size))]:
            yield names
            after = names[-1]

    def entries(self, names: Iterable[str]) -> list[Entry]:
        query = "SELECT * FROM versions WHERE name = ?"
        rows = (row for name in names for row in self._db.execute(query, (name,)))
        return [Entry._make((*row[:6], json.loads(row[6]), *row[7:])) for row in rows]


@contextmanager
def open_record(path: Path) -> Iterator[MoveRecord]:
    try:
        path.touch(0o600)
        with closing(sqlite3.connect(path)) as database:
            yield MoveRecord(database)
    except (OSError, sqlite3.DatabaseError) as error:
        fix = "check that its folder is writable and has room, then run the command again"
        raise Failure.at(str(path), f"the list of objects cannot be kept: {error}", fix, "file") from None


def token_of(path: Path) -> str | None:
    if not path.exists():
        return None
    with open_record(path) as record:
        return record["token"]
