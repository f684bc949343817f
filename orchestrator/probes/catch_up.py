"""Heals what was written while a node restarted, without having the server check every object.

The drives' own file times say what that was. The server's events would not: it drops them without a word,
and has none for much of what it writes.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import add
from typing import TypeVar

from orchestrator.engines.admin import PathKeys
from orchestrator.model import Json
from orchestrator.model.stored import SECOND, StoredVersion
from orchestrator.model.wording import plural
from orchestrator.platforms.base import Proof
from orchestrator.probes.drive_search import BATCH, Drive, DriveSearch, Holding, batched, temporary_table
from orchestrator.probes.stale_copies import replace_stale
from orchestrator.s3.client import Client
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import in_parallel

Item = TypeVar("Item")
States = Mapping[Drive, Json]

# A write that is on some drives can take this long to reach the rest, before the server gives them up.
_IN_FLIGHT = 30 * SECOND
_SERVER_PAUSE = 1.5  # seconds; it heals a second after a read at the earliest
_NEVER = 2**63  # as a time
_ROUNDS = 3
_HEALS_AT_ONCE = 32
# A heal by name reads the object's whole folder. It may take about as long as a heal of everything would.
_LEAST_SECONDS, _SECONDS_AN_OBJECT = 60, 0.005


class Incomplete(Exception):
    """Only a heal of everything will do, for this reason."""


def check_comparable(before: States, now: States) -> None:
    for (host, directory), state in now.items():
        if state["identity"] != before[host, directory]["identity"]:
            raise Incomplete(f"{directory} on {host} was mounted or made anew")
        if abs(state["booted"] - before[host, directory]["booted"]) > SECOND:
            raise Incomplete(f"{host} has rebooted, or its clock was set")


def sample(members: Sequence[Drive]) -> list[Drive]:
    """Half of each host's drives in a set. A write needs more than half of the set, so it is on one."""
    hosts = dict.fromkeys(host for host, _ in members)
    return [drive for host in hosts for drive in [each for each in members if each[0] == host][::2]]


def _identity(held: Holding) -> tuple[str, str, int]:
    return held.version.name, held.version.id, held.version.modified


def _short(flaws: Sequence[Holding]) -> dict[str, StoredVersion]:
    return {held.version.name: held.version for held in flaws if not (held.version.whole or held.remains)}


def _outvoted(flaws: Sequence[Holding]) -> set[str]:
    return {held.version.name for held in flaws if held.outvoted}


