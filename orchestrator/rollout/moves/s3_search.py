"""Stands in for the search of the drives where pods hold them. It sees no hidden key, and no pool."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from orchestrator.model.layout import Pool
from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.model.stored import StoredVersion
from orchestrator.probes.drive_search import Versions, Wanted
from orchestrator.probes.probe import Probe
from orchestrator.threads import in_parallel

_UNREAD = "its objects cannot be listed"


@dataclass
class S3Search:
    probe: Probe
    tick: Callable[[str], None]

    def everything(self, pools: Sequence[Pool]) -> Iterator[tuple[Versions, Collection[str]]]:
        for bucket in self.probe.ask(self.probe.path_keys.buckets, _UNREAD):
            place: dict[str, str] | None = None if bucket == PROBE_BUCKET else {}
            while place is not None:
                self.tick(f"listing {bucket}")
                listed, following = self._page(bucket, place)
                place = following or None
                yield self.look_up((version.name, version.id, version.modified) for version in listed), ()

    def _page(self, bucket: str, place: dict[str, str]) -> tuple[list[StoredVersion], dict[str, str]]:
        return self.probe.ask(lambda c: self.probe.path_keys.list_versions(c, bucket, place), _UNREAD)

    def look_up(self, wanted: Iterable[Wanted]) -> Versions:
        def read(one: Wanted) -> StoredVersion | None:
            return self.probe.ask(lambda c: self.probe.path_keys.read_version(c, *one), _UNREAD)

        found: Versions = defaultdict(list)
        for version in filter(None, in_parallel(read, dict.fromkeys(wanted), limit=8)):
            found[version.name].append(version)
        return dict(found)
