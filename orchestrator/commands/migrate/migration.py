"""What the steps of a migration share: the servers, the findings, and a way to work on many objects."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from orchestrator.copier.objects import Copier, SourceChanged
from orchestrator.copier.worklist import Side, Worklist
from orchestrator.engines import engine_named
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.errors import Failure, Problem
from orchestrator.model.events import Reporter
from orchestrator.model.migration import Listed, Tally
from orchestrator.model.results import TenantMigration
from orchestrator.model.spec import Tenant
from orchestrator.model.stored import StoredVersion
from orchestrator.probes.drive_search import Search
from orchestrator.s3.errors import ProbeError
from orchestrator.threads import as_finished

Item = TypeVar("Item")
T = TypeVar("T")

_COUNTS = (
    *("source", "same", "new", "differs", "newer", "only_at_destination", "expired"),
    *("copied", "verified", "new_etag", "changed", "failed"),
)
_FAILURES_IN_A_ROW = 40
_FAILURES_SHOWN = 10


@dataclass
class Migration:
    tenant: Tenant  # the destination
    copier: Copier
    worklist: Worklist
    reporter: Reporter
    streams: int
    source_can: Capabilities | None  # None for a server of an unknown kind
    search: Search | None  # of the source's drives, if it is a tenant that hides keys
    buckets: list[str] = field(default_factory=list)
    missing_buckets: list[str] = field(default_factory=list)
    counts: dict[str, Tally] = field(default_factory=lambda: {name: Tally() for name in _COUNTS})
    left_behind: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    problems: list[Problem] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def destination_can(self) -> Capabilities:
        return engine_named(self.tenant.engine).capabilities

    def count(self, what: str, name: str, size: int = 0) -> None:
        self.counts[what].add(name, size)
        if what not in ("source", "same", "new", "copied", "verified"):
            self.reporter.detail(f"{what}: {name!r}")

    def leave(self, what: str, name: str, size: int = 0) -> None:
        self.left_behind[what].add(name, size)
        self.reporter.detail(f"left behind, {what}: {name!r}")

    def fail(self, name: str, size: int, problem: str) -> None:
        self.counts["failed"].add(name, size)
        self.reporter.detail(f"failed: {name!r}: {problem}")
        if len(self.problems) < _FAILURES_SHOWN:
            fix = "repair that, then run the command again"
            self.problems.append(Problem(name, problem, fix, "migration"))

    def report(self) -> TenantMigration:
        source = self.copier.source.name
        return TenantMigration(source, self.buckets, self.counts, dict(self.left_behind), self.seconds)

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self.seconds[step] = round(time.monotonic() - began, 2)

    def _hidden(self, bucket: str) -> Iterator[list[StoredVersion]]:
        """The versions of each key that the source's listings leave out."""
        if self.search:
            for found, _ in self.search.find(bucket=bucket):
                yield from found.values()

    def take_listing(self, side: Side, bucket: str) -> None:
        store = self.copier.destination if side == "destination" else self.copier.source

        def listing() -> Iterator[Listed]:
            for newest, *older in self._hidden(bucket) if side != "destination" else ():
                if not newest.deleted:
                    key, etag = newest.name.partition("/")[2], newest.headers.get("etag", "")
                    yield Listed(key, newest.size, etag, newest.modified / 1e9)
                for version in [newest] * newest.deleted + older if side == "source" else ():
                    self.leave("history", version.name, version.size)
            for number, listed in enumerate(store.objects(bucket), 1):
                if number % 1000 == 0:
                    self.reporter.tick(f"Listing {bucket} on {store.name}: {number:,} objects")
                yield listed

        self.worklist.record(side, bucket, listing())

    def each(
        self,
        work: Callable[[Item], T],
        items: Iterable[Item],
        identify: Callable[[Item], tuple[str, int]],
        progress: Callable[[int], str],
    ) -> Iterator[tuple[Item, T]]:
        """Yields results as they come. One object's failure is counted, and stops no other."""
        in_a_row = 0
        for item, future in as_finished(work, items, self.streams, lambda n: self.reporter.tick(progress(n))):
            try:
                result = future.result()
            except SourceChanged:
                name, size = identify(item)
                expired = self.worklist.has_expired(name, time.time())
                self.count("expired" if expired else "changed", name, size)
            except ProbeError as error:
                self.fail(*identify(item), str(error))
                in_a_row += 1
                if in_a_row == _FAILURES_IN_A_ROW:
                    problem = f"stopped after {in_a_row} objects in a row had failed"
                    raise Failure.at("migrate", problem, "run it again to carry on", "migration") from None
            else:
                in_a_row = 0
                yield item, result
