"""A tenant, as backups and exports read it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import chain, takewhile
from typing import Protocol, cast

from orchestrator.copier.store import SETTINGS, Store, which
from orchestrator.copier.versions import list_entries, list_versions
from orchestrator.model import PROBE_BUCKET, Json
from orchestrator.model.backup import Call, Entry
from orchestrator.model.keys import Keys
from orchestrator.model.migration import seconds_at
from orchestrator.s3.errors import ProbeError, tolerating

_ABSENT = ("", "NoSuchKey", "NoSuchVersion", "NoSuchBucket", "MethodNotAllowed")


class Exporter(Protocol):
    """Each engine's backup.py: what S3 does not tell."""

    HAS_VERSIONS: bool

    def identities(self, call: Call, root: Keys) -> Json:
        """Users, keys and policies."""

    def quota(self, call: Call, root: Keys, bucket: str) -> int | None: ...

    def closed_buckets(self, call: Call, root: Keys) -> list[str]:
        """Those that root may not read."""


@dataclass
class Source:
    store: Store
    engine: str
    hidden: Callable[[str], Iterable[Entry]]  # what a bucket's listings leave out

    @cached_property
    def exporter(self) -> Exporter:
        return cast(Exporter, import_module(f"orchestrator.engines.{self.engine}.backup"))

    @property
    def _root(self) -> Keys:
        return self.store.wire.access.keys

    def buckets(self) -> list[str]:
        return sorted(self.store.buckets().keys() - {PROBE_BUCKET})

    def closed_buckets(self) -> list[str]:
        return self.exporter.closed_buckets(self.store.call, self._root)

    def identities(self) -> Json:
        return {"root": self._root.access_key, **self.exporter.identities(self.store.call, self._root)}

    def quota(self, bucket: str) -> int | None:
        return self.exporter.quota(self.store.call, self._root, bucket)

    def settings(self, bucket: str) -> dict[str, str]:
        return {name: found for name in SETTINGS if (found := self.store.setting(bucket, name))}

    def listing(self, bucket: str) -> Iterator[Entry]:
        """Each key's newest first."""
        hidden = (
            entry for entry in self.hidden(bucket) if not entry.deleted or self.has_marker(bucket, entry)
        )
        return chain(list_entries(self.store, bucket, self.exporter.HAS_VERSIONS), hidden)

    def version(self, entry: Entry) -> str:
        return entry.version if self.exporter.HAS_VERSIONS else ""

    def has_marker(self, bucket: str, marker: Entry) -> bool:
        try:
            with tolerating(404):
                self.store.call("HEAD", f"/{bucket}/{marker.key}", which(marker.version))
        except ProbeError as error:
            if error.status != 405:
                raise
            return True
        return False

    def is_gone(self, bucket: str, entry: Entry, error: ProbeError) -> bool:
        """Whether it was deleted, or has expired. A server may say the same of what it has lost."""
        if error.status not in (404, 405) or error.code not in _ABSENT:
            return False
        if error.code == "NoSuchBucket":
            return True
        if not self.exporter.HAS_VERSIONS:
            return not self.store.is_current(bucket, entry.key)
        again = takewhile(lambda found: found.key == entry.key, list_versions(self.store, bucket, entry.key))
        return all(found[:3] != entry[:3] for found in again) or self._may_have_expired(bucket, entry)

    def _may_have_expired(self, bucket: str, entry: Entry) -> bool:
        """MinIO goes on listing such a version until it deletes it."""
        rules = self.store.parse((self.store.setting(bucket, "lifecycle") or "<none/>").encode())
        age = (time.time() - seconds_at(entry.modified)) / 86400
        return any(
            rule.findtext("Status") == "Enabled"
            and entry.key.startswith("".join(node.text or "" for node in rule.iter("Prefix")))
            and any(
                age >= int(action.findtext("Days") or action.findtext("NoncurrentDays") or 0)
                for action in rule
                if action.tag.endswith("Expiration")
            )
            for rule in rules.iterfind("Rule")
        )
