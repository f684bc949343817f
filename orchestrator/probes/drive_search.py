"""The search of a tenant's drives, for the keys that its listings, heals and drains pass over."""

import sqlite3
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestrator.engines import engine_named
from orchestrator.model import PROBE_BUCKET, Json
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.layout import Layout, Pool
from orchestrator.model.migration import Tally
from orchestrator.model.stored import StoredVersion, named
from orchestrator.platforms.hosts import Hosts, Question
from orchestrator.s3.errors import ProbeError

BATCH = 200
_PAGE = {"limit": 5000, "seconds": 5}
_PATIENCE = 8.0  # the server heals in the background, a second after a read at the earliest
_SLOWEST = 5 << 20  # bytes a second

Drive = tuple[str, str]  # host, directory
Copy = list[Json] | None  # the versions that one drive has of an object, or None if they cannot be read
Versions = dict[str, list[StoredVersion]]  # by BUCKET/KEY, the newest first


class Holding(NamedTuple):
    """How the drives of its erasure set hold a version."""

    version: StoredVersion  # with the headers that most of them have
    remains: bool  # under half have it
    outvoted: frozenset[str]  # the headers in which some differ from a majority, having missed a change


@contextmanager
def temporary_table(definition: str) -> Iterator[sqlite3.Connection]:
    """On disk: there may be millions of rows."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.execute(f"CREATE TABLE {definition} WITHOUT ROWID")
            yield database
    except sqlite3.OperationalError as error:
        fix = "point TMPDIR at a folder with more room"
        raise Failure.at("the temporary list of objects", str(error), fix, "file") from None


def batched(names: Sequence[str], size: int = BATCH) -> Iterator[Sequence[str]]:
    return (names[first : first + size] for first in range(0, len(names), size))


def _by_host(drives: Iterable[Drive]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for host, directory in drives:
        found[host].append(directory)
    return found


def hides_keys(layout: Layout) -> bool:
    return engine_named(layout.engine).capabilities.keys_are_paths


@dataclass
class Search(ABC):
    tenant: str
    layout: Layout
    tick: Callable[[str], None]
    skipped: set[str] = field(default_factory=set)  # nodes that are not asked
    tolerant: bool = False  # it goes on without what fails

    def unread(self) -> set[Drive]:
        """The drives that it has passed over so far."""
        return {drive for drive in self._drives() if drive[0] in self.skipped}

    @abstractmethod
    def find(
        self, pools: Sequence[Pool] = (), bucket: str = "", hidden_only: bool = True
    ) -> Iterator[tuple[Versions, Collection[str]]]:
        """Batches of objects, each with the names in it that are hidden. By default, of all pools.

        Their versions in other pools are among them.
        """

    @abstractmethod
    def copies(self, names: Sequence[str]) -> Iterator[tuple[str, Pool, dict[Drive, Copy]]]:
        """Of each name in each erasure set."""

    def _drives(self, pools: Sequence[Pool] = ()) -> list[Drive]:
        return [drive for pool in pools or self.layout.pools for drive in pool.drives]

    def inspect(self, names: Iterable[str]) -> Versions:
        return self._existing(self.copies(list(dict.fromkeys(names))))

    def _existing(self, copies: Iterable[tuple[str, Pool, dict[Drive, Copy]]]) -> Versions:
        """What under half of a set holds is the remains of a delete or an overwrite."""
        found: Versions = defaultdict(list)
        for held in self._holdings(copies):
            if not held.remains:
                found[held.version.name].append(held.version)
        return {name: sorted(them, key=lambda v: -v.modified) for name, them in found.items()}

    def holdings(self, names: Sequence[str]) -> Iterator[Holding]:
        """Each version that any drive has of these objects."""
        return self._holdings(self.copies(names))

    def _holdings(self, copies: Iterable[tuple[str, Pool, dict[Drive, Copy]]]) -> Iterator[Holding]:
        for name, pool, by_drive in copies:
            yield from self._compared(name, pool, list(by_drive.values()))

    def _compared(self, name: str, pool: Pool, copies: Sequence[Copy]) -> Iterator[Holding]:
        unread = pool.set_size - len(copies)
        if not self.tolerant and all(copy is None for copy in copies):
            problem = f"the metadata of {name!r} cannot be read on any drive"
            fix = "upload it again or delete it, or upgrade s3fleet"
            raise Failure.at(self.tenant, problem, fix, "host-failed")
        holders = defaultdict(list)
        for version in (version for copy in copies for version in copy or ()):
            holders[version["id"], version["modified"]].append(version)
        for held in holders.values():
            headers = [version["headers"] for version in held]
            usual = max(held, key=lambda each: headers.count(each["headers"]))
            # A drive that missed a part of an upload still gets the metadata at its end.
            whole = len({tuple(version.pop("lacking")) for version in held}) == 1 and len(held) == len(copies)
            fields = {**usual, "internal": tuple(usual["internal"]), "whole": whole}
            del fields["data_shards"]
            differing = (name for each in headers for name, _ in each.items() ^ usual["headers"].items())
            yield Holding(
                StoredVersion(name, pool=pool.name, **fields),
                remains=2 * (len(held) + unread) < pool.set_size,
                outvoted=frozenset(differing if 2 * headers.count(usual["headers"]) > pool.set_size else ()),
            )


@dataclass(kw_only=True)
class DriveSearch(Search):
    """Each host reads its own."""

    hosts: Hosts

    def _ask(self, op: Question, requests: dict[str, Json]) -> dict[str, Json]:
        answers = self.hosts.ask(op, {h: request for h, request in requests.items() if h not in self.skipped})
        if self.tolerant:
            self.skipped |= answers.problems.keys()
            return answers.replies
        return answers.complete()

    def states(self) -> dict[Drive, Json]:
        requests = {h: {"directories": paths} for h, paths in _by_host(self._drives()).items()}
        replies = self._ask("inspect", requests)
        return {(h, path): state for h, reply in replies.items() for path, state in reply["drives"].items()}

    def pages(
        self,
        drives: Iterable[Drive],
        bucket: str = "",
        hidden_only: bool = True,
        **each: Mapping[Drive, object],
    ) -> Iterator[tuple[Drive, Json]]:
        """Walks the drives. `each` has the options that differ from one to the next."""
        cursors = {host: dict.fromkeys(paths, "") for host, paths in _by_host(drives).items()}
        while cursors:
            self.tick("searching the drives")
            requests = {
                host: {"bucket": bucket, "hidden_only": hidden_only, "after": after, **_PAGE}
                | {option: {path: values[host, path] for path in after} for option, values in each.items()}
                for host, after in cursors.items()
            }
            cursors = {}
            for host, reply in self._ask("search", requests).items():
                for directory, page in reply["drives"].items():
                    yield (host, directory), page
                    if page["after"]:
                        cursors.setdefault(host, {})[directory] = page["after"]

    def find(
        self, pools: Sequence[Pool] = (), bucket: str = "", hidden_only: bool = True
    ) -> Iterator[tuple[Versions, Collection[str]]]:
        with temporary_table("names (name PRIMARY KEY, hidden)") as names:
            for _, page in self.pages(self._drives(pools), bucket, hidden_only):
                names.executemany(
                    "INSERT INTO names VALUES (?, ?) "
                    "ON CONFLICT (name) DO UPDATE SET hidden = hidden OR excluded.hidden",
                    (row for row in page["found"] if not row[0].startswith(f"{PROBE_BUCKET}/")),
                )
            rows = names.execute("SELECT name, hidden FROM names")
            while batch := dict(rows.fetchmany(BATCH)):
                self.tick(f"reading the drives at {next(iter(batch))!r}")
                found = self.inspect(list(batch))
                yield found, [name for name in found if batch[name]]

    def copies(self, names: Sequence[str]) -> Iterator[tuple[str, Pool, dict[Drive, Copy]]]:
        requests = {h: {"directories": d, "names": names} for h, d in _by_host(self._drives()).items()}
        replies = self._ask("inspect", requests)
        for pool in self.layout.pools:
            for members in pool.sets:
                read = {
                    (host, path): replies[host]["drives"][path] for host, path in members if host in replies
                }
                for number, name in enumerate(names if read else ()):
                    yield name, pool, {drive: copies[number] for drive, copies in read.items()}


def _short(found: Versions) -> list[StoredVersion]:
    return [version for versions in found.values() for version in versions if not version.whole]


def heal_hidden(
    search: Search, heal: Callable[[StoredVersion], None], names: Sequence[str] | None = None
) -> Problem | None:
    """Heals what the server's heal passes over, or these of it. The problem names those that stay short."""
    left = Tally()
    batches = (found for found, _ in search.find()) if names is None else map(search.inspect, batched(names))
    for found in batches:
        short, stalled = _short(found), 0
        while short and stalled < 2:
            for version in short:  # one at a time: heals of overlapping names stop each other
                with suppress(ProbeError):  # the drives say whether it worked
                    heal(version)
            before, since = len(short), time.monotonic()
            while short and time.monotonic() - since < _PATIENCE + max(v.size for v in short) / _SLOWEST:
                search.tick(f"healing hidden keys, such as {short[0].name!r}")
                time.sleep(0.5)
                now = _short(search.inspect(version.name for version in short))
                short, since = now, time.monotonic() if len(now) < len(short) else since
            stalled += 1 if len(short) < before else 2
        for name in dict.fromkeys(version.name for version in short):
            left.add(name)
    if not left.count:
        return None
    problem = f"these keys lie below another object, and the server does not heal them: {named(left)}"
    fix = (
        "for `a/b`, put an empty object `a/`; failing that, copy `a` to another name and delete all its "
        f"versions. Then run `s3fleet heal {search.tenant}`"
    )
    return Problem(search.tenant, problem, fix, "unhealthy")