@dataclass
class CatchUp:
    search: DriveSearch
    keys: PathKeys
    clients: Sequence[Client]  # one for each node
    proof: Proof
    hidden: set[str] = field(default_factory=set)  # every hidden key that it came across, for heal_hidden
    _objects: int = 0

    def run(self, before: States, now: States) -> None:
        """`now` must be from a time when every node saw every drive again."""
        check_comparable(before, now)
        buckets = self._mend_buckets(now)
        sets = [sample(members) for pool in self.search.layout.pools for members in pool.sets]
        since = {drive: before[drive]["written"] - _IN_FLIGHT for drives in sets for drive in drives}
        flaws, left = [], self._mend_settings(buckets)
        for batch in self._suspects(sets, since):
            found = self._flaws_left([name for name in batch if name.partition("/")[0] in buckets])
            self._on_nodes(self.keys.draw_attention, [held.version for held in found])
            flaws += found
        flaws = self._heal_all(flaws)
        if left := left | _outvoted(flaws) | (_short(flaws).keys() - self.hidden):
            raise Incomplete(f"{plural(len(left), 'object')} did not heal by name")
        self.keys.heal_configuration(self.clients[0])

    def mend_headers(self) -> set[str]:
        """Bucket settings, tags and holds, which a heal of everything leaves. Names what still differs."""
        left = self._mend_settings(self.keys.buckets(self.clients[0]))
        sets = [
            asked
            for pool in self.search.layout.pools
            for members in pool.sets
            if (asked := [drive for drive in members if drive[0] not in self.search.skipped])
        ]
        never = {drive: _NEVER for drives in sets for drive in drives}
        for batch in self._suspects(sets, never, with_headers=True):
            outvoted = list(_outvoted(self._flaws(batch)))
            self._flaws_left(outvoted)  # twice, since a client's write can get in the way
            flaws = self._heal_all(self._flaws_left(outvoted))
            left |= _outvoted(flaws) | (_short(flaws).keys() - self.hidden)
        return left

    def _flaws_left(self, names: Sequence[str]) -> list[Holding]:
        """Once the copies with outvoted headers have been replaced."""

        def heal(names: list[str]) -> Collection[str]:
            found = self._flaws(names)
            self._on_nodes(self.keys.draw_attention, [held.version for held in found])
            return _short(self._heal_all(found))

        if names:
            self.search.tick(f"healing: comparing the drives at {names[0]!r}")
        if not (outvoted := _outvoted(found := self._flaws(names))):
            return found
        replace_stale(self.search, self.proof, sorted(outvoted), heal)
        return self._flaws(names)

    def _heal_all(self, flaws: list[Holding]) -> list[Holding]:
        """Returns those that remain."""
        flaws = self._await_server(flaws)
        deadline = time.monotonic() + _LEAST_SECONDS + _SECONDS_AN_OBJECT * self._objects
        for _ in range(_ROUNDS):
            self._heal_by_name(flaws, deadline)
            flaws = self._remaining(flaws)
        return flaws

    def _on_nodes(self, work: Callable[[Client, Item], None], items: Sequence[Item]) -> None:
        def share(number: int) -> None:
            for item in items[number :: len(self.clients)]:
                with suppress(ProbeError):  # the drives say whether it worked
                    work(self.clients[number], item)

        in_parallel(share, range(min(len(self.clients), len(items))))

    def _mend_buckets(self, now: States) -> set[str]:
        """Returns those that exist. A drive may still have one that was deleted."""
        buckets = self.keys.buckets(self.clients[0])
        everywhere = set(buckets).intersection(*(state["buckets"] for state in now.values()))
        for bucket in sorted(set(buckets) - everywhere):
            self.keys.heal_name(self.clients[0], f"{bucket}/{time.time_ns()}")  # with no key, all its objects
        return set(buckets)

    def _mend_settings(self, buckets: Collection[str]) -> set[str]:
        """Names those that a drive still lacks."""
        # A node with a front has done this itself. It fails for a bucket that really has none.
        for client in self.clients:
            self._on_nodes(self.keys.load_settings, self.keys.settings_not_loaded(client))
        named = {self.keys.settings_name(bucket): bucket for bucket in buckets}

        def heal(names: list[str]) -> Collection[str]:
            self._on_nodes(self.keys.read_settings, [named[name] for name in names])
            return _short(self._await_server(self._flaws(names)))

        short = list(_short(self._flaws(list(named))))
        for _ in range(_ROUNDS):
            replace_stale(self.search, self.proof, short, heal)
            short = list(heal(short))
        return {f"the settings of {named[name]}" for name in short}

    def _suspects(
        self, sets: Sequence[Sequence[Drive]], since: Mapping[Drive, int], with_headers: bool = False
    ) -> Iterator[list[str]]:
        """Objects that have changed, and those that only some drives have, such as deleted ones.

        `with_headers` adds those whose headers may differ, for which it reads the metadata of all.
        """
        peers = {drive: drives for drives in sets for drive in drives}
        sums: dict[Drive, list[int]] = {}
        counts: Counter[Drive] = Counter()
        # `lacking` counts down the drives that should have it.
        with temporary_table("names (name PRIMARY KEY, changed, lacking)") as table:
            changed = "INSERT INTO names VALUES (?, 1, 0) ON CONFLICT (name) DO UPDATE SET changed = 1"
            for drive, page in self.search.pages(
                peers, since=since, headers=dict.fromkeys(peers, with_headers)
            ):
                table.executemany(changed, zip(page["changed"]))
                self.hidden.update(name for name, _ in page["found"])
                sums[drive] = list(map(add, sums[drive], page["sums"])) if drive in sums else page["sums"]
                counts[drive] += page["count"]
            self._objects = sum(counts[drives[0]] for drives in sets)
            groups: dict[Drive, list[int]] = {}
            for drives in sets:
                columns = enumerate(zip(*(sums[drive] for drive in drives), strict=True))
                if differing := [group for group, column in columns if len(set(column)) > 1]:
                    groups |= dict.fromkeys(drives, differing)
            seen = "INSERT INTO names VALUES (?, 0, ?) ON CONFLICT (name) DO UPDATE SET lacking = lacking - 1"
            for drive, page in self.search.pages(groups, since=since, groups=groups):
                table.executemany(seen, ((name, len(peers[drive]) - 1) for name, _ in page["found"]))
            rows = table.execute("SELECT name FROM names WHERE changed OR lacking OR ?", [with_headers])
            while batch := rows.fetchmany(BATCH):
                yield [name for (name,) in batch]

    def _flaws(self, names: Sequence[str]) -> list[Holding]:
        holdings = (held for batch in batched(names) for held in self.search.holdings(batch))
        return [held for held in holdings if not held.version.whole or held.outvoted]

    def _remaining(self, flaws: Sequence[Holding]) -> list[Holding]:
        """A version that is new since then may look uneven only because it is being written."""
        known = set(map(_identity, flaws))
        return [held for held in self._flaws(list({name for name, *_ in known})) if _identity(held) in known]

    def _await_server(self, flaws: list[Holding]) -> list[Holding]:
        """For as long as it gets on with the versions that it was shown."""
        flaws, before = self._remaining(flaws), math.inf
        while 0 < (count := len(_short(flaws))) < before:
            self.search.tick(f"healing: {plural(count, 'object')} to go")
            time.sleep(_SERVER_PAUSE)
            flaws, before = self._remaining(flaws), count
        return flaws

    def _heal_by_name(self, flaws: list[Holding], deadline: float) -> None:
        flaws.sort(key=_identity)
        for first in range(0, len(flaws), _HEALS_AT_ONCE):
            self.search.tick(f"healing: {plural(len(flaws) - first, 'version')} to go")
            found = self._remaining(flaws[first : first + _HEALS_AT_ONCE])
            self._on_nodes(self.keys.draw_attention, [held.version for held in found if held.remains])
            if time.monotonic() < deadline:
                self._on_nodes(self._heal, list(_short(found).values()))

    def _heal(self, client: Client, version: StoredVersion) -> None:
        if version.name in self.hidden:
            self.keys.heal_version(client, version)
        else:
            self.keys.heal_name(client, version.name)
